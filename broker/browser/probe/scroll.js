// uses: time rebind
// Scrolling as a person can: never inside a box that hides its overflow.
var scrolledFrom = new Map();

async function restoreScroll() {
  for (const [scroller, [left, top]] of scrolledFrom) getBuiltIns(scroller).scrollTo({ left, top, behavior: "instant" });
  if (scrolledFrom.size) await settleAfterScroll();
  scrolledFrom.clear();
  if (ownPlace) await callFrame("parent", "scroll", "restoreScroll");
}

// Makes the current scroll positions the ones that `restoreScroll` returns to.
async function commitScroll() {
  scrolledFrom.clear();
  if (ownPlace) await callFrame("parent", "scroll", "commitScroll");
}

async function settleAfterScroll() {
  // `reactsToScroll` does not detect an element's `onscroll` handler, which runs in the next frame.
  if ([...scrolledFrom.keys()].some((scroller) => scroller !== getBuiltIns(scroller).ownerDocument.scrollingElement)) await nextFrame();
  await afterScroll();
  rebindNodes();
}

// Like `bring`, but lets the page react and also scrolls the ancestors of a cross-origin frame.
async function scrollToBox(clippers, boxNow, place, sideways) {
  const moved = bring(clippers, boxNow, place, sideways);
  if (moved) await settleAfterScroll();
  return (ownPlace && (await scrollParentFrame(boxNow(), place, sideways))) || moved;
}

function scrollParentFrame(box, alignment, sideways) {
  return callFrame("parent", "frames", "scrollToFrameBox", { id: ownPlace.id, box, alignment, sideways });
}

// The boxes that clip the element, innermost first. With `own`, those that clip its content.
function clippersOf(element, own = false) {
  const found = [];
  let position = "static";
  for (const each of lineage(element)) {
    const computed = getComputedStyle(each), isRoot = each.localName === "html";
    const holdsFixed = computed.transform !== "none" || computed.translate !== "none" || computed.filter !== "none" || computed.contain !== "none";
    const passedOver = position === "top" || (position === "fixed" ? !holdsFixed : position === "absolute" && computed.position === "static" && !holdsFixed);
    if (isRoot) {
      const inner = getBuiltIns(each).ownerDocument, pinned = position === "fixed" || position === "top";
      const [x, y] = viewportScrolling(inner, [0, 0]).slice(8).map((overflow) => !pinned && overflow === "auto");
      const scroller = inner.scrollingElement ?? each;
      const port = () => edges(new DOMRect(0, 0, scroller.clientWidth, scroller.clientHeight), originOf(inner));
      found.push({ scroller, x, y, port });
      position = "static";
    } else if (!passedOver) {
      position = getBuiltIns(each).matches(":modal, :popover-open") ? "top" : computed.position;
      const style = computed.overflow === "visible" && computed.contain === "none" ? {} : boxStyle(computed);
      if ((each === element && !own) || !clipsContent(each, style)) continue;
      const [x, y] = [style.overflow_x, style.overflow_y].map((overflow) => overflow === "auto" || overflow === "scroll");
      const port = () => {
        const box = scrollingOf(each, screenBox(each)).slice(0, 4);
        const margin = (computed.overflow === "clip" && parseFloat(computed.overflowClipMargin.split(" ").pop())) || 0;
        box.forEach((_, edge) => (box[edge] += edge < 2 ? -margin : margin));
        if (style.overflow_x === "visible") (box[0] = -1e9), (box[2] = 1e9);
        if (style.overflow_y === "visible") (box[1] = -1e9), (box[3] = 1e9);
        return box;
      };
      found.push({ scroller: each, x, y, port });
    }
  }
  return found;
}

function overlap(a, b) {
  return [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
}

function windowOf(clippers) {
  const room = clippers.map(({ port }) => port()).reduce(overlap);
  return ownPlace ? overlap(room, ownPlace.visibleRect) : room;
}

// Scrolls until the box lies at `place` in each port, from 0 at the top to 1 at the bottom.
function bring(clippers, boxNow, place, sideways) {
  let moved = false;
  for (const { scroller, x, y, port } of clippers) {
    const box = boxNow(), room = port(), from = [getBuiltIns(scroller).scrollLeft, getBuiltIns(scroller).scrollTop];
    const top = y ? box[1] - room[1] - Math.max(0, room[3] - room[1] - (box[3] - box[1])) * place : 0;
    const left = x && sideways && (box[0] < room[0] || box[2] > room[2]) ? box[0] - room[0] : 0;
    if (top || left) getBuiltIns(scroller).scrollBy({ left, top, behavior: "instant" });
    if (getBuiltIns(scroller).scrollLeft === from[0] && getBuiltIns(scroller).scrollTop === from[1]) continue;
    recordTree();
    if (!scrolledFrom.has(scroller)) scrolledFrom.set(scroller, from);
    moved = true;
  }
  return moved;
}
