// uses: scroll
// Hit tests around each target. All scrolling is undone within the same task, so the page never hears of it.
async function hit_maps({ owners, places, square, margin, middles }) {
  const ownerOf = new Map(owners.filter(([node]) => indexes.get(nodes[node]) === node).map(([node, owner]) => [nodes[node], owner]));
  // Close neighbours ask about the same points, which hold until something scrolls.
  const tested = new Map();
  // A point that involves a cross-origin frame gets a provisional owner until `resolveHits` has asked the top frame.
  const ownerByIndex = new Map(owners), resolvedOwners = new Map(), unresolvedPoints = new Map();
  const resolveHits = async (compute) => {
    let result = compute();
    for (; unresolvedPoints.size; result = compute()) {
      const paths = await callFrame("top", "frames", "findHitPaths", { points: [...unresolvedPoints.values()] });
      [...unresolvedPoints.keys()].forEach((key, position) => resolvedOwners.set(key, ownerByIndex.get(paths[position].find((index) => ownerByIndex.has(index))) ?? -1));
      unresolvedPoints.clear();
    }
    return result;
  };
  const move = async (clippers, boxNow, place) => {
    const movedHere = bring(clippers, boxNow, place, true), moved = (ownPlace && (await scrollParentFrame(boxNow(), place, true))) || movedHere;
    if (moved) tested.clear(), resolvedOwners.clear();
    return moved;
  };
  const ownerAt = (x, y) => {
    const key = x * 1e5 + y;
    if (!tested.has(key)) tested.set(key, topAt(x, y));
    if (resolvedOwners.has(key)) return resolvedOwners.get(key);
    const top = tested.get(key);
    if (ownPlace || foreignFrames.has(top)) unresolvedPoints.set(key, [x, y]);
    if (top && !ownerOf.has(top)) ownerOf.set(top, ownerOf.get([...lineage(top)].find((each) => ownerOf.has(each))) ?? -1);
    return top ? ownerOf.get(top) : -1;
  };
  const mapTarget = async ([owner, node, was, extent]) => {
    const element = nodes[node], clippers = clippersOf(element), isOwn = (x, y) => ownerAt(x, y) === owner;
    const boxNow = () => {
      const now = screenBox(element);
      return extent.map((edge, side) => edge + now[side % 2] - was[side % 2]);
    };
    let best = { own: 0 };
    const [left, top, right, bottom] = boxNow(), room = windowOf(clippers), quarter = (room[3] - room[1]) / 4;
    const central = left >= room[0] && right <= room[2] && top >= room[1] + quarter && bottom <= room[3] - quarter;
    for (const place of [0.5, 0.25, 0.75, 0, 1]) {
      if (place === 0.5) central || (await move(clippers, boxNow, place));
      else if (!(await move(clippers, boxNow, place))) continue;
      const seen = overlap(boxNow(), windowOf(clippers));
      const whole = seen[3] - seen[1] >= bottom - top - 1, thin = Math.min(right - left, bottom - top) < square - 1;
      if (!middles && (await resolveHits(() => holdsSquare(seen, square, isOwn)))) return ["roomy", 0, 0, []];
      if (whole && seen[2] - seen[0] >= right - left - 1 && (thin || middles) && (await resolveHits(() => reachesEverySide(seen, isOwn)))) {
        if (!middles) return ["thin", 0, 0, []];
        best = { own: 1, place: null };
        break;
      }
      const points = spread(seen, 6).map((point) => point.map(Math.round)), own = await resolveHits(() => points.filter(([x, y]) => isOwn(x, y)).length);
      if (own > best.own) best = { own, place };
      // Only what stays put while the target moves can be scrolled out from under.
      const pinned = ([x, y]) => !isOwn(x, y) && (ownPlace || isPinnedOver(tested.get(x * 1e5 + y), element));
      if (own && whole && !points.some(pinned)) {
        if (own === best.own) best.place = null;
        break;
      }
    }
    if (!best.own) return ["covered", 0, 0, []];
    if (best.place !== null) await move(clippers, boxNow, best.place);
    const box = boxNow(), mapped = middles ? box.map((_, side) => (box[side % 2] + box[(side % 2) + 2]) / 2) : box;
    const around = mapped.map((edge, side) => (side < 2 ? Math.floor(edge - margin) : Math.ceil(edge + margin)));
    const region = overlap(around, topViewport());
    return ["mapped", round(region[0] + extent[0] - box[0]), round(region[1] + extent[1] - box[1]), await resolveHits(() => ownerRows(region, ownerAt))];
  };
  const maps = [];
  for (const target of places) maps.push(await mapTarget(target));
  await restoreScroll();
  return maps;
}

function isPinnedOver(cover, element) {
  return [...lineage(cover)].some((each) => !holds(each, element) && /fixed|sticky|absolute/.test(getComputedStyle(each).position));
}

function topAt(x, y) {
  const [originX, originY] = originOf(document);
  let top = document.elementFromPoint(x - originX, y - originY);
  for (let root; (root = top && (getBuiltIns(top).shadowRoot ?? frameDocuments.get(top))); ) {
    const [left, above] = originOf(root.ownerDocument ?? root), inner = root.elementFromPoint(x - left, y - above);
    if (!inner || inner === top || !holds(top, inner)) break;
    top = inner;
  }
  return top;
}

// Evenly spaced points from edge to edge of a box, `count` each way.
function spread([left, top, right, bottom], count) {
  const along = (from, to) => (to - from < 1 ? [] : Array.from({ length: count }, (_, step) => from + ((to - from - 1) * step) / (count - 1)));
  return along(top, bottom).flatMap((y) => along(left, right).map((x) => [x, y]));
}

function reachesEverySide([left, top, right, bottom], isOwn) {
  const x = (left + right) / 2, y = (top + bottom) / 2;
  return isOwn(left + 0.5, y) && isOwn(right - 1, y) && isOwn(x, top + 0.5) && isOwn(x, bottom - 1);
}

function holdsSquare([left, top, right, bottom], side, isOwn) {
  if (right - left < side || bottom - top < side) return false;
  return [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]].some(([across, down]) => {
    const x = left + (right - left - side) * across, y = top + (bottom - top - side) * down;
    return spread([x, y, x + side, y + side], 4).every(([pointX, pointY]) => isOwn(pointX, pointY));
  });
}

// Tests the corners of small cells, and halves only those whose corners disagree.
function ownerRows([left, top, right, bottom], ownerAt) {
  const CELL = 6, UNTESTED = -2, width = right - left, height = bottom - top;
  const grid = Array.from({ length: height }, () => new Int32Array(width).fill(UNTESTED));
  const at = (x, y) => (grid[y][x] === UNTESTED ? (grid[y][x] = ownerAt(left + x, top + y)) : grid[y][x]);
  const fill = (x0, y0, x1, y1) => {
    const owner = at(x0, y0), agree = [at(x1, y0), at(x0, y1), at(x1, y1)].every((each) => each === owner);
    if (agree) for (let y = y0; y <= y1; y++) grid[y].fill(owner, x0, x1 + 1);
    else if (x1 - x0 > 1 && x1 - x0 >= y1 - y0) fill(x0, y0, (x0 + x1) >> 1, y1), fill((x0 + x1) >> 1, y0, x1, y1);
    else if (y1 - y0 > 1) fill(x0, y0, x1, (y0 + y1) >> 1), fill(x0, (y0 + y1) >> 1, x1, y1);
  };
  // Cells lie on the screen's grid, so that neighbours share their corners.
  for (let y = -(top % CELL); y < height; y += CELL) {
    for (let x = -(left % CELL); x < width; x += CELL) fill(Math.max(x, 0), Math.max(y, 0), Math.min(x + CELL, width - 1), Math.min(y + CELL, height - 1));
  }
  return grid.map((row) => row.reduce((spans, owner) => (spans.at(-2) === owner ? spans[spans.length - 1]++ : spans.push(owner, 1), spans), []));
}
