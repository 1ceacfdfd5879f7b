// uses: tick
// Drives the clock that clock.js keeps in each document.
function askClock(inner, name, argument = null) {
  let answer = null;
  const hear = (event) => (answer = JSON.parse(event.detail));
  inner.addEventListener("broker-answer", hear, { once: true });
  inner.dispatchEvent(new CustomEvent("broker-ask", { detail: JSON.stringify([name, argument]) }));
  inner.removeEventListener("broker-answer", hear);
  return answer;
}

function askClocks(name, argument) {
  return documents().map((inner) => askClock(inner, name, argument)).filter((answer) => answer !== null);
}

// Fires what is due and lets the page finish reacting, while no page time passes.
async function calm(sampling) {
  const total = { changed: false, reshaped: false, next: null, stop: null };
  for (let turn = 0, quiet = 0; quiet < 2 && turn < 200; turn++) {
    let fired = 0;
    for (const inner of documents()) for (; fired < 1000 && askClock(inner, "fireOne"); fired++) await nextTask();
    await nextTask();
    const reports = askClocks("report", sampling), any = (key) => reports.some((report) => report[key]);
    if (any("wantsFrame") && turn < 6) await nextFrame();
    total.changed ||= any("changed");
    total.reshaped ||= any("reshaped");
    for (const key of ["next", "stop"]) {
      const times = reports.map((report) => report[key]).filter((ms) => ms !== null);
      total[key] = times.length ? Math.min(...times) : null;
    }
    quiet = fired || any("changed") ? 0 : quiet + 1;
  }
  return total;
}

// Lets up to `ms` of page time pass. While `watching`, it stops early when the page changes shape.
async function time({ ms, watching = false, exact = false }) {
  let state = await calm(watching), elapsed = 0, changed = state.changed;
  while (elapsed < ms && state.next !== null && !(watching && state.reshaped)) {
    const stride = Math.min(Math.max(state.next, 0.5), ms - elapsed);
    askClocks("pass", stride);
    elapsed += stride;
    state = await calm(watching);
    changed ||= state.changed;
  }
  const loading = documents().filter((inner) => inner.fonts.status === "loading");
  return completeTick({ elapsed, changed, next: state.next, stop: state.stop, fonts: loading.length > 0 }, ms, exact);
}

function reactsToScroll() {
  const timelines = document.getAnimations().some((each) => each.timeline !== document.timeline);
  return timelines || askClocks("scrolling").some(({ listens, watched }) => listens || watched.length);
}

// Lets a page that animates on scroll do so.
async function afterScroll() {
  if (!reactsToScroll()) return;
  await nextFrame();
  await time({ ms: 1500 });
}
