/**
 * Runs in the page's own world, only in a load whose controls are activated. It reports each call that a user could
 * perceive without a DOM mutation, and suppresses each call that would leave the page.
 * @param {((target: EventTarget) => Record<string, {listener: Function}[]>) | null} getListeners From the DevTools console.
 */
function installEffectHooks(getListeners) {
  /** @type {any} */
  const scope = window;
  /** @type {Node | null} */
  let pressedNode = null;
  addEventListener("pointerdown", (event) => (pressedNode = /** @type {Node} */ (event.composedPath()[0])), true);

  /**
   * @param {string} kind
   * @param {string} detail
   */
  function reportEffect(kind, detail) {
    document.dispatchEvent(new CustomEvent("broker-effect", { detail: JSON.stringify([kind, detail.slice(0, 300).toWellFormed()]) }));
  }

  /**
   * Replace the methods and setters `names` of a class, or of an object, with `onCall`.
   * @param {any} owner
   * @param {string} names Separated by spaces.
   * @param {(name: string, receiver: any, args: any[], callOriginal: () => any) => any} onCall
   */
  function interceptMembers(owner, names, onCall) {
    for (const name of owner ? names.split(" ") : []) {
      const holder = Object.hasOwn(owner.prototype ?? {}, name) ? owner.prototype : owner;
      const descriptor = Object.getOwnPropertyDescriptor(holder, name);
      const key = descriptor?.set ? "set" : "value";
      if (typeof descriptor?.[key] !== "function") continue;
      const wrapper = new Proxy(descriptor[key], {
        apply: (member, receiver, args) => onCall(name, receiver, args, () => Reflect.apply(member, receiver, args)),
        construct: (member, args, newTarget) => onCall(name, null, args, () => Reflect.construct(member, args, newTarget)),
      });
      Reflect.defineProperty(holder, name, { ...descriptor, [key]: wrapper });
    }
  }

  const drawMethods = "clearRect drawImage fill fillRect fillText putImageData reset stroke strokeRect strokeText";
  const glMethods = "clear drawArrays drawElements drawArraysInstanced drawElementsInstanced";
  /** @type {[string, any, string][]} */
  const observedMembers = [
    ["scroll", scope, "scroll scrollBy scrollTo"],
    ["scroll", Element, "scroll scrollBy scrollTo scrollIntoView scrollIntoViewIfNeeded scrollTop scrollLeft"],
    ["selection", Selection, "addRange selectAllChildren setBaseAndExtent"],
    ["selection", scope.HighlightRegistry, "set delete clear"],
    ["selection", scope.Highlight, "add delete clear"],
    ["field", HTMLInputElement, "select setSelectionRange setRangeText stepUp stepDown"],
    ["field", HTMLTextAreaElement, "select setSelectionRange setRangeText"],
    ["field", Document, "execCommand"],
    ["storage", Storage, "setItem removeItem clear"],
    ["storage", Document, "cookie"],
    ["storage", scope.CookieStore, "set delete"],
    ["storage", scope.IDBFactory, "open deleteDatabase"],
    ["storage", scope.IDBDatabase, "transaction"],
    ["storage", scope.CacheStorage, "open delete"],
    ["storage", scope.StorageManager, "getDirectory persist"],
    ["canvas", CanvasRenderingContext2D, drawMethods],
    ["canvas", scope.OffscreenCanvasRenderingContext2D, drawMethods],
    ["canvas", scope.WebGLRenderingContext, glMethods],
    ["canvas", scope.WebGL2RenderingContext, glMethods],
    ["canvas", scope.GPUQueue, "submit"],
    ["canvas", HTMLCanvasElement, "toBlob toDataURL"],
    ["style", CSSStyleSheet, "insertRule deleteRule replace replaceSync"],
    ["style", StyleSheet, "disabled"],
    ["style", Document, "adoptedStyleSheets startViewTransition"],
    ["style", scope.CustomStateSet, "add delete"],
    ["animation", Animation, "play pause reverse playbackRate updatePlaybackRate"],
    ["animation", SVGAnimationElement, "beginElement endElement"],
    ["animation", SVGSVGElement, "pauseAnimations unpauseAnimations"],
    ["media", HTMLMediaElement, "pause currentTime muted volume playbackRate loop"],
    ["media", scope.TextTrack, "mode"],
    ["media", scope.AudioScheduledSourceNode, "start stop"],
    ["media", scope.AudioBufferSourceNode, "start"],
    ["media", scope.AudioContext, "resume suspend"],
    ["media", scope.AudioParam, "value setValueAtTime setTargetAtTime"],
    ["media", scope.SpeechSynthesis, "speak cancel pause resume"],
    ["media", Navigator, "vibrate"],
    ["task", scope.SubtleCrypto, "decrypt deriveBits deriveKey digest encrypt generateKey importKey sign verify"],
    ["task", FileReader, "readAsArrayBuffer readAsDataURL readAsText"],
    ["task", WebSocket, "close"],
    ["task", EventSource, "close"],
    ["task", Worker, "terminate"],
    ["task", scope, "clearInterval cancelAnimationFrame"],
  ];
  for (const [kind, owner, names] of observedMembers) {
    interceptMembers(owner, names, (name, _receiver, _args, callOriginal) => (reportEffect(kind, name), callOriginal()));
  }
  // A control that focuses or animates itself only gives feedback for the press.
  for (const [kind, owner, names] of /** @type {const} */ ([["focus", HTMLElement, "focus"], ["animation", Element, "animate"]])) {
    interceptMembers(owner, names, (name, receiver, _args, callOriginal) => {
      const control = (pressedNode instanceof Element && pressedNode.closest("a, button, [role]")) || pressedNode;
      if (!control?.contains(receiver)) reportEffect(kind, name);
      return callOriginal();
    });
  }

  /** @type {[any, string][]} A suppressed call returns a promise that never settles. */
  const withheldMembers = [
    [scope, "fetch print close open showOpenFilePicker showSaveFilePicker showDirectoryPicker Worker SharedWorker"],
    [scope, "RTCPeerConnection WebTransport WebSocketStream fetchLater"],
    [XMLHttpRequest, "send"],
    [Navigator, "sendBeacon share registerProtocolHandler requestMIDIAccess"],
    [History, "back forward go"],
    [HTMLFormElement, "submit"],
    [HTMLInputElement, "showPicker"],
    [HTMLSelectElement, "showPicker"],
    [HTMLMediaElement, "play load"],
    [HTMLVideoElement, "requestPictureInPicture"],
    [Element, "requestFullscreen webkitRequestFullscreen requestPointerLock"],
    [Document, "exitFullscreen open write writeln"],
    [Worker, "postMessage"],
    [BroadcastChannel, "postMessage"],
    [scope.ServiceWorker, "postMessage"],
    [scope.ServiceWorkerContainer, "register"],
    [scope.ServiceWorkerRegistration, "update unregister showNotification"],
    [scope.SyncManager, "register"],
    [scope.BackgroundFetchManager, "fetch"],
    [scope.PushManager, "subscribe"],
    [scope.Cache, "add addAll"],
    [scope.RTCDataChannel, "send"],
    [scope.Clipboard, "read readText write writeText"],
    [scope.Geolocation, "getCurrentPosition watchPosition"],
    [scope.MediaDevices, "getUserMedia getDisplayMedia"],
    [scope.Notification, "requestPermission"],
    [scope.CredentialsContainer, "create get"],
    [scope.PaymentRequest, "show"],
    [scope.EyeDropper, "open"],
    [scope.WakeLock, "request"],
    [scope.webkitSpeechRecognition, "start"],
    [scope.Bluetooth, "requestDevice"],
    [scope.USB, "requestDevice"],
    [scope.Serial, "requestPort"],
  ];
  for (const [owner, names] of withheldMembers) {
    interceptMembers(owner, names, (name) => (reportEffect("withheld", name), new Promise(() => {})));
  }
  interceptMembers(scope, "alert confirm prompt", (name) => (reportEffect("withheld", name), null));
  // A port may lead to a worker. A task scheduler, such as React's, posts no data.
  interceptMembers(MessagePort, "postMessage", (name, _port, [data], callOriginal) =>
    data && typeof data !== "number" ? reportEffect("withheld", name) : callOriginal(),
  );
  interceptMembers(HTMLElement, "click", (name, element, _args, callOriginal) =>
    element.matches("input[type=file], input[type=color]") || (element.href && !element.isConnected) ? reportEffect("withheld", name) : callOriginal(),
  );
  addEventListener("broker-socket", (event) => (event.preventDefault(), reportEffect("withheld", "WebSocket")));
  addEventListener("message", (event) => event.source !== window && event.source === parent && console.debug("broker-frame-message"));

  scope.navigation?.addEventListener("navigate", (/** @type {any} */ event) => {
    const isWithheld = !event.destination.sameDocument;
    if (isWithheld) event.preventDefault();
    reportEffect(isWithheld ? "withheld" : "history", "navigation");
  });

  /** @param {any} error */
  const describeError = (error) => (error instanceof Error ? `${error.name}: ${error.message}` : String(error));
  addEventListener("error", (event) => event instanceof ErrorEvent && reportEffect("error", describeError(event.error ?? event.message)), true);
  addEventListener("unhandledrejection", (event) => reportEffect("error", describeError(event.reason)), true);
  // Vue and Angular catch a handler's exception and log it.
  interceptMembers(console, "error", (_name, _receiver, args, callOriginal) => {
    const error = args.find((value) => value instanceof Error);
    if (error) reportEffect("logged_error", describeError(error));
    return callOriginal();
  });

  /**
   * Return the event type and source code of each handler of `element`, including those that a framework delegates.
   * @param {any} element
   * @returns {[string, string][]}
   */
  function listHandlers(element) {
    const keys = Reflect.ownKeys(element);
    if (keys.some((key) => String(key).startsWith("_reactListening"))) return [];
    const reactKey = keys.find((key) => String(key).startsWith("__reactProps"));
    const svelteKey = keys.find((key) => String(key) === "Symbol(events)");
    /** @type {[string, any][]} */
    const entries = [
      ...Object.entries(getListeners?.(element) ?? {}).flatMap(([type, listeners]) => listeners.map(({ listener }) => /** @type {[string, any]} */ ([type, listener]))),
      ...Object.entries((reactKey && element[reactKey]) ?? {}).filter(([name]) => /^on[A-Z]/.test(name)),
      ...Object.entries((svelteKey && element[svelteKey]) ?? {}),
      ...Object.entries(element).filter(([name]) => /^(__|\$\$)(click|pointerdown|mousedown)$/.test(name)),
    ];
    return entries.flatMap(([name, handler]) => (handler ? [[name.replace(/^(on|__|\$\$)/, "").toLowerCase(), String(handler).slice(0, 200).toWellFormed()]] : []));
  }
  addEventListener(
    "broker-ask-handlers",
    (event) => {
      const path = event.composedPath().filter((target) => target instanceof Element && target !== document.body && target !== document.documentElement);
      const detail = JSON.stringify(path.slice(0, 4).map(listHandlers));
      document.dispatchEvent(new CustomEvent("broker-handlers", { detail }));
    },
    true,
  );
}
