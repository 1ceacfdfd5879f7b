// Runs in the page's own world, before its scripts. It records the work that proceeds in real time, which the page
// clock must not overtake, and whether the page reads the responses to its cross-origin writes.
(() => {
  // In a frame whose sandbox forbids scripts, each call of a listener would log a console error.
  if (matchMedia("(scripting: none)").matches) return;
  const listen = EventTarget.prototype.addEventListener;
  const { then } = Promise.prototype;
  const { stringify } = JSON;
  const setPageTimeout = setTimeout;
  const MAX_AWAITED_COOKIE_SECONDS = 10;
  /** @type {any} */
  const scope = window;

  /**
   * Replace method `name` of `owner`, if both exist, with one that calls `onCall` after the original.
   * @param {any} owner
   * @param {string} name
   * @param {(result: any, receiver: any, args: any[]) => void} onCall
   */
  function observeCalls(owner, name, onCall) {
    if (typeof owner?.[name] !== "function") return;
    owner[name] = new Proxy(owner[name], {
      apply(method, receiver, args) {
        const result = Reflect.apply(method, receiver, args);
        onCall(result, receiver, args);
        return result;
      },
    });
  }

  /**
   * @param {string} className
   * @param {(instance: any, args: any[]) => void} onInstance
   */
  function observeInstances(className, onInstance) {
    if (!scope[className]) return;
    scope[className] = scope[className].prototype.constructor = new Proxy(scope[className], {
      construct(constructor, args, newTarget) {
        const instance = Reflect.construct(constructor, args, newTarget);
        onInstance(instance, args);
        return instance;
      },
    });
  }

  /**
   * Replace promise-returning method `name` of `owner` with one that keeps an entry in `pending` until it settles.
   * The caller gets a derived promise, so that a rejection which it does not handle is still reported.
   * @param {any} owner
   * @param {string} name
   * @param {Map<object, string>} pending
   * @param {(receiver: any) => string} getLabel
   */
  function trackPromises(owner, name, pending, getLabel) {
    if (typeof owner?.[name] !== "function") return;
    owner[name] = new Proxy(owner[name], {
      apply(method, receiver, args) {
        const promise = Reflect.apply(method, receiver, args);
        pending.set(promise, getLabel(receiver));
        return then.call(
          promise,
          (value) => (pending.delete(promise), value),
          (error) => {
            pending.delete(promise);
            throw error;
          },
        );
      },
    });
  }

  /** @type {Map<WebSocket | EventSource, {url: string, protocols: string, first_message: string}>} */
  const channels = new Map();
  for (const className of ["WebSocket", "EventSource"]) {
    observeInstances(className, (channel, [, protocols]) => {
      const entry = { url: channel.url, protocols: className === "WebSocket" ? String(protocols ?? "") : "", first_message: "" };
      channels.set(channel, entry);
      const recordMessage = (/** @type {any} */ { data }) => (entry.first_message = String(data).slice(0, 100).toWellFormed());
      listen.call(channel, "message", recordMessage, { once: true });
    });
  }

  /** @type {Map<object, string>} */
  const workers = new Map();
  for (const className of ["Worker", "SharedWorker"]) {
    observeInstances(className, (worker, [url]) => workers.set(worker, String(url).slice(0, 200).toWellFormed()));
  }
  observeCalls(scope.Worker?.prototype, "terminate", (_, worker) => workers.delete(worker));
  observeCalls(scope.ServiceWorkerContainer?.prototype, "register", (_, container) => workers.set(container, "service worker"));
  observeInstances("RTCPeerConnection", (connection) => workers.set(connection, "peer connection"));
  observeInstances("WebTransport", (transport) => workers.set(transport, "transport"));
  observeInstances("WebSocketStream", (socket) => workers.set(socket, "socket stream"));

  /** @type {Map<object, string>} */
  const operations = new Map();
  /** @type {[any, string][]} */
  const asynchronousMethods = [
    [scope.SubtleCrypto?.prototype, "decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign unwrapKey verify wrapKey"],
    [scope.CacheStorage?.prototype, "delete has keys match open"],
    [scope.Cache?.prototype, "add addAll delete keys match matchAll put"],
    [scope.CookieStore?.prototype, "delete get getAll set"],
    [scope.StorageManager?.prototype, "estimate getDirectory persist persisted"],
    [scope.FileSystemDirectoryHandle?.prototype, "getDirectoryHandle getFileHandle removeEntry"],
    [scope.FileSystemFileHandle?.prototype, "createWritable getFile"],
    [scope.FileSystemWritableFileStream?.prototype, "seek truncate write"],
    [scope.MediaDevices?.prototype, "enumerateDevices getUserMedia"],
    [scope.MediaCapabilities?.prototype, "decodingInfo encodingInfo"],
    [scope.NavigatorUAData?.prototype, "getHighEntropyValues"],
    [scope.Navigator.prototype, "getBattery"],
    [scope.Notification, "requestPermission"],
    [scope.GPU?.prototype, "requestAdapter"],
    [scope.BaseAudioContext?.prototype, "decodeAudioData"],
    [scope.OfflineAudioContext?.prototype, "startRendering"],
    [scope.Worklet?.prototype, "addModule"],
    [scope.OffscreenCanvas?.prototype, "convertToBlob"],
    [WritableStream.prototype, "close"],
    [Element.prototype, "requestFullscreen"],
    [Document.prototype, "exitFullscreen"],
    [scope.ServiceWorkerContainer?.prototype, "getRegistration getRegistrations"],
    [scope.Clipboard?.prototype, "read readText write writeText"],
    [scope.Permissions?.prototype, "query"],
    [scope.IDBFactory?.prototype, "databases"],
    [scope.WebAssembly, "compile compileStreaming instantiate instantiateStreaming"],
    [Blob.prototype, "arrayBuffer bytes text"],
    [HTMLImageElement.prototype, "decode"],
    [scope, "createImageBitmap"],
  ];
  for (const [owner, names] of asynchronousMethods) {
    for (const name of names.split(" ")) trackPromises(owner, name, operations, () => name);
  }

  /**
   * @param {EventTarget} target
   * @param {string[]} finalEventTypes
   */
  function trackUntilEvent(target, finalEventTypes) {
    operations.set(target, finalEventTypes[0]);
    for (const type of finalEventTypes) listen.call(target, type, () => operations.delete(target), { once: true });
  }
  for (const name of ["open", "deleteDatabase"]) {
    observeCalls(scope.IDBFactory?.prototype, name, (request) => trackUntilEvent(request, ["success", "error"]));
  }
  observeCalls(scope.IDBDatabase?.prototype, "transaction", (transaction) => trackUntilEvent(transaction, ["complete", "abort"]));
  for (const name of ["readAsArrayBuffer", "readAsBinaryString", "readAsDataURL", "readAsText"]) {
    observeCalls(FileReader.prototype, name, (_, reader) => trackUntilEvent(reader, ["loadend"]));
  }

  // Without a user's gesture an audio context stays suspended, and its sources never end.
  /** @param {AudioScheduledSourceNode} source */
  const trackAudioSource = (source) => navigator.userActivation.hasBeenActive && trackUntilEvent(source, ["ended"]);
  observeCalls(scope.AudioScheduledSourceNode?.prototype, "stop", (_, source, [when]) => when && trackAudioSource(source));
  observeCalls(scope.AudioBufferSourceNode?.prototype, "start", (_, source) => source.loop || trackAudioSource(source));

  /**
   * Keep an entry in `operations` from a call of method `name` of `owner` until it calls back, throws or rejects.
   * @param {any} owner
   * @param {string} name
   * @param {number} callbackCount How many callbacks the page must pass to be told of every outcome.
   */
  function trackCallbacks(owner, name, callbackCount = 1) {
    if (typeof owner?.[name] !== "function") return;
    owner[name] = new Proxy(owner[name], {
      apply(method, receiver, args) {
        if (args.filter((argument) => typeof argument === "function").length < callbackCount) return Reflect.apply(method, receiver, args);
        const finish = () => operations.delete(args);
        const wrapCallback = (/** @type {Function} */ callback) => (/** @type {any} */ value) => (finish(), callback(value));
        const result = Reflect.apply(method, receiver, args.map((argument) => (typeof argument === "function" ? wrapCallback(argument) : argument)));
        operations.set(args, name);
        return result?.finally(finish);
      },
    });
  }
  trackCallbacks(HTMLCanvasElement.prototype, "toBlob");
  trackCallbacks(scope.LockManager?.prototype, "request");
  trackCallbacks(scope.Geolocation?.prototype, "getCurrentPosition", 2);

  observeCalls(Atomics, "waitAsync", (result) => {
    if (!result.async) return;
    operations.set(result, "waitAsync");
    then.call(result.value, () => operations.delete(result));
  });

  // A page that still posts messages in the last, quiet turn of a tick is running a long task in slices.
  let hasPosted = false, isMessaging = false;
  observeCalls(MessagePort.prototype, "postMessage", () => (hasPosted = true));
  listen.call(window, "broker-ask", (/** @type {any} */ { detail }) => {
    if (detail.startsWith('["report"')) [isMessaging, hasPosted] = [hasPosted, false];
  }, true);

  // A cookie expires in real time.
  const cookieDescriptor = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
  observeCalls(cookieDescriptor, "set", (_, __, args) => {
    const seconds = Number(/;\s*max-age=(\d+)/i.exec(args[0])?.[1]);
    if (!(seconds > 0 && seconds < MAX_AWAITED_COOKIE_SECONDS)) return;
    operations.set(args, "cookie");
    setPageTimeout(() => operations.delete(args), seconds * 1000 + 500);
  });
  if (cookieDescriptor) Object.defineProperty(Document.prototype, "cookie", cookieDescriptor);

  /** @type {Set<HTMLMediaElement>} */
  const mediaElements = new Set();
  observeCalls(EventTarget.prototype, "addEventListener", (_, target, [type]) => {
    if (target instanceof HTMLMediaElement && /^(ended|timeupdate|error|loaded|canplay)/.test(type)) mediaElements.add(target);
  });
  /** @param {HTMLMediaElement} element */
  const isMediaActive = (element) =>
    (!element.paused && !element.loop && !element.error) || (element.networkState === element.NETWORK_LOADING && element.readyState < 3);

  /** @type {Map<object, string>} The URLs of the responses whose bodies are being read. */
  const bodyReads = new Map();
  for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"]) {
    trackPromises(Response.prototype, name, bodyReads, (response) => response.url);
  }
  /** @type {Set<string>} */
  const streamedUrls = new Set();
  const bodyDescriptor = Object.getOwnPropertyDescriptor(Response.prototype, "body");
  observeCalls(bodyDescriptor, "get", (_, response) => streamedUrls.add(response.url));
  if (bodyDescriptor) Object.defineProperty(Response.prototype, "body", bodyDescriptor);

  /** @type {Record<string, boolean>} By URL: whether the page can read the response. */
  const foreignWrites = {};
  /**
   * @param {string} method
   * @param {string} url
   * @param {boolean} isUsed
   */
  function recordForeignWrite(method, url, isUsed) {
    const target = URL.parse(url, document.baseURI);
    if (!target || /^(GET|HEAD|OPTIONS)$/i.test(method) || target.origin === location.origin) return null;
    const key = target.href.split("#")[0];
    foreignWrites[key] ||= isUsed;
    return key;
  }

  /**
   * Call `onUse` once the value of `promise` can reach a callback or an `await`. `catch` and `finally` only pass it on.
   * @param {Promise<any>} promise
   * @param {() => void} onUse
   * @returns {Promise<any>}
   */
  function detectUse(promise, onUse) {
    let isForwarding = false;
    /** @param {"catch" | "finally"} name */
    const forward = (name) => (/** @type {any} */ callback) => {
      isForwarding = true;
      const derived = Promise.prototype[name].call(promise, callback);
      isForwarding = false;
      return detectUse(derived, onUse);
    };
    // Both `then` and `await` read `constructor`.
    return Object.defineProperties(promise, {
      constructor: { configurable: true, get: () => (isForwarding || onUse(), Promise), set: () => {} },
      catch: { configurable: true, writable: true, value: forward("catch") },
      finally: { configurable: true, writable: true, value: forward("finally") },
    });
  }
  observeCalls(scope, "fetch", (promise, _, [resource, options]) => {
    const request = resource instanceof Request ? resource : { url: String(resource), method: "GET", mode: "cors" };
    const key = recordForeignWrite(options?.method ?? request.method, request.url, false);
    if (key && (options?.mode ?? request.mode) !== "no-cors") detectUse(promise, () => (foreignWrites[key] = true));
  });

  /** @type {WeakMap<XMLHttpRequest, string | null>} */
  const requestKeys = new WeakMap();
  /** @type {WeakSet<object>} */
  const requestsWithListeners = new WeakSet();
  observeCalls(EventTarget.prototype, "addEventListener", (_, target) => target instanceof XMLHttpRequest && requestsWithListeners.add(target));
  observeCalls(XMLHttpRequest.prototype, "open", (_, request, [method, url, isAsync = true]) => {
    requestKeys.set(request, recordForeignWrite(method, String(url), !isAsync));
  });
  observeCalls(XMLHttpRequest.prototype, "send", (_, request) => {
    const key = requestKeys.get(request);
    if (!key) return;
    // A handler may be attached after `send`.
    queueMicrotask(() => {
      const hasHandler = request.onload || request.onloadend || request.onreadystatechange || request.onprogress;
      foreignWrites[key] ||= Boolean(hasHandler) || requestsWithListeners.has(request);
    });
  });

  // A view transition needs rendered frames to start. After that, its animations follow the page clock.
  /** @param {ViewTransition | null} transition */
  function trackTransition(transition) {
    if (!transition) return;
    operations.set(transition, "view transition");
    const finish = () => operations.delete(transition);
    then.call(transition.ready, finish, finish);
  }
  for (const owner of [Document.prototype, Element.prototype]) observeCalls(owner, "startViewTransition", trackTransition);
  listen.call(window, "pagereveal", (/** @type {any} */ event) => trackTransition(event.viewTransition));

  function isControlled() {
    try {
      return Boolean(navigator.serviceWorker?.controller);
    } catch {
      return false; // A sandboxed frame may not read `serviceWorker`.
    }
  }

  function getActivity() {
    for (const channel of channels.keys()) if (channel.readyState === channel.CLOSED) channels.delete(channel);
    return {
      channels: [...channels.values()],
      workers: [...workers.values(), ...(isControlled() ? ["service worker"] : [])],
      operations: [...operations.values(), ...(isMessaging ? ["message"] : []), ...[...mediaElements].filter(isMediaActive).map(() => "media")],
      read_urls: [...bodyReads.values()],
      streamed_urls: [...streamedUrls],
      foreign_writes: foreignWrites,
    };
  }
  /**
   * A replacer that bypasses a `toJSON` that the page has added to a built-in prototype.
   * @this {any}
   * @param {string} key
   */
  function getRawValue(key) {
    return this[key];
  }
  const answerRequest = () => document.dispatchEvent(new CustomEvent("broker-activity", { detail: stringify(getActivity(), getRawValue) }));
  // The window can outlive its first document, and `document.open` removes the window's listeners.
  listen.call(window, "broker-ask-activity", answerRequest, true);
  observeCalls(Document.prototype, "close", () => listen.call(window, "broker-ask-activity", answerRequest, true));
})();
