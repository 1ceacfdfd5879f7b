// uses: page_links

/** Return the ids and anchor names that a fragment can lead to. */
function listAnchorNames() {
  const ids = [...document.querySelectorAll("[id]")].map((element) => getBuiltIns(element).id);
  return [...ids, ...[...document.querySelectorAll("a[name]")].map((anchor) => anchor.getAttribute("name") ?? "")].map((name) => name.toWellFormed());
}

function link_elements() {
  const names = new Set(listAnchorNames());
  const elements = listAnchors().flatMap((anchor) => {
    const fragment = anchor.hash.slice(1).split(":~:")[0];
    const decoded = new URLSearchParams(`name=${fragment.replace(/[+&]/g, encodeURIComponent)}`).get("name") ?? "";
    const isListed = indexes.has(anchor) && anchor.origin === ORIGIN && !anchor.isContentEditable;
    return isListed ? [[indexes.get(anchor), stripOrigin(anchor.href), names.has(fragment) || names.has(decoded)]] : [];
  });
  const hasHandlerAttribute = document.querySelector("[onclick], [onhashchange]") !== null;
  return { elements, has_scripts: document.scripts.length > 0 || hasHandlerAttribute };
}

/**
 * Activate the link to `url` in this tab. Return whether the page has one.
 * @param {{url: string}} options
 */
function openLink({ url }) {
  const anchor = listAnchors().find((candidate) => stripOrigin(candidate.href) === url);
  anchor?.removeAttribute("target");
  anchor?.click();
  return anchor !== undefined;
}

/** Go back to the previous history entry. The page may block that, so the wait has a timeout. */
function goBack() {
  return new Promise((resolve) => {
    addEventListener("popstate", () => resolve(null), { once: true });
    setTimeout(resolve, 1000);
    history.back();
  });
}

function describeDestination() {
  const elements = [...document.querySelectorAll("body *")].filter((element) => getBuiltIns(element).checkVisibility());
  const headings = elements.filter((element) => /^h[1-3]$/.test(element.localName));
  const main = /** @type {HTMLElement | null} */ (document.querySelector("main") ?? document.body);
  const texts = [document.title, ...headings.slice(0, 4).map((heading) => heading.textContent), main?.innerText ?? ""];
  // A router that matches no route leaves only the site's navigation.
  const hasContent = elements.some((element) => {
    const builtIns = getBuiltIns(element);
    const hasText = [...builtIns.childNodes].some((child) => child instanceof Text && child.data.trim());
    const hasGraphic = builtIns.shadowRoot || builtIns.matches("img, svg, canvas, video, iframe, embed, object, input, textarea, select");
    return (hasText || hasGraphic) && (builtIns.closest("main") || !builtIns.closest("nav, footer, header:has(nav)"));
  });
  const hasBodyText = [...(document.body?.childNodes ?? [])].some((child) => child instanceof Text && child.data.trim());
  return {
    headings: texts.map((text) => text.replace(/\s+/g, " ").trim().slice(0, 200).toWellFormed()),
    anchors: listAnchorNames(),
    is_blank: document.contentType === "text/html" && !hasContent && !hasBodyText,
  };
}
