// Runs in the page's own world and in workers.
/**
 * Put `prelude` before the code of each worker that is started from a blob. Such a worker loads no script over the
 * network, so nothing else can delay it until DevTools has run the prelude.
 * @param {string} prelude
 */
function prependToBlobWorkers(prelude) {
  /** @type {any} */
  const scope = self;
  const { createObjectURL, revokeObjectURL } = URL;
  if (!createObjectURL) return;
  /** @type {Map<string, Blob>} */
  const blobs = new Map();
  /** @type {Map<string, string>} A shared worker is identified by its URL, so each blob gets one replacement. */
  const replacements = new Map();
  URL.createObjectURL = new Proxy(createObjectURL, {
    apply(create, receiver, args) {
      const url = Reflect.apply(create, receiver, args);
      if (args[0] instanceof Blob) blobs.set(url, args[0]);
      return url;
    },
  });
  URL.revokeObjectURL = new Proxy(revokeObjectURL, {
    apply: (revoke, receiver, args) => (blobs.delete(args[0]), Reflect.apply(revoke, receiver, args)),
  });
  for (const className of ["Worker", "SharedWorker"].filter((name) => scope[name])) {
    scope[className] = scope[className].prototype.constructor = new Proxy(scope[className], {
      construct(constructor, args, newTarget) {
        // Under Trusted Types the URL is an object, which a string may not replace.
        const blob = typeof args[0] === "string" && blobs.get(args[0]);
        if (!blob) return Reflect.construct(constructor, args, newTarget);
        if (!replacements.has(args[0])) {
          replacements.set(args[0], createObjectURL(new Blob([prelude, blob], { type: blob.type })));
        }
        return Reflect.construct(constructor, [replacements.get(args[0]), ...args.slice(1)], newTarget);
      },
    });
  }
}
