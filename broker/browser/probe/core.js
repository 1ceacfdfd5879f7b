// uses: built_ins internals modal
// What the probe's functions share. All of them run in an isolated world, out of the page's reach.
var ORIGIN = location.origin; // read once, since asking costs more than reading a style
var TOP_PRIORITY = 2 ** 31 - 1; // for a highlight that the page's own must not paint over
var frameDocuments = new Map(); // frame element → its document
var foreignFrames = new Map(); // frame element → its id, if its document has another origin
var ownPlace = null; // set if this probe is itself in such a frame: see `getFrameContext`
var frameOwners = new Map();
var nodes = [], indexes = new Map(), runs = []; // of the latest snapshot
var generating = new Set(); // its elements that have a ::before or an ::after

function adoptFrame(owner, inner) {
  frameDocuments.set(owner, inner);
  frameOwners.set(inner, owner);
}

function meetFrame(owner, id) {
  frameDocuments.delete(owner);
  foreignFrames.delete(owner);
  if (owner.contentDocument) return adoptFrame(owner, owner.contentDocument), "own";
  foreignFrames.set(owner, id);
  return "foreign";
}

function foreignFrame(id) {
  return [...foreignFrames].find((entry) => entry[1] === id)[0];
}

function topViewport() {
  return ownPlace?.viewport ?? [0, 0, innerWidth, innerHeight];
}

// How far the top document is scrolled.
function pageScroll() {
  return ownPlace?.scroll ?? [scrollX, scrollY];
}

// Where a document's viewport lies on the top document's page.
function pageOrigin(inner) {
  const [x, y] = originOf(inner), [left, top] = pageScroll();
  return [x + left, y + top];
}

function documents() {
  return [document, ...[...frameDocuments].filter(([owner]) => owner.isConnected).map(([, inner]) => inner)];
}

// The parent in the flat tree, which goes through slots, shadow hosts and frames.
function parentOf(node) {
  const builtIns = getBuiltIns(node), parent = builtIns.assignedSlot ?? builtIns.parentNode;
  return parent?.nodeType === 11 ? parent.host : parent?.nodeType === 9 ? frameOwners.get(parent) : parent;
}

function* lineage(node) {
  for (; node; node = parentOf(node)) yield node;
}

function holds(outer, inner) {
  for (const each of lineage(inner)) if (each === outer) return true;
  return false;
}

// The index of the element or, if the snapshot left it out, of its nearest ancestor.
function indexOf(element) {
  for (const each of lineage(element)) if (indexes.has(each)) return indexes.get(each);
  return null;
}

// Every document and shadow root of the latest snapshot.
function roots() {
  return [...documents(), ...[...indexes.keys()].map((each) => getBuiltIns(each).shadowRoot).filter(Boolean)];
}

function sheetsOf(root) {
  return [...root.styleSheets, ...root.adoptedStyleSheets];
}

// The rules directly in a sheet, an import or a group. Null for a sheet from another origin.
function rulesOf(holder) {
  try {
    return (holder.styleSheet ?? holder).cssRules ?? [];
  } catch {
    return null;
  }
}

function* rulesWithin(holder) {
  for (const rule of rulesOf(holder) ?? []) {
    yield rule;
    yield* rulesWithin(rule);
  }
}

// Every rule of a document or shadow root that may be read.
function allRules(root) {
  return sheetsOf(root).flatMap((sheet) => [...rulesWithin(sheet)]);
}

// Gives the test for whether `inert`, `interactivity` or an open modal dialog keeps people from an element.
function inertness() {
  const modalByDocument = new Map(documents().map((inner) => [inner, findTopmostModal(inner)]));
  const isInert = (element) => {
    const modal = modalByDocument.get(getBuiltIns(element).ownerDocument), owner = frameOwners.get(getBuiltIns(element).ownerDocument);
    if (owner ? isInert(owner) : ownPlace?.isInert) return true;
    for (const each of lineage(element)) {
      if (each === owner) break;
      if (getBuiltIns(each).inert || getComputedStyle(each).interactivity === "inert") return true;
      if (each === modal) return false;
    }
    return modal !== undefined;
  };
  return isInert;
}

function round(value) {
  return Math.round(value * 10) / 10;
}

// Where a document's viewport lies in the top one.
function originOf(inner) {
  const owner = frameOwners.get(inner);
  return owner ? contentOrigin(owner) : (ownPlace?.origin ?? [0, 0]);
}

function contentOrigin(owner) {
  const [left, top] = screenBox(owner), style = getComputedStyle(owner);
  return [left + owner.clientLeft + parseFloat(style.paddingLeft), top + owner.clientTop + parseFloat(style.paddingTop)];
}

function edges(rect, [x, y]) {
  return [round(rect.left + x), round(rect.top + y), round(rect.right + x), round(rect.bottom + y)];
}

function screenBox(element) {
  return edges(getBuiltIns(element).getBoundingClientRect(), originOf(getBuiltIns(element).ownerDocument));
}

// The elements at a point of the top viewport, topmost first.
function stackAt(x, y, root = document, outer = new Set()) {
  const [left, top] = originOf(root.ownerDocument ?? root);
  const stack = root.elementsFromPoint(x - left, y - top).filter((each) => !outer.has(each));
  const seen = new Set([...outer, ...stack]);
  return stack.flatMap((each) => {
    const inner = getBuiltIns(each).shadowRoot ?? frameDocuments.get(each);
    return inner ? [...stackAt(x, y, inner, seen), each] : [each];
  });
}

function nextTask() {
  return scheduler.postTask(() => {}, { priority: "user-visible" });
}

function nextFrame() {
  const rendered = new Promise((resolve) => requestAnimationFrame(() => nextTask().then(resolve)));
  // A cross-origin frame gets no animation frames while it is off screen or may not run scripts.
  return window === window.top ? rendered : Promise.race([rendered, scheduler.postTask(() => {}, { delay: 100 })]);
}

// Numbers distinct values in the order met, so that each is sent once.
function interner() {
  const places = new Map(), values = [];
  const intern = (key, make) => {
    let place = places.get(key);
    if (place === undefined) places.set(key, (place = values.push(make()) - 1));
    return place;
  };
  return [values, intern];
}
