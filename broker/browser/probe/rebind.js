// Keeps snapshot indexes valid when the page re-creates elements, as a list that renders on each scroll event does.

/**
 * The children of each element when the first scroll after a snapshot started. A removed node has no parent to ask.
 * @type {{nodes: unknown[], childrenByParent: Map<Element, Element[]>} | null}
 */
var recordedTree = null;
/** @type {WeakMap<Node, Node>} */
var replacementByNode = new WeakMap();

function recordTree() {
  if (recordedTree?.nodes !== nodes) recordedTree = { nodes, childrenByParent: Map.groupBy(indexes.keys(), parentOf) };
}

/**
 * Return the latest replacement of `node`, or `node` if it has none.
 * @template {Node} T
 * @param {T} node
 * @returns {T}
 */
function getCurrentNode(node) {
  while (replacementByNode.has(node)) node = /** @type {T} */ (replacementByNode.get(node));
  return node;
}

/** Point `nodes`, `indexes` and `runs` at the replacements of removed elements. */
function rebindNodes() {
  if (recordedTree?.nodes !== nodes || nodes.every((element) => element.isConnected)) return;
  // Parents precede their children, so a parent is rebound before its children are matched.
  for (const [recordedParent, children] of recordedTree.childrenByParent) {
    const parent = getCurrentNode(recordedParent), removed = children.map(getCurrentNode).filter((child) => !child.isConnected);
    if (!parent?.isConnected || !removed.length) continue;
    /** @type {Element[]} */
    const added = childrenOf(parent, parent.localName).filter((/** @type {Node} */ child) => getBuiltIns(child).nodeType === 1 && !indexes.has(child));
    const addedByKey = Map.groupBy(added, getContentKey);
    for (const element of removed) {
      const replacement = addedByKey.get(getContentKey(element))?.shift() ?? findContainerReplacement(element, children, added);
      if (replacement) rebindElement(element, replacement);
    }
  }
  for (const run of runs) {
    if (run) Object.assign(run, { element: getCurrentNode(run.element), source: getCurrentNode(run.source) });
  }
}

/** @param {Element} element */
function getContentKey(element) {
  const attributes = ["id", "name", "href", "src", "aria-label"].map((name) => getBuiltIns(element).getAttribute(name));
  return JSON.stringify([element.localName, attributes, getBuiltIns(element).textContent]);
}

/**
 * Match a container whose rows changed. Its tag and class must be unique among both `siblings` and `added`.
 * @param {Element} element
 * @param {Element[]} siblings
 * @param {Element[]} added
 */
function findContainerReplacement(element, siblings, added) {
  /** @param {Element} other */
  const isSameType = (other) => other.localName === element.localName && other.getAttribute("class") === getBuiltIns(element).getAttribute("class");
  const candidates = added.filter(isSameType);
  const isUnique = candidates.length === 1 && siblings.filter(isSameType).length === 1;
  return element.childElementCount > 0 && isUnique ? candidates[0] : undefined;
}

/**
 * @param {Element} element
 * @param {Element} replacement
 */
function rebindElement(element, replacement) {
  const index = indexes.get(element);
  // A page that caches its rows can insert an earlier element again.
  replacementByNode.delete(replacement);
  replacementByNode.set(element, replacement);
  nodes[index] = replacement;
  indexes.delete(element);
  indexes.set(replacement, index);
  if (generating.has(element)) generating.add(replacement);
  /** @param {Element} parent */
  const getTextNodes = (parent) => [...(getBuiltIns(parent).shadowRoot ?? parent).childNodes].filter((child) => getBuiltIns(child).nodeType === 3);
  const textNodes = getTextNodes(replacement);
  getTextNodes(element).forEach((textNode, position) => {
    if (textNodes[position]?.nodeValue !== textNode.nodeValue) return;
    replacementByNode.delete(textNodes[position]);
    replacementByNode.set(textNode, textNodes[position]);
  });
}
