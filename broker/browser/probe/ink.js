// uses: style_injection scroll list_markers
// Brings lines into view a screenful at a time, and repaints them without their text or as solid colour.
var inkLines = [], inkShown = [], inkUndo = [];
var DATE_PARTS = ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "ampm"];
var inkRules = `
  [data-broker-ink], [data-broker-ink] *, [data-broker-ink]::before, [data-broker-ink]::after { transition: none !important; }
  :where([data-broker-ink] > *), :where([data-broker-ink])::before, :where([data-broker-ink])::after { -webkit-text-fill-color: currentcolor; }
  [data-broker-ink~=text], [data-broker-ink~=value], [data-broker-ink~=before]::before, [data-broker-ink~=after]::after,
  [data-broker-ink~=placeholder]::placeholder { -webkit-text-fill-color: transparent !important; -webkit-text-stroke-color: transparent !important; }
  [data-broker-ink~=marker]::marker { color: transparent !important; transition: none !important; }
  [data-broker-ink~=solid-marker]::marker { text-shadow: 1px 0 var(--broker-fill), -1px 0 var(--broker-fill), 0 1px var(--broker-fill), 0 -1px var(--broker-fill), 0 0 var(--broker-fill) !important; }
  [data-broker-ink~=svg] { fill: transparent !important; stroke: transparent !important; }
  [data-broker-ink~=whole], [data-broker-ink~=canvas] { opacity: 0 !important; }
  [data-broker-ink~=unfilled] { background: none !important; }
  [data-broker-ink~=filled] { background-clip: border-box !important; }
  [data-broker-ink~=solid-value] { box-shadow: inset 0 0 0 999px currentcolor !important; }
  [data-broker-ink~=solid-before]::before, [data-broker-ink~=solid-after]::after { box-shadow: inset 0 0 0 999px currentcolor !important; }
  [data-broker-ink~=solid-placeholder]::placeholder { background: currentcolor !important; }
  [data-broker-ink]::file-selector-button { transition: none !important; }
  :where([data-broker-ink])::file-selector-button, :where([data-broker-ink])::-webkit-datetime-edit-text { -webkit-text-fill-color: currentcolor; }
  [data-broker-ink~=file-selector-button]::file-selector-button, [data-broker-ink~=first-letter]::first-letter,
  [data-broker-ink~=first-line]::first-line { -webkit-text-fill-color: transparent !important; -webkit-text-stroke-color: transparent !important; }
  [data-broker-ink~=unfilled-first-letter]::first-letter, [data-broker-ink~=unfilled-first-line]::first-line { background: none !important; }
  [data-broker-ink~=filled-first-letter]::first-letter, [data-broker-ink~=filled-first-line]::first-line { background-clip: border-box !important; }
  [data-broker-ink~=solid-file-selector-button]::file-selector-button { box-shadow: inset 0 0 0 999px currentcolor !important; }
  ${DATE_PARTS.map((part) => `[data-broker-ink~=solid-value]::-webkit-datetime-edit-${part}-field`)} { background: currentcolor !important; }
  [data-broker-ink~=solid-svg] { stroke: var(--broker-fill) !important; stroke-width: 0.15em !important; stroke-opacity: var(--broker-opacity) !important; }`;

function inkBegin({ runs: chosen, nodes: whole }) {
  const subjects = [...chosen.map((index) => ({ ...runs[index], fill: runs[index].font[0], size: runs[index].font[1] })), ...whole.map((index) => ({ element: nodes[index], kind: "whole", size: 16 }))];
  const boxesOf = ({ source, element, kind, start, end, getRects }) => {
    const origin = originOf(getBuiltIns(element).ownerDocument), box = edges(getBuiltIns(element).getBoundingClientRect(), origin);
    if (getRects) return getRects().map((rect) => edges(rect, origin));
    if (kind === "::marker") return [getMarkerBox(element, box)];
    if (kind === "::before" || kind === "::after") return [pseudoBox(element, box, getComputedStyle(element, kind), origin, kind)];
    return kind === "text" ? rectsOf(source, start, end).map((line) => edges(line, origin)) : [box];
  };
  inkLines = subjects.flatMap((subject, owner) => {
    // A select's picker is in the top layer, where only the viewport clips it.
    subject.isInPicker = getBuiltIns(subject.element).matches("select:open :is(option, optgroup), select:open :is(option, optgroup) *");
    const clippers = clippersOf(subject.element, subject.kind !== "whole").slice(subject.isInPicker ? -1 : 0);
    subject.boxes = () => (subject.cached ??= boxesOf(subject));
    return subject.boxes().map((_, line) => ({ subject, owner, line, clippers, box: () => subject.boxes()[line] ?? [0, 0, 0, 0] }));
  });
  return subjects.map((subject) => subject.boxes().length);
}

// Whether a fixed or sticky bar, which scrolling could get the line out from under, is on top of it.
function underBar({ subject, box }) {
  const [left, top, right, bottom] = box();
  if (ownPlace?.barRects.map((rect) => overlap(rect, box())).some((rect) => rect[2] > rect[0] && rect[3] > rect[1])) return true;
  return [top + 1, bottom - 1].some((y) => {
    const above = [...lineage(stackAt((left + right) / 2, y)[0])].filter((each) => !holds(each, subject.element));
    const bar = above.find((each) => /fixed|sticky/.test(getComputedStyle(each).position));
    return bar !== undefined && bar.offsetHeight < innerHeight * 0.9;
  });
}

// Drops the line's cached boxes, and follows its nodes if scrolling replaced them.
function refreshInkLine(line) {
  const { subject } = line;
  Object.assign(subject, { cached: null, element: getCurrentNode(subject.element), source: getCurrentNode(subject.source) });
  if (!line.clippers[0].scroller.isConnected && getBuiltIns(subject.element).isConnected) line.clippers = clippersOf(subject.element, subject.kind !== "whole");
}

// The next lines that are in view together and clear of each other: [owner, line, font size, box, window].
async function inkNext() {
  const forget = () => inkLines.forEach(refreshInkLine);
  const inView = ({ box, clippers }) => { const [at, room] = [box(), windowOf(clippers)]; return at[1] >= room[1] - 1 && at[3] <= room[3] + 1 && at[0] < room[2] && at[2] > room[0] && at[0] >= room[0] - 1; };
  const [first] = inkLines;
  inkRestore();
  if (!first) return await restoreScroll(), null;
  const boxNow = () => (refreshInkLine(first), first.box());
  const faded = (line) => reactive && !getBuiltIns(line.subject.element).checkVisibility({ opacityProperty: true, visibilityProperty: true });
  const reactive = reactsToScroll();
  if (first.subject.isInPicker) first.subject.element.scrollIntoView({ block: "nearest", container: "nearest", behavior: "instant" });
  const isOutsidePicker = ({ subject, box }) => subject.isInPicker && [box()[1] + 1, box()[3] - 1].some((y) => !stackAt(box()[0] + 1, y).includes(subject.element));
  for (const place of [reactive ? 0.3 : 0.05, 0.5, 0.9, 0]) {
    if (boxNow() && inView(first) && !underBar(first) && !faded(first)) break;
    await scrollToBox(first.clippers, boxNow, place, true);
  }
  forget();
  inkShown = [first];
  const crosses = (line) => inkShown.some((other) => {
    const [left, top, right, bottom] = overlap(line.box(), other.box()), nested = other.subject.kind === "whole" || line.subject.kind === "whole";
    return other.subject !== line.subject && right - left > 2 && bottom - top > (nested ? 0 : Math.min(line.subject.size, other.subject.size) * 0.3);
  });
  for (const line of inkLines.slice(1)) {
    const near = line.box()[1] < topViewport()[3] && line.box()[3] > 0;
    if (near && inView(line) && !faded(line) && !crosses(line) && !underBar(line) && !isOutsidePicker(line)) inkShown.push(line);
  }
  const taken = new Set(inkShown);
  inkLines = inkLines.filter((line) => !taken.has(line));
  return { scale: ownPlace?.scale ?? visualViewport.scale, lines: inkShown.map(({ owner, line, subject, box, clippers }) => [owner, line, subject.size, box(), windowOf(clippers)]) };
}

// With `dye`, text nodes are painted solid in that colour and not in their own.
function inkPaint({ solid, dye }) {
  inkRestore();
  const marks = new Map(), highlights = new Map(), registries = new Set();
  const mark = (element, word) => marks.set(element, `${marks.get(element) ?? ""} ${word}`);
  for (const { source, element, kind, fill, start = 0, end = source?.length, over = [] } of new Set(inkShown.map((line) => line.subject))) {
    const word = fill === "unknown" && kind === "text" ? "svg" : kind.replace("::", "");
    const fillsGlyphs = kind === "whole" ? [] : [...lineage(element)].filter((each) => getComputedStyle(each).backgroundClip.includes("text"));
    // A marker takes no background, so shadows thicken its glyphs. Translucent shadows would add up to a darker colour.
    if (solid && word === "marker" && /rgba|\//.test(fill)) continue;
    if (solid && (word === "svg" || word === "marker")) {
      const { fill: paint, fillOpacity } = word === "svg" ? getComputedStyle(element) : { fill, fillOpacity: 1 }, written = element.hasAttribute("style") ? element.style.cssText : null;
      element.style.cssText += `; --broker-fill: ${paint}; --broker-opacity: ${fillOpacity}`;
      inkUndo.push(() => (written === null ? element.removeAttribute("style") : (element.style.cssText = written)));
    }
    mark(element, solid ? `${word} solid-${word}` : word);
    for (const each of fillsGlyphs) mark(each, solid ? "filled" : "unfilled");
    for (const { block, pseudo } of over.filter((span) => span.block)) {
      mark(block, pseudo.slice(2));
      if (getComputedStyle(block, pseudo).backgroundClip.includes("text")) mark(block, `${solid ? "filled" : "unfilled"}-${pseudo.slice(2)}`);
    }
    if (!solid || word !== "text") continue;
    const registry = highlightsOf(getBuiltIns(element).ownerDocument);
    if (!registry) {
      // Without highlights, text takes the way of a field's, which knows only the element's own colour.
      if (!over.length) mark(element, "solid-value");
      continue;
    }
    registries.add(registry);
    const computed = getComputedStyle(element), hollow = computed.webkitTextStrokeWidth !== "0px" && fill === CLEAR;
    // In a highlight, `currentcolor` is the colour of the text beneath it, whichever pseudo-element gave that.
    // Chromium loses it for a first line that an outer block styles.
    const isOwn = ({ block }) => !block || block === lineage(element).find((each) => getComputedStyle(each).display !== "inline");
    const restyled = over.length > 0 && over.every(isOwn) && fill !== CLEAR && computed.webkitTextFillColor === computed.color;
    const colour = dye ?? (restyled ? "currentcolor" : hollow ? computed.webkitTextStrokeColor : fill);
    if (!highlights.has(colour)) highlights.set(colour, Object.assign(new Highlight(), { priority: TOP_PRIORITY }));
    highlights.get(colour).add(new StaticRange({ startContainer: source, startOffset: start, endContainer: source, endOffset: end }));
  }
  let css = inkRules;
  for (const [name] of solid ? [] : documents().flatMap(pageHighlights)) css += `[data-broker-ink~=text]::highlight(${CSS.escape(name)}) { color: transparent !important; }`;
  [...highlights].forEach(([colour, highlight], number) => {
    css += `::highlight(broker-${number}) { background-color: ${colour}; ${colour === "currentcolor" ? "" : "color: transparent;"} text-shadow: none; }`;
    for (const registry of registries) {
      registry.set(`broker-${number}`, highlight);
      inkUndo.push(() => registry.delete(`broker-${number}`));
    }
  });
  const sheetRemovers = [...new Set([...marks.keys()].map(getBuiltIns).filter((each) => each.isConnected).map((each) => each.getRootNode()))].map((root) => injectStyleSheet(root, css));
  for (const [element, words] of marks) getBuiltIns(element).setAttribute("data-broker-ink", words);
  inkUndo.push(() => {
    // In two moves, so that going back starts no transition.
    for (const element of marks.keys()) getBuiltIns(element).setAttribute("data-broker-ink", "");
    for (const element of marks.keys()) getComputedStyle(element).color;
    for (const element of marks.keys()) getBuiltIns(element).removeAttribute("data-broker-ink");
    sheetRemovers.forEach((removeSheet) => removeSheet());
    askClocks("report");
  });
}

function inkRestore() {
  inkUndo.splice(0).reverse().forEach((undo) => undo());
}
