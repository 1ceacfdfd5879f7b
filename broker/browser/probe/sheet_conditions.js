function sheet_conditions() {
  const state = /(?<!\\):(hover|active|focus(-visible|-within)?)\b/g, queries = new Map(), states = [];
  let unread = 0;
  const noteQuery = (text, rules, holds) => queries.set(text, [text, (queries.get(text)?.[1] ?? 0) + rules.length, holds]);
  const noteMedia = (media, rules) => media.mediaText && noteQuery(`@media ${media.mediaText}`, rules, matchMedia(media.mediaText).matches);
  const noteState = (rule, selector, root) => {
    const resting = selector.replace(/::[\w-]+/g, "").replace(new RegExp(`:not\\(${state.source}\\)`, "g"), "").replace(state, ":where(*)");
    const count = selector.match(state) && rule.style.length && CSS.supports(`selector(:is(${resting}))`) && root.querySelectorAll(`:is(${resting})`).length;
    if (count) states.push([selector.slice(0, 300).toWellFormed(), [...rule.style], count]);
  };
  const walk = (rules, root, outer) => {
    for (const rule of rules) {
      if (rule.styleSheet) open(rule.styleSheet, root);
      else if (rule.media) noteMedia(rule.media, rule.cssRules);
      else if (rule.containerQuery) noteQuery(`@container ${rule.conditionText}`, rule.cssRules, null);
      const selector = rule.selectorText && (outer ? rule.selectorText.replaceAll("&", () => `:is(${outer})`) : rule.selectorText);
      if (selector) noteState(rule, selector, root);
      if (rule.cssRules) walk(rule.cssRules, root, selector ?? outer);
    }
  };
  const open = (sheet, root) => {
    const rules = rulesOf(sheet);
    if (!rules) return unread++;
    noteMedia(sheet.media, rules);
    walk(rules, root);
  };
  for (const root of roots()) for (const sheet of sheetsOf(root)) open(sheet, root);
  return [[...queries.values()], states, unread];
}
