// Runs in the page's own world, after clock.js and before the page's scripts, and in each worker.
function surroundings({ epoch, loadedAt, socketHosts, marker }) {
  if (epoch !== null && self.document) {
    const sinceLoad = performance.now;
    Date.now = () => Math.floor(epoch + sinceLoad());
  }
  if (epoch !== null && !self.document) {
    const RealDate = Date, realNow = Date.now, offset = epoch - loadedAt;
    RealDate.now = () => Math.floor(realNow() + offset);
    self.Date = new Proxy(RealDate, { construct: (target, args, made) => Reflect.construct(target, args.length ? args : [RealDate.now()], made) });
  }
  // The browser cannot hold back a WebSocket message as it does a request.
  const report = console.debug;
  // effect_hooks.js cancels this event. It cannot wrap the functions itself, because the page may hold references to them.
  const isWithheld = () => !self.dispatchEvent(new Event("broker-socket", { cancelable: true }));
  WebSocket.prototype.send = new Proxy(WebSocket.prototype.send, {
    apply: (send, socket, message) =>
      isWithheld() ? undefined : socketHosts.includes(new URL(socket.url).host) ? send.apply(socket, message) : report(marker + socket.url),
  });
  self.WebSocket = WebSocket.prototype.constructor = new Proxy(WebSocket, {
    construct: (target, args, made) => (isWithheld() ? new EventTarget() : Reflect.construct(target, args, made)),
  });
  if (!self.WebSocketStream) return;
  const opened = Object.getOwnPropertyDescriptor(WebSocketStream.prototype, "opened");
  opened.get = new Proxy(opened.get, {
    apply: (get, socket) =>
      socketHosts.includes(new URL(socket.url).host)
        ? get.call(socket)
        : get.call(socket).then((info) => ({ ...info, writable: new WritableStream({ write: () => report(marker + socket.url) }) })),
  });
  Object.defineProperty(WebSocketStream.prototype, "opened", opened);
}
