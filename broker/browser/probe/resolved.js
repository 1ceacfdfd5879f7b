// A passing animation of a property that paints nothing here computes a value without touching the DOM.
function resolved({ values }) {
  const root = document.documentElement;
  return values.map((value) => {
    const carrier = CSS.supports("color", value) ? "floodColor" : CSS.supports("scroll-margin-top", value) && "scrollMarginTop";
    if (!carrier) return null;
    const animation = root.animate({ [carrier]: [value, value] }, { fill: "both" });
    const computed = getComputedStyle(root)[carrier];
    animation.cancel();
    return computed;
  });
}
