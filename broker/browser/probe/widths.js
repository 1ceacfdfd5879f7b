// uses: time

function muteResize() {
  dispatchEvent(new CustomEvent("broker-mute-resize"));
}

/**
 * Wait until the window is `width` px wide. Return whether the page has scripts, which may react to that.
 * @param {{width: number}} options
 */
async function waitForWidth({ width }) {
  // A phone's layout viewport can differ from the window, so the wait is bounded.
  for (let frameCount = 0; frameCount < 3 && !matchMedia(`(width: ${width}px)`).matches; frameCount++) await nextFrame();
  const hasScripts = document.scripts.length > 0;
  if (hasScripts) await nextFrame();
  return hasScripts || document.getAnimations().length > 0;
}

/**
 * Return the lengths in px that `condition`, a media or container query, compares with a width.
 * @param {string} condition
 * @param {number} fontSize
 */
function listWidthThresholds(condition, fontSize) {
  const features = condition.match(/\((?:[^()]|\([^()]*\))*(?:width|inline-size)(?:[^()]|\([^()]*\))*\)/g) ?? [];
  return features.flatMap((feature) =>
    [...feature.matchAll(/(\d*\.?\d+)(px|r?em)/g)].map(([, number, unit]) => {
      const width = Number(number) * (unit === "px" ? 1 : fontSize);
      // Half a pixel says on which side of a whole number the query flips.
      const offset = /min-|(width|size) (>=|<) /.test(feature) ? -0.5 : /max-|(width|size) (<=|>) /.test(feature) ? 0.5 : 0;
      return Number.isInteger(width) && !/[<>].*[<>]/.test(feature) ? width + offset : width;
    }),
  );
}

/** @returns {Element[]} */
function listRenderedElements(/** @type {Document | ShadowRoot} */ root = document) {
  return [...root.querySelectorAll("body, body *:not(svg *, script, style), :host *:not(svg *, script, style)")].flatMap((element) => [
    element,
    ...(element.shadowRoot ? listRenderedElements(element.shadowRoot) : []),
  ]);
}

/** @param {string} text */
function hashText(text) {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return hash;
}

/** @type {{containerThresholds: number[], containers: Element[], grids: Element[]}} */
var widthSensitive = { containerThresholds: [], containers: [], grids: [] };

/** Return the widths at which style sheets and inline scripts say that the layout changes. */
function width_breakpoints() {
  const elements = listRenderedElements();
  /** @type {(Document | ShadowRoot)[]} */
  const styleRoots = [document, ...elements.flatMap((element) => element.shadowRoot ?? [])];
  const rootFontSize = parseFloat(getComputedStyle(document.documentElement).fontSize);
  /** @type {Set<number>} */
  const media = new Set();
  /** @type {Set<number>} */
  const containerThresholds = new Set();
  let hasAutoGrid = Boolean(document.querySelector("[style*='auto-fi']"));
  for (const root of styleRoots) {
    for (const rule of [...sheetsOf(root), ...allRules(root)]) {
      // In a media query, em is the browser's default font size.
      for (const width of listWidthThresholds(rule.media?.mediaText ?? "", 16)) media.add(width);
      for (const width of listWidthThresholds(rule.containerQuery ?? "", rootFontSize)) containerThresholds.add(width);
      hasAutoGrid ||= /auto-fi/.test(rule.style?.gridTemplateColumns ?? "");
    }
  }
  widthSensitive = {
    containerThresholds: [...containerThresholds],
    containers: containerThresholds.size ? elements.filter((element) => getComputedStyle(element).containerType.includes("size")) : [],
    grids: hasAutoGrid ? elements.filter((element) => getComputedStyle(element).display.includes("grid")) : [],
  };
  const inlineScripts = [...document.scripts].map((script) => script.text).join("\n");
  const comparisons = inlineScripts.matchAll(/(?:[wW]idth(?:\(\))?\s*[<>]=?\s*|(?:min|max)-width:\s*)(\d{3,4})\b/g);
  return { media: [...media], script: [...new Set([...comparisons].map((match) => Number(match[1])))] };
}

/** Return a hash of which container queries match and how many columns each grid has. */
function layout_signature() {
  const { containerThresholds, containers, grids } = widthSensitive;
  const containerStates = containers.map((container) => {
    const style = getComputedStyle(container);
    const width = container.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
    return containerThresholds.filter((threshold) => width >= threshold).length;
  });
  const columnCounts = grids.map((grid) => getComputedStyle(grid).gridTemplateColumns.split(" ").length);
  return hashText(`${containerStates} ${columnCounts}`);
}

/** Return a hash of the tags and classes of all elements, or null if no script could have changed them. */
function structure_signature() {
  if (!document.scripts.length) return null;
  return hashText(listRenderedElements().map((element) => element.localName + (element.getAttribute("class") ?? "")).join(" "));
}
