// Runs in the page's own world before its scripts. Records the text that is drawn on each canvas, and reports calls
// that can parse a declarative shadow root. Every wrapper calls the built-in first and returns its result.

/**
 * @typedef {[number, number, number, number]} Edges left, top, right, bottom
 * @typedef {object} TextDrawCall One `fillText` or `strokeText` call.
 * @property {string} text
 * @property {number} x
 * @property {number} y
 * @property {number} naturalWidth The width before `maxWidth` applies.
 * @property {number} maxWidth
 * @property {Record<string, string>} textStyle The context's font and alignment properties.
 * @property {number} strokeWidth 0 for `fillText`.
 * @property {string | null} color Null for a gradient or pattern.
 * @property {number} opacity
 * @property {number[]} matrix From the call's coordinates to canvas pixels.
 * @property {Edges} inkBox The bounds of the glyphs, in canvas pixels.
 * @property {Edges} lineBox The advance width and font height, in canvas pixels.
 * @typedef {object} CanvasRecord
 * @property {TextDrawCall[]} texts In drawing order.
 * @property {string[]} textureTexts Text in WebGL textures, whose position is unknown.
 * @property {boolean} isIncomplete Whether a worker draws the canvas, or texts were dropped at the limit.
 */
(() => {
  /**
   * @typedef {CanvasRenderingContext2D} Context
   * @typedef {{texts: Map<string, TextDrawCall>, textures: Map<unknown, string>, isIncomplete: boolean, clipStack: boolean[]}} Surface
   */
  const MAX_TEXT_COUNT = 10000, MIN_OPACITY = 0.05, MIN_COVERED_FRACTION = 0.9;
  const TEXT_PROPERTIES = /** @type {const} */ (["font", "textAlign", "textBaseline", "direction", "letterSpacing", "wordSpacing"]);
  const { CustomEvent, DOMMatrix, JSON: { stringify } } = window;
  const { addEventListener, dispatchEvent } = EventTarget.prototype;
  /** @type {WeakMap<object, Surface>} By canvas, OffscreenCanvas, ImageBitmap or ImageData. */
  const surfaces = new WeakMap();

  /** @param {object} owner */
  function getSurface(owner) {
    const existing = surfaces.get(owner);
    if (existing) return existing;
    /** @type {Surface} */
    const surface = { texts: new Map(), textures: new Map(), isIncomplete: false, clipStack: [false] };
    surfaces.set(owner, surface);
    if ("localName" in owner) {
      addEventListener.call(owner, "broker-canvas-request", () => {
        const record = { texts: [...surface.texts.values()], textureTexts: [...surface.textures.values()], isIncomplete: surface.isIncomplete };
        dispatchEvent.call(owner, new CustomEvent("broker-canvas-response", { detail: stringify(record) }));
      });
    }
    return surface;
  }

  /**
   * Calls `onCall` after each successful call of a method or setter.
   * @param {any} prototype
   * @param {string} name
   * @param {(target: any, args: any[], result: any) => unknown} onCall
   */
  function observeCalls(prototype, name, onCall) {
    const descriptor = prototype && Object.getOwnPropertyDescriptor(prototype, name);
    if (!descriptor) return;
    const key = descriptor.set ? "set" : "value";
    descriptor[key] = new Proxy(descriptor[key], {
      apply(builtIn, target, args) {
        const result = Reflect.apply(builtIn, target, args);
        onCall(target, args, result);
        return result;
      },
    });
    Object.defineProperty(prototype, name, descriptor);
  }

  /** @type {(matrix: DOMMatrix, edges: Edges) => Edges} */
  const transformEdges = ({ a, b, c, d, e, f }, [left, top, right, bottom]) => {
    const corners = [[left, top], [right, top], [left, bottom], [right, bottom]];
    const xs = corners.map(([x, y]) => a * x + c * y + e), ys = corners.map(([x, y]) => b * x + d * y + f);
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  };
  /** @type {(cover: Edges, box: Edges) => number} */
  const getCoveredFraction = (cover, box) =>
    (Math.max(0, Math.min(cover[2], box[2]) - Math.max(cover[0], box[0])) * Math.max(0, Math.min(cover[3], box[3]) - Math.max(cover[1], box[1]))) /
    ((box[2] - box[0]) * (box[3] - box[1]));
  /** @type {(matrix: DOMMatrix) => number[]} */
  const serializeMatrix = ({ a, b, c, d, e, f }) => [a, b, c, d, e, f];

  /** @type {(surface: Surface, entry: TextDrawCall) => void} */
  function addText(surface, entry) {
    if (!entry.inkBox.every(Number.isFinite) || entry.opacity < MIN_OPACITY) return;
    const key = `${entry.inkBox} ${entry.text}`;
    surface.texts.delete(key);
    surface.texts.set(key, entry);
    if (surface.texts.size <= MAX_TEXT_COUNT) return;
    const [[oldestKey, oldest]] = surface.texts;
    surface.texts.delete(oldestKey);
    surface.isIncomplete ||= oldest.text.length > 2;
  }

  /** @type {(context: Context, args: any[], isStroked: boolean) => void} */
  function recordText(context, [value, xValue, yValue, maxWidthValue], isStroked) {
    const text = String(value), x = Number(xValue), y = Number(yValue);
    if (!text.trim()) return;
    const metrics = context.measureText(text), matrix = context.getTransform(), paint = isStroked ? context.strokeStyle : context.fillStyle;
    const maxWidth = Math.min(Number(maxWidthValue ?? Infinity), metrics.width), scale = maxWidth / metrics.width;
    const startFraction = context.direction === "rtl" ? 1 : 0;
    const left = x - maxWidth * { left: 0, center: 0.5, right: 1, start: startFraction, end: 1 - startFraction }[context.textAlign];
    addText(getSurface(context.canvas), {
      text, x, y, maxWidth,
      naturalWidth: metrics.width,
      textStyle: Object.fromEntries(TEXT_PROPERTIES.map((name) => [name, context[name]])),
      strokeWidth: isStroked ? context.lineWidth : 0,
      color: typeof paint === "string" ? paint : null,
      opacity: context.globalAlpha,
      matrix: serializeMatrix(matrix),
      inkBox: transformEdges(matrix, [
        x - metrics.actualBoundingBoxLeft * scale, y - metrics.actualBoundingBoxAscent,
        x + metrics.actualBoundingBoxRight * scale, y + metrics.actualBoundingBoxDescent,
      ]),
      lineBox: transformEdges(matrix, [left, y - metrics.fontBoundingBoxAscent, left + maxWidth, y + metrics.fontBoundingBoxDescent]),
    });
  }

  /**
   * Fades the texts under a rectangle. canvas_text.js detects every other kind of overpainting from the pixels.
   * @type {(context: Context, args: any[], getOpacity: () => number) => void}
   */
  function coverRect(context, args, getOpacity) {
    const surface = surfaces.get(context.canvas);
    if (!surface?.texts.size || surface.clipStack.at(-1)) return;
    const [x, y, width, height] = args.map(Number), matrix = context.getTransform(), opacity = getOpacity();
    if (matrix.b || matrix.c || !opacity) return;
    const cover = transformEdges(matrix, [x, y, x + width, y + height]);
    if (opacity === 1 && getCoveredFraction(cover, [0, 0, context.canvas.width, context.canvas.height]) === 1) return clearTexts(context.canvas);
    for (const [key, entry] of surface.texts) {
      if (getCoveredFraction(cover, entry.inkBox) < MIN_COVERED_FRACTION) continue;
      entry.opacity *= 1 - opacity;
      if (entry.opacity < MIN_OPACITY) surface.texts.delete(key);
    }
  }

  /** @param {Context} context */
  function getFillOpacity({ fillStyle, globalAlpha, globalCompositeOperation }) {
    if (typeof fillStyle !== "string" || globalCompositeOperation !== "source-over") return 0;
    return globalAlpha * (fillStyle.startsWith("#") ? 1 : Number(/^rgba\(.*, ([\d.]+)\)$/.exec(fillStyle)?.[1] ?? 0));
  }

  /** @param {object} owner */
  function clearTexts(owner) {
    const surface = surfaces.get(owner);
    if (!surface?.texts.size) return;
    surface.texts.clear();
    surface.isIncomplete = false;
  }

  /** @param {object} canvas */
  function resetCanvas(canvas) {
    clearTexts(canvas);
    surfaces.get(canvas)?.clipStack.splice(0, Infinity, false);
  }

  /** @type {(source: object, destination: object, matrix?: DOMMatrix, sourceBox?: Edges, opacity?: number) => void} */
  function copyTexts(source, destination, matrix = new DOMMatrix(), sourceBox = undefined, opacity = 1) {
    // `source` may be `destination`, so iterate over a copy.
    for (const entry of Array.from(surfaces.get(source)?.texts.values() ?? [])) {
      if (sourceBox && getCoveredFraction(sourceBox, entry.inkBox) < 0.5) continue;
      addText(getSurface(destination), {
        ...entry,
        opacity: entry.opacity * opacity,
        matrix: serializeMatrix(matrix.multiply(new DOMMatrix(entry.matrix))),
        inkBox: transformEdges(matrix, entry.inkBox),
        lineBox: transformEdges(matrix, entry.lineBox),
      });
    }
  }

  /** @type {(context: Context, args: any[]) => void} */
  function recordImage(context, [source, ...values]) {
    if (!surfaces.get(source)?.texts.size) return;
    const numbers = values.map(Number);
    const [sourceX, sourceY, sourceWidth, sourceHeight, x, y, width = sourceWidth, height = sourceHeight] =
      numbers.length >= 8 ? numbers : [0, 0, source.width, source.height, ...numbers];
    const matrix = context.getTransform().translate(x, y).scale(width / sourceWidth, height / sourceHeight).translate(-sourceX, -sourceY);
    copyTexts(source, context.canvas, matrix, [sourceX, sourceY, sourceX + sourceWidth, sourceY + sourceHeight], context.globalAlpha);
  }

  for (const { prototype } of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
    observeCalls(prototype, "fillText", (context, args) => recordText(context, args, false));
    observeCalls(prototype, "strokeText", (context, args) => recordText(context, args, true));
    observeCalls(prototype, "clearRect", (context, args) => coverRect(context, args, () => 1));
    observeCalls(prototype, "fillRect", (context, args) => coverRect(context, args, () => getFillOpacity(context)));
    observeCalls(prototype, "drawImage", recordImage);
    observeCalls(prototype, "getImageData", ({ canvas }, [x, y], image) => copyTexts(canvas, image, new DOMMatrix().translate(-x, -y)));
    observeCalls(prototype, "putImageData", ({ canvas }, [image, x, y]) => copyTexts(image, canvas, new DOMMatrix().translate(x, y)));
    observeCalls(prototype, "reset", ({ canvas }) => resetCanvas(canvas));
    observeCalls(prototype, "clip", ({ canvas }) => getSurface(canvas).clipStack.splice(-1, 1, true));
    observeCalls(prototype, "save", ({ canvas }) => getSurface(canvas).clipStack.push(getSurface(canvas).clipStack.at(-1) ?? false));
    observeCalls(prototype, "restore", ({ canvas }) => getSurface(canvas).clipStack.length > 1 && getSurface(canvas).clipStack.pop());
  }
  for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
    for (const name of ["width", "height"]) observeCalls(prototype, name, resetCanvas);
  }
  // An OffscreenCanvas that never gets a context on this thread was sent to a worker.
  observeCalls(HTMLCanvasElement.prototype, "transferControlToOffscreen", (canvas, _, offscreen) =>
    surfaces.set(offscreen, Object.assign(getSurface(canvas), { isIncomplete: true })));
  observeCalls(OffscreenCanvas.prototype, "getContext", (offscreen) => (getSurface(offscreen).isIncomplete = false));
  observeCalls(OffscreenCanvas.prototype, "transferToImageBitmap", (offscreen, _, bitmap) => {
    getSurface(bitmap);
    copyTexts(offscreen, bitmap);
    clearTexts(offscreen);
  });
  window.createImageBitmap = new Proxy(createImageBitmap, {
    apply(builtIn, target, args) {
      const [source, x, y] = args, copy = {};
      copyTexts(source, copy, args.length >= 5 ? new DOMMatrix().translate(-x, -y) : undefined);
      return Reflect.apply(builtIn, target, args).then((/** @type {ImageBitmap} */ bitmap) => (surfaces.set(bitmap, getSurface(copy)), bitmap));
    },
  });
  observeCalls(ImageBitmapRenderingContext.prototype, "transferFromImageBitmap", ({ canvas }, [bitmap]) => {
    clearTexts(canvas);
    copyTexts(bitmap, canvas);
    getSurface(canvas).isIncomplete = Boolean(bitmap) && !surfaces.has(bitmap);
  });
  for (const prototype of [window.WebGLRenderingContext?.prototype, window.WebGL2RenderingContext?.prototype]) {
    for (const name of ["texImage2D", "texSubImage2D"]) {
      observeCalls(prototype, name, (context, args) => {
        const texts = surfaces.get(args.at(-1))?.texts;
        if (!texts) return;
        getSurface(context.canvas).textures.set(context.getParameter(context.TEXTURE_BINDING_2D), Array.from(texts.values(), ({ text }) => text).join(" "));
      });
    }
    observeCalls(prototype, "deleteTexture", ({ canvas }, [texture]) => surfaces.get(canvas)?.textures.delete(texture));
  }

  const reportParsedHtml = () => dispatchEvent.call(document, new CustomEvent("broker-html-parsed"));
  for (const { prototype } of [Element, ShadowRoot]) observeCalls(prototype, "setHTMLUnsafe", reportParsedHtml);
  observeCalls(Document, "parseHTMLUnsafe", reportParsedHtml);
  observeCalls(Document.prototype, "write", reportParsedHtml);
})();
