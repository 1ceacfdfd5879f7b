// uses: internals
// Runs beside axe-core, in a world of its own in each frame.
// A frame that may not run scripts fires no timer, and axe-core waits for one between rules.
window.setTimeout = ((real) => (callback, ms) => (ms ? real(callback, ms) : void Promise.resolve().then(callback)))(setTimeout.bind(window));

// axe-core looks up each custom element's ElementInternals in this global.
globalThis._elementInternals = {
  get(element) {
    const internals = readInternals(element);
    return internals && { ...internals.aria, labels: getLabels(element) };
  },
};

var axeTop = null;

// The first result of the page stays here, as it may be large.
async function axePart({ context, options }) {
  const frames = axe.utils.getFrameContexts(context ?? document, options);
  const part = await axe.runPartial(context ?? document, options);
  if (!context) axeTop = part;
  return { frames, part: context ? part : null };
}

async function axeFinish({ parts, options, passesOf }) {
  const report = await axe.finishRun([axeTop, ...parts], options);
  const remarks = ["violations", "incomplete", "passes"].flatMap((outcome) =>
    report[outcome].filter(({ id }) => outcome !== "passes" || passesOf.includes(id)).flatMap(({ id, help, nodes }) =>
      nodes.map(({ target, any, all, none }) => {
        const checks = [...all, ...none, ...any];
        const keys = checks.flatMap(({ id, data }) => [id, data?.messageKey ?? []].flat());
        const related = checks.flatMap((check) => check.relatedNodes ?? []).map((each) => each.target);
        return [id, outcome, target, help, checks.map(({ message }) => (message ?? "").slice(0, 300).toWellFormed()), keys, related];
      })));
  const passed = new Map(report.passes.flatMap(({ nodes }) => nodes.map(({ target }) => [JSON.stringify(target), target])));
  return { version: axe.version, remarks, passed: [...passed.values()] };
}
