// Runs in the page's own world and in workers. It makes the APIs that read the system clock read `Date.now` and
// `performance.now` instead, which are the page clock.
(() => {
  /** @type {any} */
  const scope = self;
  const PageDate = Date;

  /** @type {WeakMap<Event, number>} */
  const timeStamps = new WeakMap();
  const readPageTime = performance.now.bind(performance);
  // The page clock is stopped while an event is dispatched, so the first read gives the time of the event.
  Object.defineProperty(Event.prototype, "timeStamp", {
    get() {
      if (!timeStamps.has(this)) timeStamps.set(this, readPageTime());
      return timeStamps.get(this);
    },
  });
  Object.defineProperty(Performance.prototype, "timeOrigin", { get: () => Math.round(PageDate.now() - readPageTime()) });

  const { mark, measure } = Performance.prototype;
  Performance.prototype.mark = function (name, options) {
    return mark.call(this, name, { detail: options?.detail, startTime: options?.startTime ?? readPageTime() });
  };
  Performance.prototype.measure = function (name, start, end) {
    /** @type {PerformanceMeasureOptions} */
    const options = typeof start === "object" && start ? { ...start } : { start: start ?? undefined };
    const hasEnd = end !== undefined || options.end !== undefined || options.duration !== undefined;
    return hasEnd ? measure.call(this, name, start, end) : measure.call(this, name, { ...options, end: readPageTime() });
  };

  scope.File = File.prototype.constructor = new Proxy(File, {
    construct(constructor, args, newTarget) {
      const options = { type: args[2]?.type, endings: args[2]?.endings, lastModified: args[2]?.lastModified ?? PageDate.now() };
      return Reflect.construct(constructor, args.length < 2 ? args : [args[0], args[1], options], newTarget);
    },
  });

  // The document's timeline is stopped, and its times are translated to page time. Animation libraries synchronize
  // animations by assigning `performance.now()` to `startTime`.
  if (scope.DocumentTimeline) {
    const timelineTime = Object.getOwnPropertyDescriptor(AnimationTimeline.prototype, "currentTime");
    const startTime = Object.getOwnPropertyDescriptor(Animation.prototype, "startTime");
    /**
     * @param {AnimationTimeline | null} timeline
     * @param {any} time
     * @param {1 | -1} direction 1 translates to page time, and -1 from it.
     */
    const translateTime = (timeline, time, direction) =>
      timeline === document.timeline && typeof time === "number"
        ? time + direction * (Math.floor(readPageTime()) - timelineTime?.get?.call(timeline))
        : time;
    Object.defineProperty(AnimationTimeline.prototype, "currentTime", {
      get() {
        return translateTime(this, timelineTime?.get?.call(this), 1);
      },
    });
    Object.defineProperty(Animation.prototype, "startTime", {
      get() {
        return translateTime(this.timeline, startTime?.get?.call(this), 1);
      },
      set(time) {
        startTime?.set?.call(this, translateTime(this.timeline, time, -1));
      },
    });
  }

  const formatPrototype = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formatPrototype;
  const getFormat = Object.getOwnPropertyDescriptor(formatPrototype, "format")?.get;
  formatPrototype.formatToParts = function (date = PageDate.now()) {
    return formatToParts.call(this, date);
  };
  Object.defineProperty(formatPrototype, "format", {
    get() {
      const format = getFormat?.call(this);
      return (date = PageDate.now()) => format(date);
    },
  });

  if (scope.Temporal) {
    const { Now, Instant } = scope.Temporal;
    const { timeZoneId } = Now;
    Now.instant = () => Instant.fromEpochMilliseconds(PageDate.now());
    Now.zonedDateTimeISO = (timeZone = timeZoneId()) => Now.instant().toZonedDateTimeISO(timeZone);
    for (const kind of ["DateTime", "Date", "Time"]) {
      Now[`plain${kind}ISO`] = (/** @type {any} */ timeZone) => Now.zonedDateTimeISO(timeZone)[`toPlain${kind}`]();
    }
  }

  if (scope.Scheduler) {
    const { postTask } = scope.Scheduler.prototype;
    const setPageTimeout = setTimeout;
    scope.Scheduler.prototype.postTask = function (/** @type {Function} */ callback, /** @type {any} */ options) {
      if (!options?.delay) return postTask.call(this, callback, options);
      return new Promise((resolve, reject) => {
        options.signal?.addEventListener("abort", () => reject(options.signal.reason));
        setPageTimeout(() => options.signal?.aborted || resolve(postTask.call(this, callback, { ...options, delay: 0 })), options.delay);
      });
    };
  }
})();
