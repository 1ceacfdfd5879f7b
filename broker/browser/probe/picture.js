// uses: scroll
// Where the viewport, the page and one element lie, in the page's space.
async function picture({ node }) {
  const element = nodes[node];
  if (element && bring(clippersOf(element).slice(0, ownPlace ? undefined : -1), () => screenBox(element), 0.5, true)) await settleAfterScroll();
  const box = element && screenBox(nodes[node]).map((edge, side) => edge + pageScroll()[side % 2]);
  const page = viewportScrolling(document, [scrollX, scrollY]).slice(4, 8);
  return { box, page, viewport: [scrollX, scrollY, scrollX + innerWidth, scrollY + innerHeight] };
}
