// Roles and accessible names. The browser's own tree omits hidden elements, whose names we need to say why they fail.
var IMPLICIT_ROLES = {
  article: "article", aside: "complementary", blockquote: "blockquote", button: "button", caption: "caption",
  code: "code", dd: "definition", details: "group", dialog: "dialog", dt: "term", fieldset: "group", figure: "figure",
  footer: "contentinfo", form: "form", h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading",
  h6: "heading", header: "banner", hr: "separator", img: "img", li: "listitem", main: "main", menu: "list",
  meter: "meter", nav: "navigation", ol: "list", optgroup: "group", option: "option", output: "status", p: "paragraph",
  progress: "progressbar", search: "search", section: "region", summary: "button", table: "table", td: "cell",
  textarea: "textbox", time: "time", tr: "row", ul: "list",
};
var INPUT_ROLES = {
  button: "button", submit: "button", reset: "button", image: "button", file: "button", checkbox: "checkbox",
  radio: "radio", range: "slider", number: "spinbutton", search: "searchbox", hidden: "",
};
var NAMED_BY_CONTENT = /^(button|cell|checkbox|columnheader|gridcell|heading|link|menuitem.*|option|radio|row|rowheader|switch|tab|tooltip|treeitem|alert|status|listitem|paragraph|term)$/;

function roleOf(element) {
  const tag = element.localName, given = getEffectiveAttribute(element, "role")?.trim().toLowerCase().split(/\s+/)[0];
  if (given) return given === "image" ? "img" : given === "none" || given === "presentation" ? "" : given;
  if (tag === "a" || tag === "area") return getBuiltIns(element).hasAttribute("href") ? "link" : "";
  if (tag === "input") return INPUT_ROLES[element.type] ?? (element.list ? "combobox" : "textbox");
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "th") return element.scope === "row" ? "rowheader" : "columnheader";
  if (getBuiltIns(element).isContentEditable && getBuiltIns(element).hasAttribute("contenteditable")) return "textbox";
  return Object.hasOwn(IMPLICIT_ROLES, tag) ? IMPLICIT_ROLES[tag] : "";
}

function contentName(element, asked) {
  const generated = (side) => generatedText(getComputedStyle(element, side)).replace(/[\ue000-\uf8ff]/g, "");
  const parts = [...childrenOf(element, element.localName)].map((child) => {
    if (getBuiltIns(child).nodeType !== 1) return getBuiltIns(child).nodeType === 3 ? child.data : "";
    const { display } = getComputedStyle(child);
    if (child === asked || display === "none" || getEffectiveAttribute(child, "aria-hidden") === "true" || child.localName === "select") return "";
    const name = statedName(child) || contentName(child, asked) || getBuiltIns(child).title || "";
    return display === "inline" || display === "contents" ? name || (child.localName === "br" ? " " : "") : ` ${name} `;
  });
  return generated("::before") + parts.join("") + generated("::after");
}

function statedName(element) {
  const tag = element.localName, alt = tag === "img" || tag === "area" || element.type === "image" ? element.alt : "";
  return getEffectiveAttribute(element, "aria-label")?.trim() || alt || (tag === "svg" ? element.querySelector("title")?.textContent : "");
}

function nameOf(element, role) {
  const joined = (labels) => [...(labels ?? [])].map((label) => statedName(label) || contentName(label, element)).join(" ").trim();
  const caption = /^(fieldset|table|figure)$/.test(element.localName) ? getBuiltIns(element).querySelectorAll(":scope > :is(legend, caption, figcaption)") : [];
  const onButton = role === "button" && element.localName === "input" && (element.value || { submit: "Submit", reset: "Reset" }[element.type]);
  const name =
    joined(getBuiltIns(element).ariaLabelledByElements) || statedName(element) || joined(getLabels(element)) || joined(caption) || onButton ||
    (NAMED_BY_CONTENT.test(role) && contentName(element).trim()) || getBuiltIns(element).getAttribute("title") || getBuiltIns(element).getAttribute("placeholder") || "";
  return name.replace(/\s+/g, " ").trim().slice(0, 2000).toWellFormed();
}

function roles({ role, nodes: chosen }) {
  const isInert = inertness(), rows = [];
  for (const index of chosen ?? indexes.values()) {
    const element = nodes[index], own = roleOf(element);
    if (!chosen && (role ? own !== role : !own)) continue;
    const above = [...lineage(element)];
    const disabled = above.some((each) => getEffectiveAttribute(each, "aria-disabled") === "true" || (getBuiltIns(each).matches(":disabled") && (each === element || getBuiltIns(each).localName === "button" || getBuiltIns(each).localName.includes("-"))));
    rows.push([index, own, nameOf(element, own), getLabels(element).map(indexOf), disabled, isInert(element)]);
  }
  return rows;
}
