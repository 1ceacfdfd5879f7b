// Styles that the snapshot leaves out, with whatever paints nothing left out in turn.
var LAYOUT_PROPERTIES = [
  "display", "position", "float", "top", "right", "bottom", "left", "width", "height", "min-width", "max-width",
  "min-height", "max-height", "margin-top", "margin-right", "margin-bottom", "margin-left", "padding-top",
  "padding-right", "padding-bottom", "padding-left", "row-gap", "column-gap", "flex-direction", "flex-wrap", "flex-grow",
  "flex-basis", "order", "justify-content", "align-items", "align-self", "grid-template-columns", "transform", "translate",
];
var INHERITED_LAYOUT = ["text-align", "line-height", "white-space", "direction"];
var UNSET_LAYOUT = new Set(["auto", "none", "normal", "0px", "0", "static", "row", "nowrap"]);

function portable(value) {
  const text = value.replaceAll(ORIGIN, "").replace(/blob:[^"]*/g, "blob:");
  return text.length > 200 ? `${text.slice(0, 60).toWellFormed()}…${checksum(text)}` : text;
}

function checksum(text) {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) | 0;
  return (sum >>> 0).toString(16);
}

function boxPaint(computed) {
  const paint = {}, sides = ["top", "right", "bottom", "left"].map((side) => `border-${side}`);
  const drawn = (name) => parseFloat(computed.getPropertyValue(`${name}-width`)) > 0 && computed.getPropertyValue(`${name}-style`) !== "none" && computed.getPropertyValue(`${name}-color`) !== CLEAR;
  for (const name of [...sides, "outline"]) if (drawn(name)) paint[name] = computed.getPropertyValue(name);
  if (paint.outline) paint["outline-offset"] = computed.outlineOffset;
  if (computed.backgroundColor !== CLEAR) paint["background-color"] = computed.backgroundColor;
  if (computed.backgroundImage !== "none") paint["background-image"] = portable(`${computed.backgroundImage} ${computed.backgroundPosition} / ${computed.backgroundSize}`);
  if (computed.boxShadow !== "none") paint["box-shadow"] = portable(computed.boxShadow);
  if (Object.keys(paint).length && computed.borderRadius !== "0px") paint["border-radius"] = computed.borderRadius;
  return paint;
}

function paintOf(element, computed) {
  const paint = boxPaint(computed), tag = element.localName;
  for (const side of ["::before", "::after"]) {
    const pseudo = getComputedStyle(element, side);
    if (pseudo.content === "none" || pseudo.display === "none" || pseudo.opacity === "0") continue;
    for (const [name, value] of Object.entries(boxPaint(pseudo))) paint[`${side} ${name}`] = value;
  }
  if (tag === "svg") {
    const shapes = [...element.querySelectorAll("path, circle, ellipse, rect, line, polygon, polyline, use")];
    const drawing = shapes.map((shape) => [...["d", "points", "r", "width", "height", "href"].map((name) => shape.getAttribute(name))].join());
    Object.assign(paint, { drawing: checksum(drawing.join()), fill: portable(computed.fill), stroke: portable(computed.stroke) });
  }
  if (tag === "img") Object.assign(paint, { image: element.naturalWidth ? "loaded" : "broken", "border-radius": computed.borderRadius });
  if (element.type === "checkbox" || element.type === "radio") Object.assign(paint, { checked: `${element.checked}`, "accent-color": computed.accentColor });
  if (computed.display === "list-item" && computed.listStyleType !== "none") paint["list-style"] = computed.listStyleType;
  return paint;
}

function appearance() {
  const [distinct, intern] = interner(), lines = new Map();
  const of = nodes.map((element) => {
    const computed = getComputedStyle(element), authored = getBuiltIns(element).computedStyleMap(), parent = parentOf(element), layout = {};
    if (computed.display === "none") return intern("", () => ({ box: {}, text: {}, layout }));
    for (const name of LAYOUT_PROPERTIES) {
      const value = `${authored.get(name)}`;
      if (!UNSET_LAYOUT.has(value)) layout[name] = portable(value);
    }
    const above = parent && getComputedStyle(parent);
    for (const name of INHERITED_LAYOUT) if (computed.getPropertyValue(name) !== above?.getPropertyValue(name)) layout[name] = computed.getPropertyValue(name);
    // A line through text is drawn by whichever ancestor asks for it.
    lines.set(element, computed.textDecorationLine === "none" ? (lines.get(parent) ?? "none") : computed.textDecoration);
    const text = { "font-family": portable(computed.fontFamily), "font-style": computed.fontStyle, "letter-spacing": computed.letterSpacing, "text-decoration": lines.get(element) };
    const found = { box: paintOf(element, computed), text, layout };
    return intern(JSON.stringify(found), () => found);
  });
  return { distinct, of };
}

function installedFonts() {
  const bare = (name) => name.trim().replace(/^["']|["']$/g, "");
  const own = new Set([...document.fonts].map((face) => bare(face.family)));
  const asked = [...new Set(nodes.map((element) => getComputedStyle(element).fontFamily))].flatMap((list) => list.split(","));
  const pen = new OffscreenCanvas(1, 1).getContext("2d"), fonts = {};
  for (const family of new Set(["serif", "sans-serif", "monospace", ...asked.map((name) => name.trim())])) {
    if (own.has(bare(family))) continue;
    pen.font = `100px ${family}, monospace`;
    const { width, fontBoundingBoxAscent, actualBoundingBoxDescent } = pen.measureText("Sphinx of black quartz, judge my vow 0123456789 €字😀");
    fonts[bare(family)] = [width, fontBoundingBoxAscent, actualBoundingBoxDescent].map(round).join(" ");
  }
  return fonts;
}
