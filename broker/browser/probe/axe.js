// Finds the element that axe-core names. A target has a step for each frame, and a step a selector for each shadow root.
// Gives the last element that it can reach, and the steps that remain.
function axeElement(target) {
  let element = null;
  for (const [position, step] of target.entries()) {
    let root = element ? frameDocuments.get(element) : document;
    for (const selector of [step].flat()) {
      const inner = root?.querySelector(selector);
      if (!inner) return [element ?? document.documentElement, target.slice(position)];
      element = inner;
      root = inner.shadowRoot;
    }
  }
  return [element, []];
}

// The node index and the attributes of each target.
async function locateAxeTargets({ targets }) {
  const matches = targets.map(axeElement);
  const attributes = (element) => Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value.slice(0, 300).toWellFormed()]));
  const rows = matches.map(([element]) => [indexOf(element) ?? 0, attributes(element)]);
  for (const [id, positions] of Map.groupBy(matches.keys(), (position) => matches[position][1].length && foreignFrames.get(matches[position][0]))) {
    const innerRows = id && (await callFrame(id, "axe", "locateAxeTargets", { targets: positions.map((position) => matches[position][1]) }));
    if (innerRows) positions.forEach((position, offset) => (rows[position] = innerRows[offset]));
  }
  return rows;
}

async function axePlaces({ version, remarks, passed }) {
  const targets = [...passed, ...remarks.flatMap(([, , target, , , , related]) => [target, ...related])];
  const rowByTarget = new Map((await locateAxeTargets({ targets })).map((row, position) => [targets[position], row]));
  const place = (target) => rowByTarget.get(target)[0];
  return {
    version,
    remarks: remarks.map(([id, outcome, target, help, messages, keys, related]) =>
      [id, outcome, place(target), help, messages, keys, related.map(place), rowByTarget.get(target)[1]]),
    passed: [...new Set(passed.map(place))].sort((a, b) => a - b),
  };
}
