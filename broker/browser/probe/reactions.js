// uses: appearance
// How paint changes while the browser pretends that elements are hovered or focused.
var REACTING_PROPERTIES = ["color", "text-decoration-line", "font-weight", "opacity", "filter", "transform", "translate", "scale"];
var paintAtRest = [];

function reactingPaint(element) {
  const computed = getComputedStyle(element);
  if (computed.display === "none") return {};
  const paint = paintOf(element, computed);
  for (const name of REACTING_PROPERTIES) paint[name] = name === "transform" || name === "translate" ? `${getBuiltIns(element).computedStyleMap().get(name)}` : computed.getPropertyValue(name);
  return paint;
}

function notePaintAtRest() {
  paintAtRest = nodes.map(reactingPaint);
}

function focusable() {
  return nodes.filter((each) => getBuiltIns(each).tabIndex >= 0 && !getBuiltIns(each).disabled && getBuiltIns(each).checkVisibility());
}

// What holds a control, and whatever else a readable style sheet gives a hover style.
function hoverable() {
  const controls = new Set(focusable()), found = new Set([...controls].flatMap((each) => [...lineage(each)]));
  for (const root of roots()) {
    const written = allRules(root).map((rule) => rule.selectorText ?? "").join(" ");
    for (const subject of new Set([...written.matchAll(/((?:\\.|[\w.#-])+):hover/g)].map((match) => match[1]))) {
      try {
        for (const each of root.querySelectorAll(subject)) if (getBuiltIns(each).checkVisibility()) found.add(each);
      } catch {} // The end of a longer selector.
    }
  }
  return [...found].filter((each) => !controls.has(each));
}

function reactions() {
  // An inherited colour starts a new transition in each descendant that has one.
  const transitions = () => roots().flatMap((root) => root.getAnimations()).filter((each) => "transitionProperty" in each);
  for (let turn = 0, running; turn < 10 && (running = transitions()).length; turn++) for (const each of running) each.cancel();
  const [distinct, intern] = interner();
  const of = nodes.map((element, index) => {
    const rest = paintAtRest[index], now = reactingPaint(element), changed = {};
    for (const name in { ...rest, ...now }) if (rest[name] !== now[name]) changed[name] = now[name] ?? "none";
    return intern(JSON.stringify(changed), () => changed);
  });
  return { distinct, of };
}
