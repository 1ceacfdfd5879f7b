/**
 * Return the links of the top document and its shadow roots, hidden ones included.
 * @param {Document | ShadowRoot} root
 * @returns {(HTMLAnchorElement | HTMLAreaElement)[]}
 */
function listAnchors(root = document) {
  return [...root.querySelectorAll("*")].flatMap((element) => {
    const isLink = (element instanceof HTMLAnchorElement || element instanceof HTMLAreaElement) && element.hasAttribute("href");
    return [...(isLink ? [element] : []), ...(element.shadowRoot ? listAnchors(element.shadowRoot) : [])];
  });
}

/**
 * The app's origin is removed, because its port varies between runs.
 * @param {string} url
 */
function stripOrigin(url) {
  return (url.startsWith(`${ORIGIN}/`) ? url.slice(ORIGIN.length) : url).toWellFormed();
}

function page_links() {
  /** @type {Map<string, [string, string, boolean, string]>} */
  const links = new Map();
  for (const anchor of listAnchors()) {
    const label = anchor.textContent?.trim() || anchor.ariaLabel || anchor.title || anchor.querySelector("img")?.alt || "";
    const method = anchor.dataset.turboMethod ?? anchor.dataset.method ?? ["post", "put", "patch", "delete"].find((name) => anchor.hasAttribute(`hx-${name}`));
    /** @type {[string, string, boolean, string]} */
    const link = [stripOrigin(anchor.href), label.replace(/\s+/g, " ").slice(0, 60).toWellFormed(), anchor.hasAttribute("download"), method ?? "get"];
    links.set(link.join("\n"), link);
  }
  return {
    url: stripOrigin(location.href),
    content_type: document.contentType,
    has_password_field: [...document.querySelectorAll("input[type=password]")].some((field) => field.checkVisibility()),
    links: [...links.values()],
  };
}

/**
 * Activate the link to `url`, even if it is in a closed menu. Return whether the page has one.
 * @param {{url: string}} options
 */
function followLink({ url }) {
  const anchor = listAnchors().find((candidate) => stripOrigin(candidate.href) === url);
  anchor?.click();
  return anchor !== undefined;
}
