// What only DevTools can read: closed declarative shadow roots and the values of CSS counters. A probe that lacks one
// throws `DevToolsDataRequired`, chromium/devtools_data.py supplies it, and the probe is called again.

/** @type {WeakSet<Document>} The documents that have parsed no HTML since their closed shadow roots were listed. */
var scannedDocuments = new WeakSet();
/** @type {Set<ShadowRoot>} */
var closedShadowRoots = new Set();
/** @type {Map<Element, Record<string, string>> | null} Laid-out text by pseudo-element. Valid for one snapshot. */
var counterTexts = null;

/** @param {string} name */
function requireDevToolsData(name) {
  throw new Error(`DevToolsDataRequired ${name}`);
}

function getUnscannedDocuments() {
  return /** @type {Document[]} */ (documents()).filter((inner) => !scannedDocuments.has(inner));
}

/** Returns the next document whose closed shadow roots are not listed, and marks it as scanned. */
function takeUnscannedDocument() {
  const [inner] = getUnscannedDocuments();
  if (!inner) return undefined;
  scannedDocuments.add(inner);
  for (const type of ["broker-html-parsed", "readystatechange"]) inner.addEventListener(type, () => scannedDocuments.delete(inner), { once: true });
  return inner;
}

/**
 * Makes closed shadow roots look open in this world. The page's own world is unaffected.
 * @param {...ShadowRoot} shadowRoots
 */
function addClosedShadowRoots(...shadowRoots) {
  for (const root of shadowRoots) {
    closedShadowRoots.add(root);
    Object.defineProperty(root.host, "shadowRoot", { value: root, configurable: true });
  }
}

/** Ensures that `shadowRoot` and `assignedSlot` lead into every closed shadow root. */
function requireClosedShadowRoots() {
  if (getUnscannedDocuments().length) requireDevToolsData("closed_shadow_roots");
  for (const root of closedShadowRoots) {
    for (const slot of root.querySelectorAll("slot")) {
      for (const node of slot.assignedNodes?.() ?? []) Object.defineProperty(node, "assignedSlot", { value: slot, configurable: true });
    }
  }
}

/**
 * @param {Record<string, string>[]} texts For each of `elements`, the text of its pseudo-elements.
 * @param {...Element} elements
 */
function setCounterTexts(texts, ...elements) {
  counterTexts = new Map(elements.map((element, index) => [element, texts[index]]));
}

/**
 * Replaces each generated text that holds a counter with the text that the browser laid out, and consumes
 * `counterTexts`. Returns false if that is needed but not supplied.
 * @param {(any[] | null)[]} runRows
 * @param {{element: Element}[]} rowRuns The run of each of `runRows`.
 * @param {{kind: string, text: string, element: Element}[]} pieces
 */
function resolveCounters(runRows, rowRuns, pieces) {
  const texts = counterTexts;
  let isResolved = true;
  counterTexts = null;
  /** @type {(text: string, element: Element, pseudo: string) => string} */
  const resolveText = (text, element, pseudo) => {
    if (!text.includes("\ufffd")) return text;
    isResolved &&= texts !== null;
    return texts?.get(element)?.[pseudo]?.toWellFormed() || text;
  };
  runRows.forEach((row, index) => {
    if (row && /^::(before|after|marker)$/.test(row[3])) row[4] = resolveText(row[4], rowRuns[index].element, row[3]);
  });
  for (const piece of pieces) if (piece.kind === "list-marker") piece.text = resolveText(piece.text, piece.element, "::marker");
  return isResolved;
}

/**
 * Returns the marker text of each item of `list` if HTML attributes alone determine it, which needs no DevTools call.
 * @param {Element} list
 * @returns {Map<Element, string> | null}
 */
function computeDecimalMarkers(list) {
  if (getInterfaceName(list) !== "HTMLOListElement") return null;
  const items = /** @type {HTMLLIElement[]} */ ([...list.children].filter((child) => getComputedStyle(child).display !== "none"));
  /** @param {CSSStyleDeclaration} style */
  const changesCounter = (style) => `${style.counterReset} ${style.counterIncrement} ${style.counterSet}`.includes("list-item");
  /** @param {Element} item */
  const isPlainItem = (item) => {
    const style = getComputedStyle(item);
    return getBuiltIns(item).localName === "li" && style.display === "list-item" && style.listStyleType === "decimal" && !changesCounter(style);
  };
  if (list.hasAttribute("reversed") || changesCounter(getComputedStyle(list)) || !items.every(isPlainItem)) return null;
  let ordinal = /** @type {HTMLOListElement} */ (list).start - 1;
  return new Map(items.map((item) => [item, `${(ordinal = /^\s*[+-]?\d/.test(item.getAttribute("value") ?? "") ? item.value : ordinal + 1)}. `]));
}
