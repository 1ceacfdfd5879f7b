function variables() {
  const found = new Map(), names = new Set();
  const note = (name, value) => value.length < 1000 && found.set(`${name}:${value}`, [name, value.trim().replaceAll(ORIGIN, "")]);
  for (const element of [document.documentElement, document.body ?? document.documentElement])
    for (const [name, value] of getBuiltIns(element).computedStyleMap()) if (name.startsWith("--")) names.add(name), note(name, String(value));

  for (const rule of allRules(document)) {
    const changed = rule.selectorText ? [...rule.style].filter((name) => names.has(name)) : [];
    const scope = changed.length && document.querySelector(rule.selectorText);
    if (scope) for (const name of changed) note(name, getComputedStyle(scope).getPropertyValue(name));
  }
  return [...found.keys()].sort().map((key) => found.get(key));
}
