/**
 * Adds `css` to a document or shadow root in a way that no Content Security Policy blocks. Returns its remover.
 * @param {Document | ShadowRoot} root
 * @param {string} css
 * @returns {() => void}
 */
function injectStyleSheet(root, css) {
  const inner = root.ownerDocument ?? /** @type {Document} */ (root);
  try {
    const sheet = new (/** @type {Window & typeof globalThis} */ (inner.defaultView)).CSSStyleSheet();
    sheet.replaceSync(css);
    root.adoptedStyleSheets.push(sheet);
    return () => void (root.adoptedStyleSheets = root.adoptedStyleSheets.filter((each) => each !== sheet));
  } catch {
    // A sandboxed frame does not expose its constructors.
    const element = /** @type {HTMLStyleElement} */ (inner.createElementNS("http://www.w3.org/1999/xhtml", "style"));
    element.textContent = css;
    (root === inner ? inner.documentElement : root).append(element);
    if (element.sheet) return () => element.remove();
    element.remove();
    throw new Error("the Content Security Policy of a sandboxed frame blocks the styles that measuring needs");
  }
}
