var attributesBeforeTrial = []; // [element, name, value]

// Undoes the last trial, and gives the distinct style attributes.
function styleAttributes() {
  for (const [element, name, value] of attributesBeforeTrial.splice(0)) {
    // A Content Security Policy can block the style attribute, but not the CSSOM.
    if (name === "style") element.style.cssText = "";
    element.setAttribute(name, value);
    if (name === "style" && !element.style.length) element.style.cssText = value;
  }
  return [...new Set(nodes.map((each) => getBuiltIns(each).getAttribute("style")).filter(Boolean))];
}

function restyleElements({ styles, classes, unset }) {
  const changed = new Map(styles);
  for (const element of nodes.map(getBuiltIns)) {
    for (const [selector, name] of unset) {
      if (!element.hasAttribute(name) || !element.matches(selector)) continue;
      attributesBeforeTrial.push([element, name, element.getAttribute(name)]);
      element.removeAttribute(name);
    }
    const before = element.style?.length ? (element.getAttribute("style") ?? "") : "";
    const added = classes.filter(([names]) => names === element.getAttribute("class")).map(([, css]) => css);
    if (!changed.has(before) && !added.length) continue;
    attributesBeforeTrial.push([element, "style", before]);
    element.style.cssText = [changed.get(before) ?? before, ...added].join(";");
  }
}
