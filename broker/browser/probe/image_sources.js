// The images that elements refer to, and whether they load. See `ImageSource` in facts/content.py.

/** @typedef {Record<string, unknown>} ImageSource */

/**
 * Resolve when `image` has loaded or failed, or after `timeoutMs`.
 * @param {HTMLImageElement} image
 * @param {number} timeoutMs
 * @returns {Promise<string>}
 */
async function waitForImage(image, timeoutMs) {
  if (!image.complete) {
    await new Promise((resolve) => {
      image.addEventListener("load", resolve);
      image.addEventListener("error", resolve);
      setTimeout(resolve, timeoutMs);
    });
  }
  if (!image.complete) return "timeout";
  // An SVG without dimensions may have no natural width, but it decodes.
  return image.naturalWidth ? "loaded" : image.decode().then(() => "loaded", () => "broken");
}

/**
 * Return the sharpest step between adjacent pixels along the smoother axis, or null for a cross-origin image.
 * @param {HTMLImageElement} image
 */
function measureEdgeContrast(image) {
  const size = 64, context = new OffscreenCanvas(size, size).getContext("2d", { willReadFrequently: true });
  if (!context) return null;
  try {
    context.drawImage(image, 0, 0, size, size);
    const { data } = context.getImageData(0, 0, size, size), rowLength = size * 4;
    let horizontal = 0, vertical = 0;
    for (let offset = rowLength; offset < data.length; offset++) {
      if (offset % rowLength >= 4) horizontal = Math.max(horizontal, Math.abs(data[offset] - data[offset - 4]));
      vertical = Math.max(vertical, Math.abs(data[offset] - data[offset - rowLength]));
    }
    return Math.min(horizontal, vertical);
  } catch {
    return null;
  }
}

/**
 * Return the sizes of a loaded `image` that is scaled to `width` by `height`, if its proportions change.
 * @param {HTMLImageElement} image
 * @param {number} width
 * @param {number} height
 */
function describeStretch(image, width, height) {
  const ratio = (width / height) * (image.naturalHeight / image.naturalWidth);
  if (!(ratio > 0 && Number.isFinite(ratio)) || Math.abs(ratio - 1) < 0.05) return {};
  return { natural_size: [image.naturalWidth, image.naturalHeight], stretched_size: [round(width), round(height)], edge_contrast: measureEdgeContrast(image) };
}

/**
 * @param {HTMLImageElement} element
 * @param {number} timeoutMs
 * @returns {Promise<ImageSource>}
 */
async function describeImgElement(element, timeoutMs) {
  let image = element;
  const isDeferred = !element.complete && element.loading === "lazy";
  if (isDeferred) {
    // A detached copy loads without running the page's handlers or shifting its layout.
    image = new Image();
    const sources = element.parentElement?.localName === "picture" ? element.parentElement.querySelectorAll("source") : [];
    document.createElement("picture").append(...Array.from(sources, (source) => source.cloneNode()), image);
    for (const name of ["crossorigin", "referrerpolicy", "sizes", "srcset"]) {
      if (element.hasAttribute(name)) image.setAttribute(name, element.getAttribute(name) ?? "");
    }
    if (element.src) image.src = element.src;
  } else if (!element.complete) return { kind: "img", url: element.src, state: "pending" };
  const state = await waitForImage(image, timeoutMs), style = getComputedStyle(element);
  const width = element.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
  const height = element.clientHeight - parseFloat(style.paddingTop) - parseFloat(style.paddingBottom);
  // The box of a deferred image may change when it loads.
  const isScaled = state === "loaded" && !isDeferred && style.objectFit === "fill" && style.content === "normal";
  const url = image.currentSrc || (image.getAttribute("src") ? image.src : "");
  return { kind: "img", url, state, ...(isDeferred && { is_deferred: true }), ...(isScaled && describeStretch(image, width, height)) };
}

/**
 * @param {SVGUseElement} element
 * @returns {ImageSource}
 */
function describeUseElement(element) {
  const reference = element.href.baseVal, { width, height } = element.getBBox();
  if (!reference.startsWith("#")) return { kind: "use", url: URL.parse(reference, element.baseURI)?.href ?? reference, state: width || height ? "loaded" : "broken" };
  const root = /** @type {Document} */ (element.getRootNode());
  return { kind: "use", url: reference, state: width || height || root.getElementById(reference.slice(1)) ? "loaded" : "broken" };
}

/**
 * @param {{nodes: number[], timeoutMs: number}} options
 * @returns {Promise<ImageSource[][]>}
 */
function image_sources({ nodes: nodeIndexes, timeoutMs }) {
  /** @type {Map<string, Promise<[HTMLImageElement, string]>>} */
  const loads = new Map();
  /**
   * Only a second load, which the browser's cache answers, tells whether a CSS image decodes.
   * @param {string} kind
   * @param {string} url
   * @param {{pseudo?: string, size?: [number, number]}} options
   * @returns {Promise<ImageSource>}
   */
  async function describeUrl(kind, url, { pseudo, size } = {}) {
    const loadImage = async () => {
      const copy = Object.assign(new Image(), { src: url });
      return /** @type {[HTMLImageElement, string]} */ ([copy, await waitForImage(copy, timeoutMs)]);
    };
    const load = loads.get(url) ?? loadImage();
    loads.set(url, load);
    const [image, state] = await load;
    return { kind, url: url.startsWith("data:") ? url.slice(0, 40) : url, state, ...(pseudo && { pseudo }), ...(size && state === "loaded" && describeStretch(image, ...size)) };
  }

  /**
   * @param {any} element
   * @returns {Generator<ImageSource | Promise<ImageSource>>}
   */
  function* iterSources(element) {
    const { localName, clientWidth, clientHeight } = getBuiltIns(element);
    if (localName === "img") yield describeImgElement(element, timeoutMs);
    if (localName === "input" && element.type === "image" && element.src) yield describeUrl("image", element.src);
    if (localName === "video" && element.poster && !element.played.length) yield describeUrl("poster", element.poster);
    for (const child of localName === "svg" ? element.querySelectorAll("use, image") : []) {
      if (!child.href?.baseVal || child.closest("defs, symbol, mask, pattern, clipPath") || !child.checkVisibility({ visibilityProperty: true })) continue;
      yield child.localName === "use" ? describeUseElement(child) : describeUrl("image", URL.parse(child.href.baseVal, child.baseURI)?.href ?? "");
    }
    for (const pseudo of generating.has(element) ? [undefined, "::before", "::after"] : [undefined]) {
      const style = getComputedStyle(element, pseudo);
      if (pseudo && (style.content === "none" || style.display === "none" || style.visibility !== "visible" || style.opacity === "0")) continue;
      for (const property of ["background-image", "mask-image"]) {
        const value = style.getPropertyValue(property);
        // The browser loads only one candidate of an image set.
        const matches = [...value.matchAll(/url\("((?:[^"\\]|\\.)+)"\)/g)].slice(0, value.includes("image-set(") ? 1 : undefined);
        for (const [, escapedUrl] of matches) {
          const url = escapedUrl.replace(/\\([0-9a-f]{1,6}) ?|\\(.)/gi, (_, hex, character) => character ?? String.fromCodePoint(parseInt(hex, 16)));
          const isScaled = !pseudo && property === "background-image" && style.backgroundSize === "100% 100%";
          // A mask with a fragment is an SVG element, not an image.
          if (property === "background-image" || !url.includes("#")) yield describeUrl(property, url, { pseudo, size: isScaled ? [clientWidth, clientHeight] : undefined });
        }
      }
    }
  }
  return Promise.all(nodeIndexes.map((index) => Promise.all(iterSources(nodes[index]))));
}

/** @param {{nodes: number[]}} options */
function loadLazyImages({ nodes: nodeIndexes }) {
  return Promise.all(nodeIndexes.map((index) => waitForImage(Object.assign(nodes[index], { loading: "eager" }), 5000)));
}

/** @param {{nodes: number[]}} options */
function areImagesBroken({ nodes: nodeIndexes }) {
  return nodeIndexes.map((index) => {
    const image = nodes[index];
    return image.complete && !image.naturalWidth && image.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  });
}
