// uses: time
// Activates controls and records what follows. effect_hooks.js reports the effects that leave no trace in the DOM.

/** @type {{control: HTMLElement, target: Element}[]} `target` is the element that a pointer hits. */
var activationTargets = [];
/** @type {Map<string, [string, string]>} The kind and the detail of each distinct effect, in order. */
var recordedEffects = new Map();
/** @type {HTMLElement | null} */
var activeControl = null;
/** @type {Map<string, string>} */
var stateBeforeActivation = new Map();
/** @type {Map<Node, number>} */
var effectNodeIds = new Map();
/** @type {(Document | ShadowRoot)[]} */
var observedRoots = [];
var PRESS_FEEDBACK_PATTERN = /ripple|wave|focus|hover|press|data-active|data-headlessui-state/i;
var MAX_EFFECT_COUNT = 200;

/**
 * @param {string} kind
 * @param {string} detail
 */
function recordEffect(kind, detail) {
  if (recordedEffects.size < MAX_EFFECT_COUNT || kind === "error") recordedEffects.set(`${kind} ${detail}`, [kind, detail]);
}

/** @param {Node} node */
function getEffectNodeId(node) {
  if (!effectNodeIds.has(node)) effectNodeIds.set(node, effectNodeIds.size);
  return effectNodeIds.get(node);
}

/**
 * Return whether `record` only shows that the active control is hovered, focused or pressed.
 * @param {MutationRecord} record
 * @param {string | null} value The attribute's current value.
 */
function isPressFeedback(record, value) {
  const isFeedbackNode = (/** @type {any} */ node) => /ripple|wave/i.test(node.nodeType === 1 ? (getBuiltIns(node).getAttribute("class") ?? "") : "");
  const isInControl = holds(activeControl, record.target);
  if (isInControl && record.target !== activeControl && isFeedbackNode(record.target)) return true;
  if (record.type === "childList") return isInControl && [...record.addedNodes, ...record.removedNodes].every(isFeedbackNode);
  if (!isInControl || !record.attributeName) return false;
  if (record.attributeName !== "class") return record.attributeName !== "aria-pressed" && PRESS_FEEDBACK_PATTERN.test(record.attributeName);
  const changedNames = [...new Set(record.oldValue?.split(/\s+/)).symmetricDifference(new Set(value?.split(/\s+/)))];
  return changedNames.length > 0 && changedNames.every((name) => PRESS_FEEDBACK_PATTERN.test(name) && !/pressed/.test(name));
}

/** @param {MutationRecord[]} records */
function recordMutations(records) {
  for (const record of records) {
    const target = getBuiltIns(/** @type {Element} */ (record.target));
    const name = record.attributeName;
    const value = name ? target.getAttributeNS(record.attributeNamespace, name) : null;
    if (isPressFeedback(record, value)) continue;
    const isLinkStyle = name && /^(a|li)$/.test(target.localName);
    // Without digits, the ticks of a clock are equal, but a change of its format is not.
    const textPattern = name || target.childElementCount ? "" : target.textContent?.slice(0, 40).replace(/\d+/g, "0").toWellFormed();
    recordEffect(name && value === record.oldValue ? "rewrite" : isLinkStyle ? "link_style" : "mutation", `${getEffectNodeId(record.target)} ${name ?? textPattern}`);
  }
}
var effectObserver = new MutationObserver(recordMutations);

/**
 * Cancel the default action of a link or a form that would leave the page, after the page's handlers have run.
 * @param {Event} event
 */
function withholdDefaultAction(event) {
  if (event.defaultPrevented) return recordEffect("prevented", "");
  const path = /** @type {any[]} */ (event.composedPath());
  if (event.type === "submit") {
    if (getBuiltIns(path[0]).method !== "dialog") event.preventDefault();
    return recordEffect("withheld", "submit");
  }
  const link = path.find((node) => /^(a|area)$/.test(node.localName) && node.hasAttribute("href"));
  const url = link && URL.parse(link.getAttribute("href"), link.baseURI);
  if (!url || url.protocol === "javascript:") return;
  const { location: current } = link.ownerDocument;
  const isFragment = url.href.includes("#") && url.href.split("#")[0] === current.href.split("#")[0];
  if (!isFragment) recordEffect("withheld", "link");
  else if (link !== activeControl && url.hash) recordEffect("scroll", "fragment");
  if (!isFragment || link.target || !(url.hash || current.hash)) event.preventDefault();
}

/**
 * Scroll `control` into view, and return the point at its center if a pointer reaches it there.
 * @param {HTMLElement} control
 */
function findPointerTarget(control) {
  for (const mayScroll of [false, true]) {
    if (mayScroll) control.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const [left, top, right, bottom] = edges(control.getClientRects()[0] ?? new DOMRect(), originOf(control.ownerDocument));
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    const target = stackAt(x, y)[0];
    if (target && holds(control, target)) return { x, y, target };
  }
  return null;
}

/**
 * Return the elements that a `:hover` or `:focus` style of `control`, or of its parent, could show.
 * @param {HTMLElement} control
 */
function listRevealableElements(control) {
  const container = parentOf(control);
  const elements = [...getBuiltIns(container).querySelectorAll("*")].slice(0, 100);
  return elements.filter((element) => !UNRENDERED.has(element.localName) && (element.textContent?.trim() || element.localName === "img"));
}

/** @param {Element} element */
function isElementShown(element) {
  const box = getBuiltIns(element).getBoundingClientRect();
  return getBuiltIns(element).checkVisibility({ opacityProperty: true, visibilityProperty: true }) && box.width > 1 && box.height > 1 && box.right > 0;
}

/**
 * Return the handlers of `control`, then of each of its nearest ancestors.
 * @param {Element} control
 */
function getHandlers(control) {
  /** @type {[string, string][][]} */
  let handlers = [];
  const recordAnswer = (/** @type {any} */ event) => (handlers = JSON.parse(event.detail));
  control.ownerDocument.addEventListener("broker-handlers", recordAnswer);
  control.dispatchEvent(new CustomEvent("broker-ask-handlers", { composed: true }));
  control.ownerDocument.removeEventListener("broker-handlers", recordAnswer);
  return handlers;
}

/**
 * Start to record effects, and describe each control.
 * @param {{controls: number[], hitTest: boolean}} options Without `hitTest`, hidden controls are activated too.
 */
async function prepareActivations({ controls, hitTest }) {
  /** @type {HTMLElement[]} */
  const elements = controls.map((index) => nodes[index]);
  const ancestors = [...new Set(elements.flatMap((element) => [...lineage(element)]))].map(getBuiltIns);
  const scrollPositions = ancestors.map((element) => [element.scrollLeft, element.scrollTop]);
  const descriptions = elements.map((control) => {
    const target = hitTest ? findPointerTarget(control)?.target : control;
    activationTargets.push({ control, target: target ?? control });
    return {
      is_reachable: Boolean(target),
      handlers: getHandlers(control),
      cursor: getComputedStyle(control).cursor,
      has_hidden_neighbor:
        listRevealableElements(control).some((element) => !isElementShown(element)) ||
        ["::before", "::after"].some((pseudo) => /\w\w/.test(generatedText(getComputedStyle(control, pseudo)))),
    };
  });
  ancestors.forEach((element, index) => {
    const [left, top] = scrollPositions[index];
    if (element.scrollLeft !== left || element.scrollTop !== top) element.scrollTo({ left, top, behavior: "instant" });
  });
  if (reactsToScroll()) await nextFrame();
  observedRoots = roots();
  for (const root of observedRoots) {
    effectObserver.observe(root, { subtree: true, childList: true, characterData: true, attributes: true, attributeOldValue: true });
    for (const type of ["beforetoggle", "change", "invalid", "reset", "command"]) root.addEventListener(type, () => recordEffect("field", type), true);
  }
  for (const frameDocument of documents()) {
    frameDocument.addEventListener("broker-effect", (/** @type {any} */ event) => recordEffect(.../** @type {[string, string]} */ (JSON.parse(event.detail))));
    for (const type of ["click", "submit"]) frameDocument.defaultView?.addEventListener(type, withholdDefaultAction);
  }
  return descriptions;
}

/** Return the text and choice fields of the page. */
function listFields() {
  return observedRoots.flatMap((root) => [.../** @type {NodeListOf<HTMLInputElement>} */ (root.querySelectorAll("input, textarea, select"))]);
}

/** Return, by effect kind, the state that can change without a mutation or an intercepted call. */
function readUnobservedState() {
  const state = new Map([["field", JSON.stringify(listFields().map((field) => [field.value, field.checked]))]]);
  try {
    state.set("storage", JSON.stringify([localStorage, sessionStorage]));
  } catch {} // A sandboxed document has no storage.
  return state;
}

/**
 * Discard the effects so far and suspend the pending timers, so that only what follows is recorded.
 * @param {HTMLElement | null} control
 */
function startRecording(control) {
  askClocks("suspendTimers", null);
  effectObserver.takeRecords();
  recordedEffects = new Map();
  activeControl = control;
  stateBeforeActivation = readUnobservedState();
}

/**
 * Return the effects since `startRecording`, after up to `ms` of page time.
 * @param {{ms: number}} options
 */
async function finishRecording({ ms }) {
  const SETTLE_MS = 400;
  // Once the DOM has changed, only an exception could still change the result.
  const { elapsed, next } = await time({ ms: Math.min(ms, SETTLE_MS) });
  if (next !== null && ![...recordedEffects.values()].some(([kind]) => kind === "mutation")) await time({ ms: ms - elapsed });
  for (const [kind, value] of readUnobservedState()) if (stateBeforeActivation.get(kind) !== value) recordEffect(kind, "value");
  return [...recordedEffects.values()];
}

/** @param {Element} target */
function dispatchClick(target) {
  const { left, top, width, height } = target.getBoundingClientRect();
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    const isDown = type.endsWith("down");
    const options = {
      bubbles: true,
      cancelable: true,
      composed: true,
      view: target.ownerDocument.defaultView,
      detail: 1,
      clientX: left + width / 2,
      clientY: top + height / 2,
      buttons: Number(isDown),
      pressure: isDown ? 0.5 : 0,
      pointerId: 1,
      pointerType: "mouse",
      isPrimary: true,
    };
    target.dispatchEvent(new (type.startsWith("mouse") ? MouseEvent : PointerEvent)(type, options));
  }
}

/**
 * Click the control at `position` with synthetic events. Return null if it is gone or disabled.
 * @param {{position: number, ms: number}} options
 */
function activateControl({ position, ms }) {
  const { control, target } = activationTargets[position];
  if (!control.isConnected || control.matches(":disabled")) return null;
  startRecording(control);
  dispatchClick(holds(control, target) ? target : control);
  return finishRecording({ ms });
}

/** @param {{position: number}} options */
function isControlConnected({ position }) {
  return activationTargets[position].control.isConnected;
}

/**
 * Click the page's background twice: to close what is open, and to return the effects that any click has.
 * @param {{ms: number}} options
 */
async function clickBackground({ ms }) {
  let effects = null;
  for (let count = 0; count < 2 && effects?.length !== 0; count++) {
    startRecording(null);
    dispatchClick(document.body ?? document.documentElement);
    effects = await finishRecording({ ms });
  }
  return effects;
}

/**
 * Return what the control at `position` and its neighbors show, which styles alone can change.
 * @param {{position: number}} options
 */
function readShownContent({ position }) {
  const { control } = activationTargets[position];
  if (!control.isConnected) return "";
  const pseudoStyles = ["::before", "::after"].map((pseudo) => getComputedStyle(control, pseudo)).filter((style) => /\w\w/.test(generatedText(style)));
  return JSON.stringify([listRevealableElements(control).map(isElementShown), pseudoStyles.map((style) => [style.display, style.opacity, style.visibility])]);
}

/**
 * Scroll to the control at `position` and start to record. Return the point to click, or null.
 * @param {{position: number}} options
 */
async function preparePointer({ position }) {
  const { control } = activationTargets[position];
  const point = control.isConnected && findPointerTarget(control);
  if (!point) return null;
  await nextFrame();
  await time({ ms: 400 });
  startRecording(control);
  return { x: point.x, y: point.y, shown_content: readShownContent({ position }) };
}

/**
 * Run the page's own short timers for `ms`, and return the effects. A handler may only set a variable that they read.
 * @param {{ms: number}} options
 */
async function observeTimers({ ms }) {
  startRecording(null);
  if (!askClocks("resumeTimers", ms / 2).some(Boolean)) return [];
  await time({ ms });
  return finishRecording({ ms: 0 });
}

/** Enter a valid value in each empty text field, and return whether there was one. */
function fillEmptyFields() {
  /** @type {Record<string, string>} */
  const valuesByType = { text: "1", textarea: "1", search: "1", number: "1", tel: "1", password: "1", date: "2030-01-01", email: "a@example.com", url: "https://example.com" };
  const fields = listFields().filter((field) => !field.value && !field.readOnly && !field.disabled && field.type in valuesByType && field.checkVisibility());
  for (const field of fields) {
    field.value = valuesByType[field.type];
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }
  return fields.length > 0;
}
