// uses: scroll
// Tries the places that scrolling can bring a control to, and reports the one where most of it takes the pointer.
async function reach({ node, sideways, stay = false }) {
  // Scrolling can replace the element, so `nodes[node]` is read again after each scroll.
  const initialText = nodes[node].textContent;
  let clippers = clippersOf(nodes[node]);
  const boxNow = () => {
    const element = nodes[node];
    const box = screenBox(element), parts = [...element.children].map(screenBox).filter((part) => part[2] > part[0]);
    return (box[2] > box[0] && box[3] > box[1]) || !parts.length ? box : parts[0];
  };
  const look = async () => {
    const element = nodes[node], control = element.control ?? element, parts = [element, control, ...getLabels(control)];
    const isOwn = (hit) => parts.some((each) => holds(each, hit));
    if (element.isConnected) clippers = clippersOf(element);
    const box = boxNow(), window = windowOf(clippers), touches = [], origin = originOf(getBuiltIns(element).ownerDocument);
    const lines = [...element.getClientRects()].map((line) => edges(line, origin));
    for (const part of lines.length > 1 ? lines : [box]) {
      const [left, top, right, bottom] = overlap(part, window);
      for (const down of right > left && bottom > top ? [0.15, 0.5, 0.85] : []) {
        for (const across of [0.1, 0.3, 0.5, 0.7, 0.9]) {
          const x = round(left + (right - left) * across), y = round(top + (bottom - top) * down), stack = stackAt(x, y);
          touches.push([x, y, stack.length ? indexOf(stack[0]) : null, stack.length > 0 && isOwn(stack[0]), stack.some(isOwn)]);
        }
      }
    }
    if (ownPlace) await applyAncestorHits(touches);
    const shown = overlap(box, window), whole = Math.max(0, shown[3] - shown[1]) / (box[3] - box[1] || 1);
    const clear = touches.some((touch) => touch[3]) ? touches.filter((touch) => touch[3] || !touch[4]).length / touches.length : 0;
    return { box, window, touches, score: whole * (0.01 + clear) * (sideways && shown[2] <= shown[0] ? 0 : 1) };
  };
  let best = await look(), bestPlace = null;
  for (const place of [0.5, 0.25, 0.75, 0, 1]) {
    if (best.score > 1.005) break;
    await scrollToBox(clippers, boxNow, place, sideways);
    // A virtualized list can reuse the element for another row. A step then locates its target again from here.
    if (stay && (!nodes[node].isConnected || nodes[node].textContent !== initialText)) return await commitScroll(), { ...(await look()), stale: true };
    const tried = await look();
    if (tried.score > best.score) (best = tried), (bestPlace = place);
  }
  if (!stay || bestPlace === null) await restoreScroll();
  else await scrollToBox(clippers, boxNow, bestPlace, sideways);
  await commitScroll();
  return best;
}

// Replaces the result of each hit test at which an ancestor frame covers this cross-origin frame.
async function applyAncestorHits(touches) {
  const paths = await callFrame("top", "frames", "findHitPaths", { points: touches.map(([x, y]) => [x, y]) });
  paths.forEach(([topIndex = null], position) => nodes[topIndex] || touches[position].splice(2, 2, topIndex, false));
}
