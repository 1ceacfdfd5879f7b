// Runs in the page's own world before its scripts, and makes page time something that the broker hands out.
// Chromium's virtual time cannot stop at the next change, and it halts for a request that never answers.
(() => {
  // In a frame whose sandbox forbids scripts, each call of a listener would log a console error.
  if (matchMedia("(scripting: none)").matches) return;
  const { CustomEvent, Date: RealDate, JSON: { stringify }, Math: { max, min } } = window;
  const listen = EventTarget.prototype.addEventListener;
  const FRAME_MS = 16, SAMPLE_MS = 100;
  const timers = new Map(), roots = [document], watchedForScroll = new Set();
  const realNow = RealDate.now, epoch = realNow() + getInheritedSkew();
  const { getElementsByTagName } = Document.prototype, getElements = (tag) => getElementsByTagName.call(document, tag);
  let now = 0, drift = 0, lastId = 0, depth = 0, busyFrames = 0;
  let changed = true, reshaped = false, needsFrames = false, listensToScroll = false;
  let frameTime = 0, refreshElement = null, listensToStart = false, listensToIteration = false;

  // Page time is ahead of real time. A new document starts as far ahead, or its date would run backwards.
  function getInheritedSkew() {
    try {
      if (parent !== window) return max(0, parent.Date.now() - RealDate.now()) || 0;
      const key = "broker-clock-skew", skew = +sessionStorage.getItem(key);
      sessionStorage.removeItem(key);
      listen.call(window, "pagehide", () => {
        try {
          sessionStorage.setItem(key, epoch + read() - realNow());
        } catch {} // The storage is full.
      });
      return max(0, skew) || 0;
    } catch {
      return 0; // The parent has another origin, or the document has no storage.
    }
  }
  const wrap = (owner, name, before) => {
    owner[name] = new Proxy(owner[name], { apply: (real, self, args) => before(real, self, args) });
  };

  // Each reading moves the clock a little, so that a loop which waits for it ends.
  const read = () => now + (drift += 0.002);
  const schedule = (callback, delay, every, args, kind = "timer") => {
    const wait = max(+delay || 0, every || depth > 5 ? 4 : 0);
    timers.set(++lastId, { callback, args, due: now + wait, every: every && wait, depth: depth + 1, kind });
    return lastId;
  };
  // `| 0` is the browser's conversion, by which a delay that overflows 32 bits fires at once.
  wrap(window, "setTimeout", (real, self, [callback, delay, ...args]) => schedule(callback, delay | 0, false, args));
  wrap(window, "setInterval", (real, self, [callback, delay, ...args]) => schedule(callback, delay | 0, true, args));
  wrap(window, "requestAnimationFrame", (real, self, [callback]) => {
    if (typeof callback !== "function") return real(callback);
    // A loop that only draws or restyles slows to ten frames a second after four seconds.
    if (getElements("canvas").length) busyFrames++;
    const frame = busyFrames > 250 ? SAMPLE_MS : FRAME_MS;
    return schedule(() => callback(frameTime), frame - (now % frame), false, [], "frame");
  });
  wrap(window, "requestIdleCallback", (real, self, [callback]) => {
    const deadline = { __proto__: IdleDeadline.prototype, didTimeout: false, timeRemaining: () => max(0, 10 - (read() % 10)) };
    return schedule(callback, 50, false, [deadline], "idle");
  });
  for (const [name, kind] of Object.entries({ clearTimeout: "timer", clearInterval: "timer", cancelAnimationFrame: "frame", cancelIdleCallback: "idle" })) {
    wrap(window, name, (real, self, [id]) => void (timers.get(+id)?.kind === kind && timers.delete(+id)));
  }
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    schedule(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), delay, false, []);
    return controller.signal;
  };
  wrap(Performance.prototype, "now", read);
  wrap(RealDate, "now", () => Math.floor(epoch + read()));
  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (target, args, made) => Reflect.construct(target, args.length ? args : [RealDate.now()], made),
    apply: () => String(new RealDate(RealDate.now())),
  });
  const scheduleRefresh = () => {
    const element = Array.prototype.findLast.call(getElements("meta"), (meta) => meta.httpEquiv.toLowerCase() === "refresh");
    if (!element || element === refreshElement) return;
    refreshElement = element;
    const [, seconds, url] = element.content.match(/^\s*([\d.]+)\s*[;,]\s*(?:url\s*=)?\s*['"]?([^'"]+)/i) ?? [];
    if (+seconds > 0) schedule(() => location.replace(url), seconds * 1000, false, []);
  };

  // For a picture of the whole page the browser shrinks the window to a point and back. The page must not react.
  const isShrunk = () => innerWidth <= 4 && innerHeight <= 4;
  const hearChangesOnly = (target, type, valueOf, known) => {
    const filter = (event) => {
      if (event.isTrusted && (isShrunk() || valueOf(event) === known)) event.stopImmediatePropagation();
      else if (event.isTrusted) known = valueOf(event);
    };
    listen.call(target, type, filter, true);
    return (value) => (known = value);
  };
  const setWidth = hearChangesOnly(window, "resize", () => innerWidth, null);
  listen.call(window, "load", () => setWidth(innerWidth));
  window.matchMedia = new Proxy(matchMedia, {
    apply(real, self, args) {
      const list = real.apply(self, args);
      hearChangesOnly(list, "change", (event) => event.matches, list.matches);
      return list;
    },
  });
  window.ResizeObserver = ResizeObserver.prototype.constructor = new Proxy(ResizeObserver, {
    construct: (real, [callback], made) =>
      Reflect.construct(real, [(entries, observer) => isShrunk() || callback.call(observer, entries, observer)], made),
  });

  const note = (records) => {
    changed ||= records.length > 0;
    if (records.some((record) => record.attributeName !== "style")) (reshaped = true), (busyFrames = 0);
    else if (records.length) busyFrames++;
  };
  const mutations = new MutationObserver(note);
  const everything = { subtree: true, childList: true, characterData: true, attributes: true };
  // A pop-up or frame keeps its window when a same-origin document replaces the initial blank one, and this script
  // does not run again. So listeners are on the window.
  listen.call(window, "readystatechange", () => mutations.observe((roots[0] = document), everything), true);
  if (document.readyState === "complete") mutations.observe(document, everything);

  // A closed shadow root shows its text to a person all the same. It is open only to the isolated world.
  const closedRoots = new WeakSet();
  const wrapGetter = (owner, name, before) => {
    const descriptor = Object.getOwnPropertyDescriptor(owner, name);
    wrap(descriptor, "get", before);
    Object.defineProperty(owner, name, descriptor);
  };
  wrapGetter(Element.prototype, "shadowRoot", (real, host) => (closedRoots.has(real.call(host)) ? null : real.call(host)));
  wrapGetter(ShadowRoot.prototype, "mode", (real, root) => (closedRoots.has(root) ? "closed" : real.call(root)));
  wrap(Element.prototype, "attachShadow", (real, host, [options]) => {
    let root;
    try {
      root = real.call(host, { ...options, mode: "open" });
    } catch {
      root = real.call(host, options); // A declarative shadow root is reused only in its own mode.
    }
    if (options.mode === "closed") closedRoots.add(root);
    roots.push(root);
    mutations.observe(root, everything);
    return root;
  });
  wrap(IntersectionObserver.prototype, "observe", (real, observer, [element]) => {
    needsFrames = true;
    watchedForScroll.add(element);
    return real.call(observer, element);
  });
  wrap(ResizeObserver.prototype, "observe", (real, observer, args) => ((needsFrames = true), real.apply(observer, args)));
  wrap(EventTarget.prototype, "addEventListener", (real, target, args) => {
    listensToScroll ||= args[0] === "scroll";
    listensToStart ||= args[0] === "animationstart" || args[0] === "transitionstart";
    listensToIteration ||= args[0] === "animationiteration";
    return real.apply(target, args);
  });

  // The document's timeline stands still, so animations move only here.
  const running = () =>
    roots
      .flatMap((root) => root.getAnimations())
      .filter((each) => each.playState === "running" && each.playbackRate && typeof each.currentTime === "number");
  const remaining = (animation) => {
    const { endTime } = animation.effect.getComputedTiming();
    return (animation.playbackRate > 0 ? endTime - animation.currentTime : animation.currentTime) / Math.abs(animation.playbackRate);
  };
  // The page time until a start or iteration event that the page listens for. It takes a rendered frame to dispatch one.
  const getEventDelay = ({ effect, currentTime, playbackRate }) => {
    const { delay, duration } = effect.getComputedTiming();
    if (playbackRate < 0) return Infinity;
    if (currentTime < delay) return listensToStart || effect.target?.onanimationstart ? (delay - currentTime) / playbackRate : Infinity;
    const isHeard = (listensToIteration || effect.target?.onanimationiteration) && duration >= SAMPLE_MS;
    return isHeard ? (duration - ((currentTime - delay) % duration)) / playbackRate : Infinity;
  };
  // SMIL stands still too. These are the outermost `svg` elements with a finite animation that has not ended.
  const listAnimatedSvgs = () => {
    const svgs = [];
    for (const element of ["animate", "set", "animateTransform", "animateMotion"].flatMap((tag) => [...getElements(tag)])) {
      let svg = element.ownerSVGElement;
      while (svg?.ownerSVGElement) svg = svg.ownerSVGElement;
      if (!svg || svgs.includes(svg) || svg.animationsPaused() || element.getAttribute("repeatCount") === "indefinite") continue;
      try {
        const end = element.getStartTime() + (element.hasAttribute("dur") ? element.getSimpleDuration() : 0) * (+element.getAttribute("repeatCount") || 1);
        if (svg.getCurrentTime() <= end) svgs.push(svg);
      } catch {} // The animation has no current interval.
    }
    return svgs;
  };
  let animationEnded = false;
  const pass = (ms) => {
    now += ms;
    frameTime = now + drift;
    for (const svg of ms > 0 ? listAnimatedSvgs() : []) {
      svg.setCurrentTime(svg.getCurrentTime() + ms / 1000);
      changed = true;
      animationEnded ||= !listAnimatedSvgs().includes(svg);
    }
    for (const animation of ms > 0 ? running() : []) {
      animationEnded ||= getEventDelay(animation) <= ms + 0.01;
      if (remaining(animation) <= ms + 0.01) {
        animation.finish();
        changed = reshaped = animationEnded = true;
      } else {
        animation.currentTime += ms * animation.playbackRate;
        changed ||= remaining(animation) < Infinity || animation.effect.target?.textContent.trim() !== "";
      }
    }
  };
  const fireOne = () => {
    let first;
    for (const entry of timers) if (entry[1].due <= now + 0.01 && (!first || entry[1].due < first[1].due)) first = entry;
    if (!first) return false;
    const [id, timer] = first;
    if (timer.every) timer.due = now + timer.every;
    else timers.delete(id);
    depth = timer.depth;
    try {
      typeof timer.callback === "function" ? timer.callback.apply(window, timer.args) : (0, eval)(timer.callback);
    } catch (error) {
      reportError(error);
    }
    queueMicrotask(() => (depth = 0));
    return true;
  };
  const report = (sampling) => {
    note(mutations.takeRecords());
    if (changed) scheduleRefresh();
    // `next` is when anything is due. `stop` is when to look again, which is not after each frame of an animation.
    let next = Infinity, stop = Infinity;
    for (const timer of timers.values()) {
      if (timer.due === Infinity) continue;
      next = min(next, max(0, timer.due - now));
      stop = min(stop, timer.kind === "frame" ? SAMPLE_MS : max(0, timer.due - now));
    }
    for (const animation of running()) {
      const sampled = sampling && (remaining(animation) < Infinity || animation.effect.target?.textContent.trim());
      stop = min(stop, remaining(animation), getEventDelay(animation), sampled ? SAMPLE_MS : Infinity);
    }
    if (listAnimatedSvgs().length) stop = min(stop, SAMPLE_MS);
    const wantsFrame = (needsFrames && changed) || (animationEnded && document.scripts.length > 0);
    const state = { next: min(next, stop), stop, changed, reshaped, wantsFrame };
    changed = reshaped = animationEnded = false;
    return state;
  };
  const scrolling = () => ({
    listens: listensToScroll || Boolean(window.onscroll || document.onscroll),
    watched: [...watchedForScroll].filter((each) => each.isConnected).map((each) => each.getBoundingClientRect().top),
  });
  // While the page's earlier timers are suspended, whatever happens is the effect of the control under test.
  const suspendTimers = () => {
    for (const timer of timers.values()) if (timer.due < Infinity) Object.assign(timer, { suspendedDelay: timer.due - now, due: Infinity });
  };
  const resumeTimers = (maxDelay) => {
    const resumed = [...timers.values()].filter((timer) => timer.due === Infinity && (timer.every || timer.suspendedDelay) <= maxDelay);
    for (const timer of resumed) timer.due = now + timer.suspendedDelay;
    return resumed.length > 0;
  };
  const commands = { suspendTimers, resumeTimers, pass, fireOne, report, scrolling };
  const answer = (event) => {
    const [name, argument] = JSON.parse(event.detail);
    // The replacer bypasses a `toJSON` that the page has added to a built-in prototype.
    const detail = stringify(commands[name](argument) ?? null, function (key) { return this[key]; });
    document.dispatchEvent(new CustomEvent("broker-answer", { detail }));
  };
  listen.call(window, "broker-ask", answer, true);
  // Writing a document afresh drops its listeners.
  wrap(Document.prototype, "close", (real, self) => (real.call(self), listen.call(window, "broker-ask", answer, true)));
})();
