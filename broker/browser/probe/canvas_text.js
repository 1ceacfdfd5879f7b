// The text that a canvas shows: the calls that paint_hooks.js recorded, without those that were painted over since.
var MIN_GLYPH_CORRELATION = 0.3;

/**
 * @param {HTMLCanvasElement} canvas
 * @returns {CanvasRecord | null}
 */
function requestCanvasRecord(canvas) {
  let record = null;
  /** @param {Event} event */
  const onResponse = (event) => (record = JSON.parse(/** @type {CustomEvent} */ (event).detail));
  canvas.addEventListener("broker-canvas-response", onResponse);
  canvas.dispatchEvent(new CustomEvent("broker-canvas-request"));
  canvas.removeEventListener("broker-canvas-response", onResponse);
  return record;
}

/**
 * Returns a detached context of the same size as `canvas`, with the fonts of its document.
 * @param {HTMLCanvasElement} canvas
 */
function createScratchContext({ ownerDocument, width, height }) {
  const scratch = Object.assign(ownerDocument.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (scratch.getContext("2d", { willReadFrequently: true }));
}

/**
 * Returns the RGBA pixels of `canvas`, or null if a cross-origin image has tainted it.
 * @param {HTMLCanvasElement} canvas
 */
function readCanvasPixels(canvas) {
  const context = createScratchContext(canvas);
  try {
    context.drawImage(canvas, 0, 0);
    return context.getImageData(0, 0, canvas.width, canvas.height).data;
  } catch {
    return null;
  }
}

/**
 * Returns the absolute Pearson correlation of two series, or 0 if either is constant.
 * @param {number[]} xs
 * @param {number[]} ys
 */
function computeCorrelation(xs, ys) {
  const [meanX, meanY] = [xs, ys].map((values) => values.reduce((sum, value) => sum + value, 0) / values.length);
  let covariance = 0, varianceX = 0, varianceY = 0;
  xs.forEach((x, index) => {
    covariance += (x - meanX) * (ys[index] - meanY);
    varianceX += (x - meanX) ** 2;
    varianceY += (ys[index] - meanY) ** 2;
  });
  return Math.abs(covariance) / Math.sqrt(varianceX * varianceY) || 0;
}

/**
 * Compares the glyphs of `entry` with `pixels`. Returns null if they are gone, and otherwise their background color,
 * which is null unless the text has its own color on a uniform background.
 * @param {TextDrawCall} entry
 * @param {Uint8ClampedArray} pixels
 * @param {CanvasRenderingContext2D} context A scratch context.
 * @param {Uint8Array} occupied 1 for each pixel of a later text. Receives the pixels of `entry`.
 * @returns {{background: string | null} | null}
 */
function matchCanvasText(entry, pixels, context, occupied) {
  const { width: canvasWidth, height: canvasHeight } = context.canvas, { text, x, y, maxWidth, inkBox } = entry;
  const left = Math.max(0, Math.floor(inkBox[0]) - 1), width = Math.min(canvasWidth, Math.ceil(inkBox[2]) + 1) - left;
  const top = Math.max(0, Math.floor(inkBox[1]) - 1), height = Math.min(canvasHeight, Math.ceil(inkBox[3]) + 1) - top;
  if (width <= 0 || height <= 0) return null;
  context.resetTransform();
  context.clearRect(left, top, width, height);
  context.setTransform(new DOMMatrix(entry.matrix));
  Object.assign(context, entry.textStyle, { lineWidth: entry.strokeWidth });
  context[entry.strokeWidth ? "strokeText" : "fillText"](text, x, y, maxWidth);
  const mask = context.getImageData(left, top, width, height).data;
  /** @type {number[]} */
  const coverages = [];
  /** @type {number[]} */
  const offsets = [];
  for (let index = 0; index < width * height; index++) {
    const offset = (top + Math.floor(index / width)) * canvasWidth + left + (index % width);
    if (occupied[offset]) continue;
    coverages.push(mask[index * 4 + 3]);
    offsets.push(offset);
  }
  const channels = [0, 1, 2, 3].map((channel) => offsets.map((offset) => pixels[offset * 4 + channel]));
  // A web font that loaded after the call has other glyph shapes, so only a blank area proves that the text is gone.
  if (Math.abs(context.measureText(text).width - entry.naturalWidth) > 0.01) {
    return channels.some((values) => values.some((value) => value !== values[0])) ? { background: null } : null;
  }
  const correlation = Math.max(...channels.map((values) => computeCorrelation(coverages, values)));
  if (correlation < MIN_GLYPH_CORRELATION || !coverages.some((coverage) => coverage > 64)) return null;
  offsets.forEach((offset, index) => (occupied[offset] = coverages[index] ? 1 : 0));
  const backgroundIndexes = [...coverages.keys()].filter((index) => !coverages[index]), [firstIndex] = backgroundIndexes;
  const isUniform = firstIndex !== undefined && channels.every((values) => backgroundIndexes.every((index) => Math.abs(values[index] - values[firstIndex]) < 3));
  const [red, green, blue, alpha] = channels.map((values) => values[firstIndex]);
  return { background: isUniform && entry.color && !entry.strokeWidth ? `rgba(${red}, ${green}, ${blue}, ${(alpha / 255).toFixed(3)})` : null };
}

/**
 * Returns the viewport rectangle of `edges`, which are in the pixels of `canvas`.
 * @param {HTMLCanvasElement} canvas
 * @param {Edges} edges
 */
function mapCanvasRect(canvas, [left, top, right, bottom]) {
  const box = canvas.getBoundingClientRect(), style = getComputedStyle(canvas), zoom = box.width / canvas.offsetWidth;
  const [paddingLeft, paddingTop, paddingRight, paddingBottom] = [style.paddingLeft, style.paddingTop, style.paddingRight, style.paddingBottom].map(parseFloat);
  const scaleX = ((canvas.clientWidth - paddingLeft - paddingRight) * zoom) / canvas.width;
  const scaleY = ((canvas.clientHeight - paddingTop - paddingBottom) * zoom) / canvas.height;
  const x = box.left + (canvas.clientLeft + paddingLeft) * zoom, y = box.top + (canvas.clientTop + paddingTop) * zoom;
  return new DOMRect(x + left * scaleX, y + top * scaleY, (right - left) * scaleX, (bottom - top) * scaleY);
}

/**
 * Returns a piece (see pieces.js) for each text that `canvas` shows. Sets `unread_text` in `extra` to true if some
 * text may be missing, or else to the text in WebGL textures, if any.
 * @param {HTMLCanvasElement} canvas
 * @param {Record<string, unknown>} extra
 */
function getCanvasPieces(canvas, extra) {
  const record = canvas.width && canvas.height && canvas.offsetWidth ? requestCanvasRecord(canvas) : null;
  if (!record) return [];
  const unreadText = record.isIncomplete || record.textureTexts.join("\n").toWellFormed();
  if (unreadText) extra.unread_text = unreadText;
  if (!record.texts.length) return [];
  const pixels = readCanvasPixels(canvas), context = createScratchContext(canvas), occupied = new Uint8Array(canvas.width * canvas.height);
  /** @type {Map<string, Edges[]>} */
  const boxesByText = new Map();
  return record.texts.toReversed().flatMap((entry) => {
    const { text, inkBox, lineBox, matrix, color, opacity, textStyle: { font } } = entry, boxes = boxesByText.get(text) ?? [];
    // An outline or a shadow repeats the text at almost the same position.
    const original = boxes.find((box) => [0, 1].every((axis) => Math.abs(box[axis] - inkBox[axis]) < (inkBox[axis + 2] - inkBox[axis]) / 2));
    const match = !original && (pixels ? matchCanvasText(entry, pixels, context, occupied) : { background: null });
    if (!match) return [];
    boxesByText.set(text, [...boxes, inkBox]);
    const scale = Math.hypot(matrix[2], matrix[3]) * mapCanvasRect(canvas, [0, 0, 1, 1]).height;
    const size = round(Number(/([\d.]+)px/.exec(font)?.[1]) * scale) || 0;
    const weight = Number(/\b(\d00) /.exec(font)?.[1] ?? (/\bbold /.test(font) ? 700 : 400));
    const getRects = () => [mapCanvasRect(canvas, lineBox)];
    return [{
      of: null, kind: "canvas", text, source: canvas, element: canvas, getRects,
      font: [match.background ? color : "unknown", size, weight, "none", "none", false],
      canvasPaint: match.background && [match.background, opacity],
    }];
  }).reverse();
}
