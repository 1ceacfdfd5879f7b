// Text that a pseudo-element paints in a way of its own. Styles do not give its colours, so it is cut into pieces
// which pixels judge. A piece is like a run, with `of` (the run that it is cut from), `start`, `end` and `pseudo`.
var FIRST_LETTER = /^[\s\p{P}]*\P{M}\p{M}*\p{P}*/u;
var WITH_PICKER = /^(date|datetime-local|file|month|time|week)$/;
var HOLDS_LINES = /^(block|inline-block|flow-root|list-item|table-cell|table-caption)$/;
var firstLineScans = new WeakMap();

function piecesOfText({ lines, letters }) {
  const spans = new Map(); // run → what restyles which of its characters, from the bottom up
  const note = (index, span) => spans.get(index)?.push(span) ?? spans.set(index, [span]);
  const byText = new Map();
  function* runsIn(outer) {
    if (!byText.size) runs.forEach((run, index) => run?.kind === "text" && run.font[0] !== "unknown" && byText.set(run.source, index));
    if (byText.has(outer)) yield byText.get(outer);
    else if (outer.nodeType !== 3) for (const child of childrenOf(outer, outer.localName)) yield* runsIn(child);
  }
  for (const [pseudo, blocks, cover] of [["::first-line", lines, firstLine], ["::first-letter", letters, firstLetter]]) {
    for (const block of blocks) {
      const inFlow = runsIn(block).filter((index) => flowsIn(block, runs[index].element));
      for (const [index, end] of cover(inFlow)) note(index, { start: 0, end, pseudo, block });
    }
  }
  for (const [pseudo, range] of highlightedRanges()) {
    for (const index of runsIn(range.commonAncestorContainer)) {
      const text = runs[index].source;
      if (!range.intersectsNode(text)) continue;
      note(index, { start: text === range.startContainer ? range.startOffset : 0, end: text === range.endContainer ? range.endOffset : text.length, pseudo });
    }
  }
  return [...spans].flatMap(([index, over]) => cutUp(index, over));
}

function cutUp(index, spans) {
  const { source, element, font } = runs[index];
  const cuts = [...new Set([0, source.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return cuts.slice(1).flatMap((end, place) => {
    const start = cuts[place], text = source.data.slice(start, end);
    const over = spans.filter((span) => span.start <= start && end <= span.end);
    const piece = { of: index, start, end, text, kind: "text", source, element, font: [...font], over, pseudo: over.at(-1)?.pseudo };
    for (const { block = element, pseudo } of over) {
      // The text takes from the pseudo-element what it would have inherited from the block.
      const usual = fontOf(block, getComputedStyle(block)), given = fontOf(block, getComputedStyle(block, pseudo));
      given.forEach((value, slot) => font[slot] === usual[slot] && value !== usual[slot] && (piece.font[slot] = value));
    }
    return text.trim() ? [piece] : [];
  });
}

// The blocks whose first line, and those whose first letter, is painted differently. `named` says whether a style
// sheet has a rule for either. Where that is not known, only blocks whose first letter has a box are asked about it.
function restyledBlocks({ rows, runRows, styles, firstNode }, named) {
  if (named === false) return { lines: [], letters: [] };
  const rowOf = (index) => rows[index - firstNode], texts = runRows.filter((row) => row?.[3] === "text");
  const blocksAround = (chosen) => {
    const met = new Set();
    for (let [index] of chosen) for (; index >= 0 && !met.has(index); index = rowOf(index)[0]) met.add(index);
    return [...met].filter((index) => HOLDS_LINES.test(styles[rowOf(index)[2]].display)).sort((a, b) => a - b);
  };
  const restyled = (pseudo, blocks) => blocks.map((index) => nodes[index]).filter((block) => paintsDifferently(block, pseudo));
  const blocks = blocksAround(texts);

  // A first letter has a box of its own, beside that of the rest.
  const setApart = ([, , , , text, [first, second]]) => (second ? second[1] < first[3] - 2 : text.match(FIRST_LETTER)[0].length >= text.trimEnd().length);
  return { lines: restyled("::first-line", blocks), letters: restyled("::first-letter", named ? blocks : blocksAround(texts.filter(setApart))) };
}

// Whether a style sheet names a first line or letter; null if a sheet cannot be read.
// `scopes` are the documents and shadow roots, each with its `declared` if it has that.
function namesFirstLines(scopes) {
  const combine = (answers) => answers.includes(true) || (answers.includes(null) ? null : false);
  const scanRules = (holder) => {
    const rules = rulesOf(holder);
    return rules && combine(Array.from(rules, (rule) => rule.selectorText?.includes("::first-l") || ((rule.styleSheet || rule.cssRules?.length > 0) && scanRules(rule))));
  };
  const scanSheet = (sheet) => {
    const css = sheet.ownerNode?.localName === "style" ? sheet.ownerNode.textContent : "";
    if (css.includes("{") && !css.includes("@import")) return /:first-l/i.test(css);
    if (!sheet.href) return scanRules(sheet);
    // A linked sheet can have thousands of rules, so it is scanned again only when their count changes.
    const ruleCount = rulesOf(sheet)?.length;
    if (!firstLineScans.has(sheet) || firstLineScans.get(sheet).ruleCount !== ruleCount) firstLineScans.set(sheet, { ruleCount, result: scanRules(sheet) });
    return firstLineScans.get(sheet).result;
  };
  return combine(scopes.flatMap(([root, declared]) => (declared ? declared.firstLine === EVERY : sheetsOf(root).map(scanSheet))));
}

function paintsDifferently(block, pseudo) {
  const given = getComputedStyle(block, pseudo), usual = getComputedStyle(block);
  const inherited = ["webkitTextFillColor", "fontSize", "fontWeight"], own = ["backgroundColor", "backgroundImage", "opacity"];
  return inherited.some((name) => given[name] !== usual[name]) || own.some((name) => given[name] !== USUAL[name]);
}

function flowsIn(block, element) {
  const above = [...lineage(element)];
  return above.slice(0, above.indexOf(block)).every((each) => {
    const { display, float, position } = getComputedStyle(each);
    return /^(inline|block|contents|list-item|flow-root|ruby)$/.test(display) && float === "none" && position !== "absolute" && position !== "fixed";
  });
}

function rectsOf(text, start = 0, end = text.length) {
  const range = new Range();
  range.setStart(text, start);
  range.setEnd(text, end);
  return [...range.getClientRects()];
}

// Each of these gives the runs that the pseudo-element reaches, with where it ends in them.
function firstLetter(inFlow) {
  return inFlow.take(1).map((index) => [index, runs[index].source.data.match(FIRST_LETTER)[0].length]);
}

function* firstLine(inFlow) {
  let line;
  for (const index of inFlow) {
    const { source, element } = runs[index], vertical = getComputedStyle(element).writingMode !== "horizontal-tb";
    // A drop cap stands beside several lines, so the line is that of what follows it.
    let end = line ? 0 : source.data.match(FIRST_LETTER)[0].length;
    for (; end < source.length; end++) {
      const [rect] = rectsOf(source, end, end + 1);
      if (!rect?.width) continue;
      line ??= rect;
      const [x, y] = [rect.left + rect.width / 2, rect.top + rect.height / 2];
      if (vertical ? x < line.left || x > line.right : y > line.bottom) break;
    }
    if (end) yield [index, end];
    if (end < source.length) return;
  }
}

function highlightsOf(inner) {
  try {
    return inner.defaultView.CSS.highlights;
  } catch {
    return null; // A sandboxed frame keeps them to itself.
  }
}

function pageHighlights(inner) {
  return [...(highlightsOf(inner) ?? [])].filter(([name]) => !name.startsWith("broker-"));
}

function* highlightedRanges() {
  for (const [name, highlight] of documents().flatMap(pageHighlights).sort((a, b) => a[1].priority - b[1].priority)) {
    for (const { startContainer, startOffset, endContainer, endOffset } of highlight) {
      const range = new Range();
      try {
        range.setStart(startContainer, startOffset);
        range.setEnd(endContainer, endOffset);
      } catch {
        continue; // A static range whose text has changed paints nothing.
      }
      yield [`::highlight(${CSS.escape(name)})`, range];
    }
  }
}

// What the browser writes in file, date and time fields. `value` is the field's own run, if it has one.
function piecesOfFields(fields) {
  const restyles = new Map();
  return fields.flatMap(([element, value]) => {
    const piece = { of: value, start: 0, kind: "value", source: element, element, font: fontOf(element, getComputedStyle(element)) };
    if (element.type === "file") {
      const pseudo = "::file-selector-button", font = fontOf(element, getComputedStyle(element, pseudo));
      return [{ ...piece, text: "Choose File", kind: pseudo, pseudo, font }, { ...piece, text: element.files[0]?.name ?? "No file chosen", pseudo: "" }];
    }
    const root = element.getRootNode();
    if (!restyles.has(root)) restyles.set(root, restylesDates(root));
    if (!restyles.get(root) && value !== null) return [];
    const text = value === null ? `empty ${element.type} field` : fieldText(element, "input")[0];
    return [{ ...piece, text, pseudo: restyles.get(root) ? "::-webkit-datetime-edit" : undefined }];
  });
}

// The styles of a date's inner parts cannot be read, so the rules that might set them are looked for.
function restylesDates(root) {
  const paints = (rule) => rule.selectorText?.includes("datetime-edit") && /color|background|opacity|font|visibility/.test(rule.cssText);
  return sheetsOf(root).some((sheet) => !rulesOf(sheet) || rulesWithin(sheet).some(paints));
}
