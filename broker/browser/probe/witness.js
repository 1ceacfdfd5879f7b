// A scenario author's own expressions about the page, which check the broker's verdicts and are never evidence.
function witness({ script, expressions }) {
  return expressions.map((expression) => {
    try {
      return new Function(`${script}\nreturn (${expression});`)() ?? null;
    } catch {
      return false;
    }
  });
}
