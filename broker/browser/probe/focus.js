// uses: scroll
// Follows focus through a walk by keyboard, and takes it off a control and back for the pictures.
var FOCUSABLE = "a[href], area[href], button, input, select, textarea, summary, [tabindex], [contenteditable], [controls]";
var SELF_MOVING = "video, marquee, progress:indeterminate, animate, animateTransform, animateMotion, img:not([src$='.png' i], [src$='.jpg' i], [src$='.jpeg' i])";
var walk;

function focusBegin({ only }) {
  const scopes = roots(), has = (selector) => scopes.some((root) => root.querySelector(selector));
  walk = {
    scopes, only: only?.map((index) => nodes[index]), held: [], places: new Map(), landed: null, silent: false,
    mutations: [], markers: [], hasCanvas: has("canvas"),
    outlined: new Set([...indexes.keys()].filter((each) => getComputedStyle(each).outlineStyle !== "none")),
  };
  const observer = new MutationObserver((records) => records.forEach((record) => walk.mutations.push(record)));
  const hear = (event) => {
    if (walk.silent) event.stopImmediatePropagation();
    else if (event.type === "focus" && event.composedPath()[0].nodeType === 1) walk.landed ??= event.composedPath()[0];
  };
  for (const root of scopes) {
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    for (const type of ["focus", "blur", "focusin", "focusout"]) (root.defaultView ?? root).addEventListener(type, hear, true);
    // The caret stops blinking, and hit tests find whatever is painted.
    addSheet(root, "*, ::before, ::after { caret-animation: manual !important; pointer-events: auto !important }");
  }
  walk.animations = new Set(allAnimations());
  return { lively: has(SELF_MOVING) };
}

function addSheet(root, css) {
  const inner = root.ownerDocument ?? root;
  try {
    const sheet = new inner.defaultView.CSSStyleSheet();
    sheet.replaceSync(css);
    root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  } catch {
    // A frame of another origin keeps its constructors to itself.
    (root.documentElement ?? root).append(Object.assign(inner.createElement("style"), { textContent: css }));
  }
}

function allAnimations() {
  return walk.scopes.flatMap((root) => root.getAnimations());
}

// Takes what a change of focus has set going to its end, or to its middle if it has none. Older animations stand still.
function finishNewAnimations() {
  for (const animation of allAnimations()) {
    if (walk.animations.has(animation) || animation.timeline?.constructor.name !== "DocumentTimeline") continue;
    const { endTime, duration, delay } = animation.effect.getComputedTiming();
    if (endTime === Infinity) animation.currentTime = delay + duration * 0.4;
    else if (animation.playbackRate && animation.playState === "running") animation.finish();
  }
}

function focusedElement() {
  let element = null;
  for (let root = document; root?.activeElement; root = getBuiltIns(element).shadowRoot ?? frameDocuments.get(element)) {
    const inner = root.activeElement;
    if (inner === root.body && !inner.isContentEditable && !inner.hasAttribute("tabindex")) break;
    element = inner;
  }
  return element;
}

// Lets the page answer a key, and says where focus has come to rest. Null is outside the page.
async function focusRest({ ms }) {
  await time({ ms: ms / 2 });
  const early = walk.mutations.splice(0);
  await time({ ms: ms / 2 });
  const late = walk.mutations.splice(0), rested = focusedElement(), element = rested ?? walk.landed;
  walk.landed = null;
  walk.current = element;
  if (!element) return null;
  const isNew = !walk.places.has(element);
  if (isNew) walk.places.set(element, walk.held.push(element) - 1);
  finishNewAnimations();
  walk.markers = markersOf(element, early, late);
  const labels = getLabels(element), style = getComputedStyle(element), isFrame = FRAMES.has(element.localName);
  const related = (each) => [element, ...labels].some((own) => holds(each, own) || holds(own, each));
  const wanted = !isFrame && (walk.only?.some(related) ?? true);
  return {
    id: walk.places.get(element), node: indexOf(element) ?? 0, labels: labels.map(indexOf), dropped: !rested, wanted,
    frame: isFrame, closed: isFrame && !frameDocuments.has(element),
    in_dialog: [...lineage(element)].some((each) => getBuiltIns(each).matches("dialog, [aria-modal=true]") || getEffectiveAttribute(each, "role")?.endsWith("dialog") || getComputedStyle(each).position === "fixed"),
    outline: style.outlineStyle === "none" || !parseFloat(style.outlineWidth) ? "" : `${style.outlineWidth} ${style.outlineStyle} ${style.outlineColor}`,
    scripted: walk.hasCanvas || early.length + late.length > 0,
    ring: wanted && rested ? ringOf(element, style) : null,
  };
}

// Empty boxes that a script has just laid on the control. They may stay there until focus lands somewhere else.
function markersOf(element, early, late) {
  const restless = new Set(late.map((record) => record.target)), box = screenBox(element);
  const touched = new Set(early.flatMap((record) => (record.attributeName === "style" ? [record.target] : [...record.addedNodes])));
  return [...touched].filter((each) => {
    if (each.nodeType !== 1 || restless.has(each) || holds(each, element) || each.textContent.trim()) return false;
    const apart = screenBox(each).map((edge, side) => Math.abs(edge - box[side]));
    return /absolute|fixed/.test(getComputedStyle(each).position) && apart.filter((gap) => gap <= 12).length >= 3;
  });
}

// A new outline that nothing clips, covers or alters along one side, with the backgrounds under it, topmost first.
function ringOf(element, style) {
  const width = parseFloat(style.outlineWidth), offset = parseFloat(style.outlineOffset), above = [...lineage(element)];
  if (!/auto|solid|dashed|dotted|double/.test(style.outlineStyle) || width < 1 || offset < 0 || offset > 8) return null;
  if (walk.outlined.has(element) || !indexes.has(element) || getBuiltIns(element).ownerDocument !== document || !above.every(paintsPlainly)) return null;
  const line = getBuiltIns(element).getClientRects()[0];
  if (!line || line.width < 6 || line.height < 6) return null;
  const [left, top, right, bottom] = windowOf(clippersOf(element)), away = offset + 0.5;
  const across = [0.2, 0.8].map((share) => line.left + line.width * share);
  const solidAt = (x, y) => stackAt(x, y).filter((each) => above.includes(each) || !isClear(each));
  for (const [edge, outwards] of [[line.bottom, 1], [line.top, -1]]) {
    const y = edge + away * outwards;
    if (across[0] < left || across[1] > right || y - 1 < top || y + 1 > bottom) continue;
    if (!holds(element, solidAt(across[0], edge - 2 * outwards)[0])) continue;
    const stacks = across.map((x) => solidAt(x, y).filter((each) => each !== element));
    if (!stacks.every((stack) => stack.length === stacks[0].length && stack.every((each) => above.includes(each)))) continue;
    const under = [...new Set([...stacks[0].filter((each) => each !== above.at(-1)), document.body, above.at(-1)])].map((each) => getComputedStyle(each));
    if (under.some((each) => each.backgroundImage !== "none" || each.boxShadow.includes("inset"))) return null;
    return { colour: style.outlineColor, behind: under.map((each) => each.backgroundColor), dark: under.at(-1).colorScheme.includes("dark") };
  }
  return null;
}

// A box that paints nothing but, perhaps, a few letters, which hide no outline.
function isClear(element) {
  if (!UNSTYLED_TAGS.has(element.localName) || !indexes.has(element) || generating.has(element)) return false;
  const style = getComputedStyle(element), bare = style.borderWidth === "0px" && style.outlineStyle === "none" && style.textShadow === "none";
  return bare && parseFloat(style.fontSize) < 40 && ["backgroundColor", "backgroundImage", "backdropFilter", "boxShadow"].every((name) => style[name] === USUAL[name]);
}

function paintsPlainly(element) {
  const style = getComputedStyle(element);
  const usual = ["opacity", "filter", "clipPath", "maskImage", "mixBlendMode", "transform", "scale", "rotate"].every((name) => style[name] === USUAL[name]);
  const overlaid = (side) => {
    const pseudo = getComputedStyle(element, side);
    return pseudo.content !== "none" && /absolute|fixed/.test(pseudo.position);
  };
  return usual && style.clip === "auto" && !overlaid("::before") && !overlaid("::after");
}

function focusOnScreen() {
  const element = walk.current, [left, top, right, bottom] = overlap(screenBox(element), windowOf(clippersOf(element)));
  const faded = [...lineage(element)].some((each) => +getComputedStyle(each).opacity < 0.1);
  return !faded && right - left > 2 && bottom - top > 2 && stackAt((left + right) / 2, (top + bottom) / 2).some((each) => holds(element, each));
}

// Gives or takes the current control's focus. While `silent`, the page's scripts do not hear of it.
async function focusSet({ on, silent, ms = 0 }) {
  const element = walk.current;
  walk.silent = silent;
  if (on) regain(element);
  else element.blur();
  walk.silent = false;
  walk.veils?.forEach((veil) => veil.cancel());
  if (!silent) await time({ ms });
  finishNewAnimations();
  walk.veils = on || silent ? [] : walk.markers.map((each) => getBuiltIns(each).animate({ opacity: [0, 0] }, { duration: 1, fill: "both" }));
  walk.landed = null;
  await nextTask();
  walk.mutations.length = 0;
}

// A menu that shows only while focus is inside it has to be entered again from the stops before it.
function regain(element) {
  const takes = (each) => (each.focus({ preventScroll: true }), finishNewAnimations(), focusedElement() === each);
  const place = walk.places.get(element);
  let from = place;
  while (from >= 0 && !takes(walk.held[from])) from--;
  if (from >= 0) walk.held.slice(from + 1, place + 1).forEach(takes);
}

// Puts focus on a control that has held it before.
function focusReturn({ id }) {
  walk.held[id].focus();
  walk.landed = null;
  return focusedElement() === walk.held[id];
}

// Puts focus on the next element that can take it and has not had it yet.
function focusLeftover() {
  walk.leftovers ??= [...indexes.keys()].filter((each) => getBuiltIns(each).matches(FOCUSABLE)).reverse();
  while (walk.leftovers.length) {
    const element = walk.leftovers.pop();
    if (walk.places.has(element)) continue;
    element.focus();
    walk.landed = null;
    if (focusedElement() === element) return true;
  }
  return false;
}

// What the page tells a person, in which it may name a key. Trying its controls must not take us off the page.
function focusAdvice() {
  navigation.onnavigate = (event) => event.destination.sameDocument || event.preventDefault();
  const described = walk.held.flatMap((each) => [each.title, each.ariaLabel, each.ariaDescription, each.placeholder, ...(each.ariaDescribedByElements ?? []).map((note) => note.textContent)]);
  const shown = walk.scopes.flatMap((root) => (root.body ? [root.body] : [...root.children])).map((each) => each.innerText);
  return [...described, ...shown].filter(Boolean).join("\n").toWellFormed();
}
