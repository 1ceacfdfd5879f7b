// uses: time
// Scrolls through a page that reacts to scrolling, as a reader would, and comes back.
async function sweep() {
  const { listens, watched } = askClock(document, "scrolling") ?? { listens: false, watched: [] };
  const home = scrollY, end = document.documentElement.scrollHeight - innerHeight, screen = innerHeight;
  const stops = new Set(watched.filter((top) => top > screen / 2).map((top) => Math.floor((home + top) / (screen / 2))));
  if (end <= home || !(listens || stops.size)) return false;
  const visit = async (top) => {
    scrollTo({ top, behavior: "instant" });
    await nextFrame();
    return (await time({ ms: 100 })).changed;
  };
  let changed = false;
  for (const stop of [...stops].sort((a, b) => a - b)) changed = (await visit(((stop - 0.5) * screen) / 2)) || changed;
  if (listens) changed = (await visit(end)) || changed;
  return (await visit(home)) || changed;
}
