// Runs in the page's own world. Once muted, the page's scripts get no resize event, so the page keeps the DOM that it
// built on load, as it would for a user who loads it at the new width.
(() => {
  let isMuted = false;
  addEventListener("resize", (event) => isMuted && event.isTrusted && event.stopImmediatePropagation(), true);
  addEventListener("broker-mute-resize", () => (isMuted = true));
})();
