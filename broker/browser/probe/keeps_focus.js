// uses: time
async function keeps_focus({ nodes: chosen }) {
  const kept = [];
  for (const element of chosen.map((index) => nodes[index])) {
    element.focus({ preventScroll: true });
    await time({ ms: 1000 });
    kept.push(element.getRootNode().activeElement === element);
  }
  return kept;
}
