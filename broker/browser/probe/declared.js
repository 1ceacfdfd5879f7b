// Which elements a property can be set on at all, going by the style sheets. Reading a computed value costs about a
// microsecond, and on most elements most properties are never set. When in doubt, the answer is "any element".
var EVERY = { has: () => true };
var WATCHED = {
  visibility: "visibility", opacity: "opacity", position: "position", "overflow-x": "overflow", "overflow-y": "overflow",
  "overflow-inline": "overflow", "overflow-block": "overflow", "clip-path": "clipPath", "mask-image": "maskImage",
  filter: "filter", "backdrop-filter": "backdropFilter", "mix-blend-mode": "mixBlendMode", transform: "transform",
  translate: "translate", rotate: "rotate", scale: "scale", contain: "contain", "content-visibility": "contentVisibility",
  "background-color": "backgroundColor", "background-image": "backgroundImage", "box-shadow": "boxShadow",
  content: "content", "text-transform": "lettering", "text-shadow": "lettering", "-webkit-text-stroke-width": "lettering",
  "-webkit-text-security": "lettering", "border-top-width": "rim", "border-right-width": "rim", "border-bottom-width": "rim",
  "border-left-width": "rim", "border-block-start-width": "rim", "border-block-end-width": "rim", "outline-width": "rim",
  "border-inline-start-width": "rim", "border-inline-end-width": "rim", "border-image-source": "rim",
};
// The browser's own style sheet sets none of those on these, and only these attributes do.
var UNSTYLED_TAGS = new Set(
  `a abbr article aside b blockquote br cite code dd div dl dt em figcaption figure footer form h1 h2 h3 h4 h5 h6 header i
  kbd label li main nav ol p pre section small span strong sub sup table tbody td th thead time tr u ul`.split(/\s+/),
);
var STYLING_ATTRIBUTES = new Set(["style", "popover", "hidden", "bgcolor", "background"]);
var MOST_SELECTORS = { content: 150, usual: 24 };

// For each watched name, the elements of the document's own tree that some rule sets it on; null if that is unknown.
function declaredIn(inner) {
  const selectors = Object.fromEntries([...Object.values(WATCHED), "marker", "firstLine"].map((name) => [name, new Set()]));
  let rulesLeft = inner.getElementsByTagName("*").length / 2; // Past this, reading the rules costs more than it saves.
  const read = (rules, nested) => {
    if ((rulesLeft -= rules.length) < 0) throw new RangeError();
    for (const rule of rules) {
      if (rule.type === CSSRule.KEYFRAMES_RULE || rule.type === CSSRule.FONT_FACE_RULE) continue;
      for (const property of rule.style ?? []) {
        const names = property === "all" ? Object.keys(selectors) : Object.hasOwn(WATCHED, property) ? [WATCHED[property]] : [];
        if (names[0] === "rim" && /^([0-5](\.\d+)?px|thin|medium|none|initial)$/.test(rule.style.getPropertyValue(property))) continue;
        for (const name of names) selectors[name].add(nested || rule.type !== CSSRule.STYLE_RULE ? "*" : rule.selectorText);
      }
      if (rule.selectorText?.includes("::marker")) selectors.marker.add("*");
      if (rule.selectorText?.includes("::first-l")) selectors.firstLine.add("*");
      const within = rule.styleSheet?.cssRules ?? rule.cssRules;
      if (within?.length) read(within, nested || rule.type === CSSRule.STYLE_RULE || "start" in rule);
    }
  };
  const matching = (name, written) => {
    if (written.has("*") || written.size > (MOST_SELECTORS[name] ?? MOST_SELECTORS.usual)) return EVERY;
    const hosts = [...written].join(",").replace(/(^|[\s,>+~])(?=::(before|after))/g, "$1*").replace(/::(before|after)/g, "");
    return new Set(hosts ? inner.querySelectorAll(hosts) : []);
  };
  try {
    for (const sheet of sheetsOf(inner)) read(sheet.cssRules, false);
    const declared = Object.fromEntries(Object.entries(selectors).map(([name, written]) => [name, matching(name, written)]));
    return { ...declared, names: Object.keys(USUAL).filter((name) => declared[name] === EVERY || declared[name].size) };
  } catch {
    return null; // Too many rules, a sheet from another origin, or a selector that only a style sheet may use.
  }
}
