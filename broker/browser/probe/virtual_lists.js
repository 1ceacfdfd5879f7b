// uses: scroll
// Finds the scrollers whose rows exist only while they are scrolled to, and moves through them.
// collectors/virtual_lists.py lets page time pass between the calls.

/**
 * @typedef {object} ScrollCandidate
 * @property {Element} scroller
 * @property {Element} root The element whose subtree scrolls. For a document it may differ from `scroller`.
 * @property {number[][]} trials Pairs of an axis that overflows (0 for x, 1 for y) and a fraction of its range.
 * @property {number[]} home The scroll offsets of the settled page.
 * @property {Set<number>} virtualAxes The axes along which scrolling renders rows.
 * @property {Node[]} containerPath The common ancestor of the rendered rows, followed by its own ancestors.
 */
/** @type {ScrollCandidate[]} */
var scrollCandidates = [];
/** @type {MutationRecord[]} */
var scrollMutations = [];
var scrollObserver = new MutationObserver((records) => (scrollMutations = scrollMutations.concat(records)));
var SCROLL_STEP_FRACTION = 0.9;
/** Fewer changes than this in a fixed or sticky box are a progress label or a back-to-top button, not rows. */
var MIN_PINNED_ROW_COUNT = 4;

/** @param {ScrollCandidate} candidate */
function getScrollOffsets({ scroller }) {
  return [getBuiltIns(scroller).scrollLeft, getBuiltIns(scroller).scrollTop];
}

/** @param {ScrollCandidate} candidate */
function getScrollportSize({ scroller }) {
  return [getBuiltIns(scroller).clientWidth, getBuiltIns(scroller).clientHeight];
}

/** @param {ScrollCandidate} candidate */
function getScrollSize({ scroller }) {
  return [getBuiltIns(scroller).scrollWidth, getBuiltIns(scroller).scrollHeight];
}

/**
 * Scrolls along `axis` and returns whether the offset changed.
 * @param {ScrollCandidate} candidate
 * @param {number} axis
 * @param {number} distance
 */
function scrollAlongAxis(candidate, axis, distance) {
  const offset = getScrollOffsets(candidate)[axis];
  getBuiltIns(candidate.scroller).scrollBy({ [axis ? "top" : "left"]: distance, behavior: "instant" });
  return Math.abs(getScrollOffsets(candidate)[axis] - offset) >= 1;
}

/** Lists the scrollers of the latest snapshot. Returns, for each, the axes and the fractions of their range to try. */
function findScrollCandidates() {
  scrollCandidates = scrollableBoxes.map((/** @type {[Element, number[]]} */ [root, scrolling]) => {
    const axes = getScrollAxes(scrolling), { localName, ownerDocument } = getBuiltIns(root);
    const scroller = localName === "html" ? (ownerDocument.scrollingElement ?? root) : root;
    const trials = axes.flatMap((axis) => (scrolling[axis + 4] < scrolling[axis] - 1 ? [0.5, 1, 0] : [0.5, 1]).map((fraction) => [axis, fraction]));
    /** @type {ScrollCandidate} */
    const candidate = { scroller, root, trials, home: [], virtualAxes: new Set(), containerPath: [] };
    return Object.assign(candidate, { home: getScrollOffsets(candidate) });
  });
  for (const root of roots()) scrollObserver.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
  return scrollCandidates.map(({ trials }) => trials);
}

/**
 * Discards earlier mutations, and brings the scroller into view, as an IntersectionObserver may require.
 * @param {ScrollCandidate} candidate
 */
function prepareScroll({ root }) {
  scrollObserver.takeRecords();
  scrollMutations = [];
  if (root.localName !== "html") bring(clippersOf(root), () => screenBox(root), 0.5, true);
}

/**
 * Scrolls a candidate to `fraction` of its range.
 * @param {{index: number, axis: number, fraction: number}} request
 */
async function scrollToFraction({ index, axis, fraction }) {
  const candidate = scrollCandidates[index];
  prepareScroll(candidate);
  scrollAlongAxis(candidate, axis, -1e9);
  scrollAlongAxis(candidate, axis, (getScrollSize(candidate)[axis] - getScrollportSize(candidate)[axis]) * fraction);
  await nextFrame();
}

/**
 * Consumes the mutations since the last scroll, and extends the candidate's container to the rows that they rendered.
 * @param {{index: number, axis?: number}} request With `axis`, only rows outside the home scrollport count.
 */
function takeRenderedRows({ index, axis }) {
  const candidate = scrollCandidates[index], { root, home } = candidate;
  const records = [...scrollMutations.splice(0), ...scrollObserver.takeRecords()];
  const contentRecords = records.filter(({ type }) => type !== "attributes");
  /** @param {Node} node */
  const getElement = (node) => /** @type {Element} */ (getBuiltIns(node).nodeType === Node.ELEMENT_NODE ? node : parentOf(node));
  /** @param {Element} element */
  const getInnerAncestors = (element) => [...lineage(element)].filter((each) => each !== root && holds(root, each));
  /** @param {Element} element */
  const isOutsideHomePort = (element) => {
    if (axis === undefined) return true;
    const origin = root.localName === "html" ? originOf(root.ownerDocument) : screenBox(root), box = screenBox(element);
    const shift = getScrollOffsets(candidate)[axis] - home[axis] - origin[axis];
    return box[axis] + shift < 0 || box[axis + 2] + shift > getScrollportSize(candidate)[axis];
  };
  const changedNodes = contentRecords.flatMap(({ type, target, addedNodes }) => (type === "childList" ? [...addedNodes] : [target]));
  const rows = [...new Set(changedNodes.filter((node) => getBuiltIns(node).isConnected).map(getElement))].filter(
    (element) => holds(root, element) && getBuiltIns(element).checkVisibility() && isOutsideHomePort(element),
  );
  const isPinned = (/** @type {Element} */ element) => getInnerAncestors(element).some((each) => /fixed|sticky/.test(getComputedStyle(each).position));
  const flowingRows = rows.filter((element) => !isPinned(element));
  const listRows = flowingRows.length || rows.length < MIN_PINNED_ROW_COUNT ? flowingRows : rows;
  for (const row of listRows) {
    const path = [...lineage(row === root ? row : parentOf(row))], ancestors = new Set(path);
    candidate.containerPath = candidate.containerPath.length ? candidate.containerPath.filter((each) => ancestors.has(each)) : path;
  }
  if (listRows.length && axis !== undefined) candidate.virtualAxes.add(axis);
  return {
    has_new_rows: listRows.length > 0,
    has_removed_rows: contentRecords.some(({ type, removedNodes }) => type === "characterData" || removedNodes.length > 1),
    // The settled page has already been scrolled through, so only new content changes a document.
    is_page_changed: (root === document.documentElement ? contentRecords : records).length > 0,
    size: getScrollSize(candidate),
  };
}

/** Restores every scroll offset, and returns the candidates that render rows. */
async function finishScrollTrials() {
  await restoreScroll();
  for (const { scroller, home: [left, top] } of scrollCandidates) getBuiltIns(scroller).scrollTo({ left, top, behavior: "instant" });
  await nextFrame();
  return [...scrollCandidates.keys()].filter((index) => scrollCandidates[index].virtualAxes.size);
}

/**
 * Returns the indexes, in the latest snapshot, of a candidate's container and of the element that scrolls it.
 * @param {{index: number}} request
 */
function getListIndexes({ index }) {
  const { containerPath, root } = scrollCandidates[index];
  return [indexOf(containerPath.find((each) => indexes.has(each)) ?? root), indexOf(root)];
}

/**
 * Scrolls to the start, or else by most of a scrollport, row by row in a grid. Returns whether an offset changed.
 * @param {{index: number, rewind: boolean}} request
 */
async function scrollList({ index, rewind }) {
  const candidate = scrollCandidates[index], axes = [...candidate.virtualAxes].sort();
  prepareScroll(candidate);
  scrolledFrom.clear();
  const advanceAxis = (/** @type {number} */ axis) => scrollAlongAxis(candidate, axis, getScrollportSize(candidate)[axis] * SCROLL_STEP_FRACTION);
  const movedAxis = rewind ? undefined : axes.find(advanceAxis);
  const rewoundAxes = axes.filter((axis) => (rewind || axis < (movedAxis ?? 0)) && scrollAlongAxis(candidate, axis, -1e9));
  await nextFrame();
  return movedAxis !== undefined || rewoundAxes.length > 0;
}

/** @param {Event} event */
function stopScrollEvent(event) {
  event.stopImmediatePropagation();
}

/**
 * Hides scroll events from the page, so that a probe which scrolls to a row does not replace the other rows.
 * @param {{index: number, isFrozen: boolean}} request
 */
async function freezeList({ index, isFrozen }) {
  const root = /** @type {Document} */ (getBuiltIns(scrollCandidates[index].root).getRootNode());
  if (!isFrozen) await nextFrame();
  for (const type of ["scroll", "scrollend"]) {
    (root.defaultView ?? root)[isFrozen ? "addEventListener" : "removeEventListener"](type, stopScrollEvent, true);
  }
}
