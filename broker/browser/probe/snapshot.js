// uses: time declared pieces devtools_data canvas_text
// Every element of the flat tree with its box and key styles, and every run of text with its lines.
var MOST_ELEMENTS = 200000;
var UNRENDERED = new Set(["head", "script", "style", "template", "noscript", "link", "meta", "title"]);
var FRAMES = new Set(["iframe", "frame", "object", "embed"]);
// These names have a meaning only in HTML. An SVG or MathML element may have one of them too.
var HTML_ONLY_TAGS = new Set([...FRAMES, "html", "body", "input", "textarea", "select", "option", "slot", "details", "dialog", "canvas"]);
var NOT_KEPT = new Set(["style", "d", "points", "srcdoc", "srcset", "value", "nonce", "xmlns"]);
var TEXTLESS_INPUTS = new Set(["checkbox", "radio", "range", "color", "image", "hidden", "file"]);
var scrollableBoxes = []; // of the latest snapshot: [element, its `scrolling` row]
var CLEAR = "rgba(0, 0, 0, 0)";
var USUAL = {
  visibility: "visible", opacity: "1", position: "static", overflow: "visible", clipPath: "none", maskImage: "none",
  filter: "none", backdropFilter: "none", mixBlendMode: "normal", transform: "none", translate: "none", rotate: "none",
  scale: "none", contain: "none", contentVisibility: "visible", backgroundColor: CLEAR, backgroundImage: "none",
  boxShadow: "none",
};
var USUAL_NAMES = Object.keys(USUAL);
var PYTHON_NAMES = Object.fromEntries(USUAL_NAMES.map((name) => [name, name.replace(/[A-Z]/g, (c) => "_" + c.toLowerCase())]));

// Only what differs from the usual, under the names that facts/page.py has.
function boxStyle(computed, names = USUAL_NAMES) {
  // An element outside the flat tree, such as a <source> in a <video>, has no computed values.
  const style = { display: computed.display || "none" };
  if (style.display === "none") return style;
  for (const name of names) {
    const value = computed[name];
    if (value !== USUAL[name]) style[PYTHON_NAMES[name]] = value.replaceAll(ORIGIN, "").slice(0, 300).toWellFormed();
  }
  if (style.overflow) {
    delete style.overflow;
    Object.assign(style, { overflow_x: computed.overflowX, overflow_y: computed.overflowY, text_overflow: computed.textOverflow });
  }
  if (style.position === "absolute" || style.position === "fixed") style.clip = computed.clip;
  if (style.background_color || style.background_image) style.background_clip = computed.backgroundClip;
  return style;
}

function letteringOf(computed) {
  return [computed.webkitTextSecurity === "none" ? computed.textTransform : "masked", computed.textShadow, computed.webkitTextStrokeWidth !== "0px"];
}

function fontOf(element, computed, inSvg = false, lettering = letteringOf(computed)) {
  return [inSvg ? "unknown" : computed.webkitTextFillColor, parseFloat(computed.fontSize) * (getBuiltIns(element).currentCSSZoom ?? 1), +computed.fontWeight, ...lettering];
}

// The port that an element clips to and the extent of its content, with how each axis overflows.
function scrollingOf(element, box, overflowX, overflowY, rightToLeft, reversed = false) {
  element = getBuiltIns(element);
  const scaleX = (box[2] - box[0]) / element.offsetWidth || 1, scaleY = (box[3] - box[1]) / element.offsetHeight || 1;
  const left = box[0] + element.clientLeft * scaleX, top = box[1] + element.clientTop * scaleY;
  const right = element.offsetWidth ? left + element.clientWidth * scaleX : box[2];
  const bottom = element.offsetHeight ? top + element.clientHeight * scaleY : box[3];
  return extent([left, top, right, bottom], element, scaleX, scaleY, rightToLeft, reversed).concat(overflowX, overflowY);
}

function extent(port, element, scaleX, scaleY, rightToLeft, reversed) {
  const width = element.scrollWidth * scaleX, height = element.scrollHeight * scaleY;
  const left = (rightToLeft ? port[2] - width : port[0]) - element.scrollLeft * scaleX;
  const top = (reversed ? port[3] - height : port[1]) - element.scrollTop * scaleY;
  return [...port, left, top, left + width, top + height].map(round);
}

// A document scrolls as its root or else its body says.
function viewportScrolling(inner, [x, y]) {
  const root = inner.documentElement, scroller = inner.scrollingElement ?? root, body = inner.body ?? root;
  const style = getComputedStyle(getComputedStyle(root).overflow === "visible" ? body : root);
  const locked = inner === document ? ownPlace?.isScrollingDisabled : frameOwners.get(inner)?.scrolling === "no";
  const overflow = (value) => (locked || value === "hidden" || value === "clip" ? "hidden" : "auto");
  const rightToLeft = getComputedStyle(body).direction === "rtl";
  const port = [x, y, x + scroller.clientWidth, y + scroller.clientHeight];
  // A phone widens its layout to the content, whatever the overflow says.
  const pans = inner === document && innerWidth > scroller.clientWidth + 1;
  return extent(port, scroller, 1, 1, rightToLeft, false).concat(pans ? "auto" : overflow(style.overflowX), overflow(style.overflowY));
}

// Styles give a pseudo-element's size but not its place, which is known only if it is positioned.
function pseudoBox(element, box, pseudo, origin, side) {
  const [width, height] = [pseudo.width, pseudo.height].map(parseFloat);
  if (pseudo.position !== "absolute" && pseudo.position !== "fixed") {
    const sized = pseudo.display !== "block" && width < box[2] - box[0];
    return !sized ? box : side === "::before" ? [box[0], box[1], box[0] + width, box[3]] : [box[2] - width, box[1], box[2], box[3]];
  }
  const positioned = (each) => { const s = getComputedStyle(each); return s.position !== "static" || s.transform !== "none"; };
  const holder = pseudo.position === "absolute" && [...lineage(element)].find((each) => each.localName === "html" || positioned(each));
  const base = holder ? edges(getBuiltIns(holder).getBoundingClientRect(), origin) : origin;
  const sum = (...names) => names.reduce((total, name) => total + (parseFloat(pseudo[name]) || 0), 0);
  const padded = pseudo.boxSizing !== "border-box";
  const w = sum("width", ...(padded ? ["paddingLeft", "paddingRight", "borderLeftWidth", "borderRightWidth"] : []));
  const h = sum("height", ...(padded ? ["paddingTop", "paddingBottom", "borderTopWidth", "borderBottomWidth"] : []));
  const m = new DOMMatrix(pseudo.transform === "none" ? undefined : pseudo.transform);
  const x = base[0] + sum("left", "marginLeft") + w / 2 + m.e, y = base[1] + sum("top", "marginTop") + h / 2 + m.f;
  const halfX = (Math.abs(m.a) * w + Math.abs(m.c) * h) / 2, halfY = (Math.abs(m.b) * w + Math.abs(m.d) * h) / 2;
  return [x - halfX, y - halfY, x + halfX, y + halfY].map(round);
}

// What an element paints along its edges that is thick enough to lie behind text or to cover it.
function rimsOf(box, computed, shadows, mayHaveBorder) {
  const THICK = 6, grown = (by, x = 0, y = 0) => [box[0] + x - by, box[1] + y - by, box[2] + x + by, box[3] + y + by];
  const between = (outer, inner) =>
    [[outer[0], outer[1], outer[2], inner[1]], [outer[0], inner[3], outer[2], outer[3]], [outer[0], inner[1], inner[0], inner[3]], [inner[2], inner[1], outer[2], inner[3]]]
      .filter((strip) => strip[2] - strip[0] >= THICK && strip[3] - strip[1] >= THICK);
  const rims = [];
  for (const [, alpha = 1, x, y, spread] of shadows?.matchAll(/\((?:[^,/)]+, ){2}[^,)]+(?:, ([\d.]+))?\) (\S+)px (\S+)px \S+px ([^\s,]+)px(?! inset)/g) ?? []) {
    if (alpha >= 0.3) rims.push(...between(grown(+spread, +x, +y), box));
  }
  if (!mayHaveBorder) return rims;
  const [top, right = top, bottom = top, left = right] = computed.borderWidth.split(" ").map(parseFloat);
  if (Math.max(top, right, bottom, left) >= THICK) rims.push(...between(box, [box[0] + left, box[1] + top, box[2] - right, box[3] - bottom]));
  if (computed.borderImageSource !== "none") rims.push(box);
  if (computed.outlineStyle !== "none") rims.push(...between(grown(parseFloat(computed.outlineOffset) + parseFloat(computed.outlineWidth)), grown(parseFloat(computed.outlineOffset))));
  return rims;
}

// A list item's number or words, if a style sheet may have restyled them. Bullets say nothing.
function markerText(element, computed) {
  const marker = getComputedStyle(element, "::marker"), type = computed.listStyleType;
  if (marker.content !== "normal") return [generatedText(marker), marker];
  if (computed.listStyleImage !== "none") return ["", marker];
  return [type[0] === '"' ? generatedText({ content: type }) : /^(none|disc|circle|square|disclosure.*)$/.test(type) ? "" : "\ufffd", marker];
}

function generatedText({ content }) {
  const parts = content.replace(/url\("(?:[^"\\]|\\.)*"\)/g, "").match(/"(?:[^"\\]|\\.)*"|counters?\((?:"(?:[^"\\]|\\.)*"|[^)])*\)|\//g) ?? [];
  const painted = parts.includes("/") ? parts.slice(0, parts.indexOf("/")) : parts;
  const unescape = (text) => text.replace(/\\([0-9a-f]{1,6}) ?|\\(.)/gi, (_, hex, plain) => plain ?? String.fromCodePoint(parseInt(hex, 16)));
  // U+FFFD stands for a counter until `resolveCounters` replaces the text.
  return painted.map((part) => (part[0] === '"' ? unescape(part.slice(1, -1)) : "\ufffd")).join("");
}

function fieldText(element, tag) {
  if (tag === "select") return [element.size > 1 || element.multiple ? element.innerText : element.selectedOptions[0]?.label, "value"];
  if (TEXTLESS_INPUTS.has(element.type)) return [];
  if (element.type === "submit" && !element.hasAttribute("value")) return ["Submit", "value"];
  if (element.type === "reset" && !element.hasAttribute("value")) return ["Reset", "value"];
  if (!element.value) return [element.placeholder, "::placeholder"];
  if (element.type === "password") return ["••••••••", "value"];
  // What does not fit in the field is replaced by the mark for lost text that sight/reading.py uses.
  const shown = tag === "input" && element.scrollWidth > element.clientWidth + 1 ? element.clientWidth / element.scrollWidth : 1;
  return [shown < 1 ? element.value.slice(0, element.value.length * shown) + "\ue001" : element.value, "value"];
}

function childrenOf(element, tag) {
  if (tag === "slot" && element.assignedNodes?.().length) return element.assignedNodes();
  // The shapes of an icon say nothing that its box does not.
  if (tag === "svg" && !element.querySelector("text, a, foreignObject, [tabindex], [role]")) return [];
  const children = [];
  for (let child = getBuiltIns(getBuiltIns(element).shadowRoot ?? element).firstChild; child; child = getBuiltIns(child).nextSibling) children.push(child);
  return children;
}

// `reserved` leaves room for the elements and runs of foreign frames; `after` is where a foreign frame's own begin.
function snapshot({ reserved = {}, after = [0, 0] } = {}) {
  requireClosedShadowRoots();
  const previous = [nodes, indexes, runs, generating];
  nodes = Array(after[0]), indexes = new Map(), runs = Array(after[1]), generating = new Set();
  scrollableBoxes = [];
  const grafts = {};
  const rows = [], runRows = [], range = new Range(), skipped = [], scopes = [], pickers = [], drawnPieces = [], decimalMarkers = new Map();
  const [styles, internStyle] = interner(), [fonts, internFont] = interner(), [attributes, internAttributes] = interner();
  const animated = new Map(); // element → whether it is still moving
  for (const { effect, playState } of documents().flatMap((inner) => inner.getAnimations())) animated.set(effect?.target, animated.get(effect?.target) || playState === "running");
  const entering = (inner) => {
    const declared = declaredIn(inner);
    scopes.push([inner, declared]);
    return { origin: pageOrigin(inner), declared };
  };
  const fontIndex = (font) => internFont(font.join("|"), () => font);
  const addRun = (index, font, kind, text, lines, source) => {
    runRows.push([index, font, nodes.length, kind, text.toWellFormed(), lines]);
    runs.push({ source, kind, element: nodes[index], font: fonts[font] });
  };

  // `above` is what the parent hands down: its document's `origin` and `declared`, and what it inherits.
  function visit(element, parent, above, rendered) {
    const builtIns = getBuiltIns(element), { localName } = builtIns, index = nodes.length;
    const isMisplaced = HTML_ONLY_TAGS.has(localName) && parent >= 0 && (!builtIns.namespaceURI?.endsWith("xhtml") || (localName === "html" && element.parentElement));
    const tag = isMisplaced ? "unknown" : localName;
    if (UNRENDERED.has(tag) || index > MOST_ELEMENTS) return;
    nodes.push(element);
    indexes.set(element, index);
    const own = {}, extra = {}, { origin } = above, shadow = builtIns.shadowRoot;
    let ownKey = "", styleKey = "", declared = !shadow && UNSTYLED_TAGS.has(tag) && !animated.has(element) && above.declared;
    for (const name of builtIns.getAttributeNames()) {
      if (STYLING_ATTRIBUTES.has(name)) declared = null;
      if (!NOT_KEPT.has(name)) ownKey += `${name}=${(own[name] = builtIns.getAttribute(name)?.slice(0, 300).toWellFormed() ?? "")}\0`;
    }
    if (tag.includes("-")) for (const [name, value] of getDefaultAriaAttributes(element)) ownKey += `${name}=${(own[name] ??= value.slice(0, 300).toWellFormed())}\0`;
    const computed = rendered && getComputedStyle(element);
    const names = declared && !above.invisible ? declared.names.filter((name) => declared[name].has(element)) : USUAL_NAMES;
    const style = rendered ? boxStyle(computed, names) : { display: "none" };
    for (const name in style) styleKey += name + style[name];
    rendered = style.display !== "none";
    const box = rendered ? edges(builtIns.getBoundingClientRect(), origin) : [0, 0, 0, 0];
    const row = [parent, tag, internStyle(styleKey, () => style), internAttributes(ownKey, () => own), ...box];
    rows.push(row);

    const isBaseSelect = tag === "select" && rendered && computed.appearance === "base-select" && element.size <= 1 && !element.multiple;
    const selectButton = isBaseSelect && element.querySelector(":scope > button:first-child");

    const generated = (side) => {
      if (declared && !declared.content.has(element)) return;
      const pseudo = getComputedStyle(element, side), content = pseudo.content;
      if (content === "none" || content === "normal") return;
      generating.add(element);
      if (pseudo.display === "none" || pseudo.visibility !== "visible" || +pseudo.opacity < 0.05) return;
      // The marks of a quotation depend on its language and depth, so they are resolved like a counter.
      const isQuoteMark = tag === "q" && /^(open|close)-quote$/.test(content) && !/^none|""/.test(pseudo.quotes);
      const place = pseudoBox(element, box, pseudo, origin, side), text = isQuoteMark ? "\ufffd" : generatedText(pseudo);
      const filled = pseudo.backgroundColor !== CLEAR || pseudo.backgroundImage !== "none" || pseudo.backdropFilter !== "none";
      const positioned = pseudo.position === "absolute" || pseudo.position === "fixed";
      if (filled || (positioned && (parseFloat(pseudo.borderTopWidth) || parseFloat(pseudo.borderBottomWidth) || content.includes("url(")))) (extra.decor ??= []).push([...place, pseudo.position]);
      const font = fontOf(element, pseudo);
      if (pseudo.opacity !== "1" || pseudo.transform !== "none" || pseudo.clipPath !== "none") font[0] = "unknown";
      if (text.trim()) addRun(index, fontIndex(font), side, text, [place], element);
    };
    if (rendered) {
      if (style.content_visibility === "auto") skipped.push(element);
      if (tag === "html") extra.scrolling = viewportScrolling(element.ownerDocument, origin);
      else if (clipsContent(element, style)) {
        const contained = /paint|strict|content/.test(style.contain ?? ""), axis = (value = "visible") => (value === "visible" && contained ? "clip" : value);
        const flow = computed.display.includes("flex") ? computed.flexDirection : "";
        extra.scrolling = scrollingOf(element, box, axis(style.overflow_x), axis(style.overflow_y), (computed.direction === "rtl") !== (flow === "row-reverse"), flow === "column-reverse");
        const margin = style.overflow_x === "clip" && style.overflow_y === "clip" && parseFloat(computed.overflowClipMargin.split(" ").pop());
        for (const edge of margin ? [0, 1, 2, 3] : []) extra.scrolling[edge] += edge < 2 ? -margin : margin;
      }
      if (style.display === "inline" && style.background_color) {
        const lines = builtIns.getClientRects();
        if (lines.length > 1) extra.lines = Array.from(lines, (line) => edges(line, origin));
      }
      const mayHaveBorder = !declared || declared.rim.has(element);
      if (mayHaveBorder || style.box_shadow) for (const rim of rimsOf(box, computed, style.box_shadow, mayHaveBorder)) (extra.decor ??= []).push([...rim.map(round), "rim"]);
      if (style.display === "list-item" && (!above.declared || above.declared.marker === EVERY || !/^(none|disc)$/.test(computed.listStyleType))) {
        const [template, marker] = markerText(element, computed), font = fontOf(element, marker), list = builtIns.parentNode;
        const isNumbered = template === "\ufffd" && marker.content === "normal";
        if (isNumbered && !decimalMarkers.has(list)) decimalMarkers.set(list, computeDecimalMarkers(list));
        const text = (isNumbered && decimalMarkers.get(list)?.get(element)) || template;
        if (text.trim() && (marker.content !== "normal" || marker.color !== computed.color)) addRun(index, fontIndex(font), "::marker", text, [[box[0], box[1], box[0] + 2, box[1] + font[1]]], element);
        else if (text.trim()) drawnPieces.push({ of: null, kind: "list-marker", text, source: element, element, font, getRects: () => [new DOMRect(box[0] - origin[0], box[1] - origin[1], 2, font[1])] });
      }
      if (tag === "canvas") drawnPieces.push(...getCanvasPieces(element, extra));
      // A select's picker is a pseudo-element, whose background lies behind the options.
      if (above.inPicker) Object.assign(extra, { in_picker: true, decor: [...(extra.decor ?? []), [...box, "rim"]] });
      if (tag === "option" && own.label) addRun(index, fontIndex(fontOf(element, computed)), "value", own.label, [box], element);
      if (animated.get(element)) extra.animated = true;
      if ((tag === "dialog" || "popover" in own) && builtIns.matches(":modal, :popover-open")) {
        extra.top_layer = true;
        const backdrop = getComputedStyle(element, "::backdrop");
        if (backdrop.backgroundColor !== CLEAR || backdrop.backdropFilter !== "none") (extra.decor ??= []).push([-1e5, -1e5, 1e5, 1e7, "fixed"]);
      }
      if (tag === "input" || tag === "textarea" || tag === "select") {
        const [text, kind] = fieldText(element, tag), shown = kind === "::placeholder" ? getComputedStyle(element, kind) : computed;
        const font = fontOf(element, shown);
        if (shown !== computed && shown.opacity !== "1") font[0] = "unknown";
        const picks = WITH_PICKER.test(element.type), shows = !selectButton && text?.trim() && !(picks && kind === "::placeholder");
        if (picks) pickers.push([element, shows ? runs.length : null]);
        if (shows) addRun(index, fontIndex(font), kind, text, [box], element);
      } else generated("::before");
    }

    let font;
    if (shadow) scopes.push([shadow]);
    const lettering = rendered && (declared && !declared.lettering.has(element) ? above.lettering : letteringOf(computed));
    // A shadow tree has style sheets of its own, and an SVG has attributes that act as styles.
    const below = { origin, lettering, declared: !shadow && tag !== "svg" && tag !== "details" && above.declared, invisible: style.visibility };
    const opened = rendered && style.content_visibility !== "hidden";
    const summary = tag === "details" && !element.open && element.querySelector(":scope > summary");
    const inner = FRAMES.has(tag) && (frameDocuments.get(element) ?? element.contentDocument);
    const room = reserved[foreignFrames.get(element)];
    if (inner?.documentElement) {
      adoptFrame(element, inner);
      visit(inner.documentElement, index, entering(inner), opened);
    } else if (room) {
      grafts[foreignFrames.get(element)] = [index, nodes.length, runs.length];
      for (let count = room[0]; count > 0; count--) nodes.push(element), rows.push(null);
      for (let count = room[1]; count > 0; count--) runs.push(null), runRows.push(null);
      if (room[0]) extra.foreign = true;
    } else if (tag === "iframe" && !inner) extra.unread = true;
    for (const child of inner || room || tag === "textarea" ? [] : childrenOf(element, tag)) {
      const inPicker = isBaseSelect && child !== selectButton && child.checkVisibility?.();
      const shown = opened && (summary === false || child === summary) && (tag !== "select" || inPicker || child === selectButton);
      if (getBuiltIns(child).nodeType === 1) visit(child, index, inPicker ? { ...below, inPicker } : below, shown);
      else if (child.nodeType === 3 && shown && /\S/.test(child.data)) {
        range.selectNodeContents(child);
        const rects = range.getClientRects(), lines = [];
        for (let line = 0; line < rects.length; line++) lines.push(edges(rects[line], origin));
        font ??= fontIndex(fontOf(element, computed, !declared && builtIns.namespaceURI?.endsWith("svg") === true && tag !== "foreignObject", lettering));
        if (lines.length) addRun(index, font, "text", child.data, lines, child);
      }
    }
    if (opened && tag !== "input" && tag !== "textarea" && tag !== "select") generated("::after");
    if (extra.scrolling && tag !== "pre" && getScrollAxes(extra.scrolling).length) scrollableBoxes.push([element, extra.scrolling]);
    if (Object.keys(extra).length) row.push(extra);
  }

  if (document.URL.startsWith("chrome-error:")) return { failed: true };
  visit(document.documentElement, -1, entering(document), true);
  if (nodes.length > MOST_ELEMENTS) return { too_large: MOST_ELEMENTS };
  // Content that the browser skips while it is off screen is there for whoever scrolls to it.
  for (const element of skipped) getBuiltIns(element).style.setProperty("content-visibility", "visible", "important");
  if (skipped.length) return snapshot({ reserved, after });
  if (!resolveCounters(runRows, runs.slice(after[1]), drawnPieces)) {
    [nodes, indexes, runs, generating] = previous;
    requireDevToolsData("counter_texts");
  }
  const blocks = restyledBlocks({ rows, runRows, styles, firstNode: after[0] }, namesFirstLines(scopes));
  const pieces = [...piecesOfText(blocks), ...piecesOfFields(pickers), ...drawnPieces].flatMap((piece) => {
    const { of, start, end, source, element, kind, text, font, pseudo = null } = piece, origin = pageOrigin(getBuiltIns(element).ownerDocument);
    const lines = (kind === "text" ? rectsOf(source, start, end) : (piece.getRects?.() ?? [element.getBoundingClientRect()])).map((rect) => edges(rect, origin));
    if (!lines.length) return [];
    runs.push(piece);
    const offset = kind === "text" ? [...source.data.slice(0, start)].length : 0;
    return [[indexes.get(element), fontIndex(font), indexes.get(element), kind, text.toWellFormed(), lines, of, offset, pseudo, ...(piece.canvasPaint ? [piece.canvasPaint] : [])]];
  });
  const schemes = getComputedStyle(document.documentElement).colorScheme.replace("normal", document.querySelector('meta[name="color-scheme"]')?.content ?? "");
  const dark = schemes.includes("dark") && (!schemes.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches);
  return {
    url: location.pathname + location.search + location.hash, title: document.title.slice(0, 300).toWellFormed(),
    viewport: [scrollX, scrollY, scrollX + innerWidth, scrollY + innerHeight], scheme: dark ? "dark" : "light",
    reacts_to_scroll: reactsToScroll(), styles, fonts, attributes, nodes: rows, runs: runRows,
    ...(mayRenderOnScroll() ? { may_render_on_scroll: true } : {}),
    ...(pieces.length ? { pieces } : {}),
    ...(Object.keys(grafts).length ? { grafts } : {}),
  };
}

// Whether a script could add rows to something that scrolls. virtual_lists.js finds out whether one does.
function mayRenderOnScroll() {
  return scrollableBoxes.some(([element]) => (element === document.documentElement ? reactsToScroll() : documents().some((inner) => inner.scripts.length)));
}

// The axes, 0 for x and 1 for y, along which a person can scroll a box with this `scrolling` row.
function getScrollAxes(scrolling) {
  const overflows = (axis) => scrolling[axis + 6] - scrolling[axis + 4] > scrolling[axis + 2] - scrolling[axis] + 2;
  return [0, 1].filter((axis) => /auto|scroll/.test(scrolling[axis + 8]) && overflows(axis));
}

function clipsContent(element, style) {
  if (!style.overflow_x && !/paint|strict|content/.test(style.contain ?? "")) return false;
  const passedToViewport = element.localName === "body" && getComputedStyle(element.parentNode).overflow === "visible";
  const field = element.localName === "input" || element.localName === "select" || element.localName === "textarea";
  return !passedToViewport && !field && !/^(inline|contents|table-(row|header|footer).*)$/.test(style.display);
}
