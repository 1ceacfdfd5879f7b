// uses: scroll hit_maps
// Connects the probes of cross-origin frames, which cannot access each other's DOM. chromium/frame_probe.py relays
// their calls. All coordinates are relative to the top viewport, and all indexes refer to the merged snapshot.

/** @typedef {{result?: unknown, error?: string, request?: unknown[]}} RelayMessage */
/** @type {(message: RelayMessage) => void} */
var sendRelayMessage;
/**
 * The resolvers of the `callFrame` calls in progress. Calls nest strictly, so this is a stack.
 * @type {((result: any) => void)[]}
 */
var pendingFrameCalls = [];
/** @type {{nodes: unknown[], elements: Element[]} | null} */
var pinnedElementCache = null;

/**
 * Run the global function `name` until it returns or calls another frame.
 * @param {{name: string, parameters: object, context: object | null}} call
 * @returns {Promise<RelayMessage>}
 */
function startRelayedCall({ name, parameters, context }) {
  ownPlace = context;
  return new Promise((resolve) => {
    sendRelayMessage = resolve;
    Promise.try(Reflect.get(globalThis, name), parameters).then(
      (result) => sendRelayMessage({ result: result ?? null }),
      (error) => sendRelayMessage({ error: String(error) }),
    );
  });
}

/**
 * Resume the latest `callFrame` with its `result`.
 * @param {{result: unknown, context: object | null}} response
 * @returns {Promise<RelayMessage>}
 */
function resumeRelayedCall({ result, context }) {
  ownPlace = context;
  return new Promise((resolve) => {
    sendRelayMessage = resolve;
    pendingFrameCalls.pop()?.(result);
  });
}

/**
 * Call function `name` of probe `file` in another frame. The result is null if that frame is not in the snapshot.
 * @param {string} target "parent", "top" or the id of a child frame.
 * @param {string} file
 * @param {string} name
 * @param {object} parameters
 * @returns {Promise<any>}
 */
function callFrame(target, file, name, parameters = {}) {
  return new Promise((resolve) => {
    pendingFrameCalls.push(resolve);
    sendRelayMessage({ request: [target, file, name, parameters] });
  });
}

/**
 * Return what the probe of child frame `id` cannot observe itself. It becomes that probe's `ownPlace`.
 * @param {{id: string, context: object | null}} frame `context` is this probe's own.
 */
function getFrameContext({ id, context }) {
  ownPlace = context;
  const owner = foreignFrame(id), visibleRect = overlap(windowOf(clippersOf(owner)), screenBox(owner));
  return {
    id,
    origin: contentOrigin(owner),
    scroll: pageScroll(),
    viewport: topViewport(),
    scale: ownPlace?.scale ?? visualViewport?.scale,
    visibleRect,
    barRects: [...(ownPlace?.barRects ?? []), ...findBarRects(owner, visibleRect)],
    isInert: inertness()(owner),
    isScrollingDisabled: owner.scrolling === "no",
  };
}

/**
 * Return the parts of `visibleRect` in which a fixed or sticky bar covers the frame element `owner`.
 * @param {Element} owner
 * @param {number[]} visibleRect
 */
function findBarRects(owner, visibleRect) {
  if (pinnedElementCache?.nodes !== nodes) {
    const elements = [...indexes.keys()].filter((element) => /fixed|sticky/.test(getComputedStyle(element).position));
    pinnedElementCache = { nodes, elements };
  }
  return pinnedElementCache.elements.flatMap((bar) => {
    const box = screenBox(bar), rect = overlap(box, visibleRect), [left, top, right, bottom] = rect;
    if (right <= left || bottom <= top || holds(bar, owner) || box[3] - box[1] >= topViewport()[3] * 0.9) return [];
    return holds(bar, topAt((left + right) / 2, (top + bottom) / 2)) ? [rect] : [];
  });
}

/**
 * Scroll this frame and its ancestors so that `box`, which lies in child frame `id`, is in view.
 * @param {{id: string, box: number[], alignment: number, sideways: boolean}} request
 */
function scrollToFrameBox({ id, box, alignment, sideways }) {
  const owner = foreignFrame(id), initialOrigin = contentOrigin(owner);
  const getBox = () => box.map((edge, side) => edge + contentOrigin(owner)[side % 2] - initialOrigin[side % 2]);
  return scrollToBox(clippersOf(owner), getBox, alignment, sideways);
}

/**
 * Return, for each of `points`, the indexes of the topmost element and its ancestors, innermost first.
 * @param {{points: [number, number][]}} request
 * @returns {Promise<number[][]>}
 */
async function findHitPaths({ points }) {
  const elements = points.map(([x, y]) => topAt(x, y));
  const paths = elements.map((element) => [...lineage(element)].flatMap((ancestor) => indexes.get(ancestor) ?? []));
  for (const [id, positions] of Map.groupBy(points.keys(), (position) => foreignFrames.get(elements[position]))) {
    const innerPaths = id && (await callFrame(id, "frames", "findHitPaths", { points: positions.map((position) => points[position]) }));
    if (innerPaths) positions.forEach((position, offset) => paths[position].unshift(...innerPaths[offset]));
  }
  return paths;
}

/**
 * Move this frame's text pieces to their indexes in the merged snapshot, and attribute the runs of each child frame
 * to its frame element.
 * @param {{runCount: number, firstPiece: number, childRuns: [string, number, number][]}} layout
 */
function alignRuns({ runCount, firstPiece, childRuns }) {
  runs.splice(runCount).forEach((piece, offset) => (runs[firstPiece + offset] = piece));
  for (const [id, start, stop] of childRuns) runs.fill({ kind: "frame", element: foreignFrame(id), font: [] }, start, stop);
}

/**
 * Return whether one of the snapshot nodes `targets` contains the element of child frame `id`.
 * @param {{id: string, targets: number[]}} request
 */
function containsFrame({ id, targets }) {
  return targets.some((index) => holds(nodes[index], foreignFrame(id)));
}

/** Return the id of the cross-origin frame that has the focus, or undefined. Requires focus.js. */
function getFocusedFrameId() {
  return foreignFrames.get(focusedElement());
}

/**
 * Let this frame react for `ms` to a focus change in a descendant frame. Requires focus.js.
 * @param {{ms: number}} request
 */
async function settleAfterFrameFocus({ ms }) {
  await time({ ms });
  finishNewAnimations();
}
