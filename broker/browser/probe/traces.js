// Where and how the elements that hold these words stand, so that a moment in which they did not change is skipped.
function traces({ words }) {
  requireClosedShadowRoots();
  const fold = (text) => text.normalize("NFC").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const holders = new Set(), scopes = [];
  let all = "", generated = false;
  const walk = (root) => {
    const walker = (root.ownerDocument ?? root).createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    scopes.push(root);
    while (walker.nextNode()) {
      const node = getBuiltIns(walker.currentNode), isText = node.nodeType === 3, element = isText ? parentOf(node) : walker.currentNode;
      if (node.shadowRoot) walk(node.shadowRoot);
      if (UNRENDERED.has(element.localName)) continue;
      // Generated content can take its words from an attribute.
      const text = fold(isText ? node.data : [node.value ?? "", node.placeholder ?? "", ...Object.values(node.dataset ?? {})].join(""));
      all += text;
      if (text && words.some((word) => text.includes(word) || word.includes(text))) holders.add(element);
    }
  };
  documents().forEach(walk);
  const missing = words.filter((word) => !all.includes(word));
  if (missing.length) {
    const styled = fold(scopes.flatMap(allRules).map((rule) => rule.style?.content ?? "").join(""));
    if (!missing.every((word) => styled.includes(word))) return null;
    generated = true;
  }
  const facts = [...holders].map((element) => {
    const box = screenBox(element), top = stackAt((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)[0];
    const styles = [...lineage(element)].map((each) => { const style = getComputedStyle(each); return [boxStyle(style), style.color]; });
    return [box, getBuiltIns(element).value ?? getBuiltIns(element).textContent, styles, top?.localName, top?.className, top && boxStyle(getComputedStyle(top))];
  });
  let hash = 0;
  for (const character of JSON.stringify(facts) + (generated ? document.documentElement.outerHTML : "")) hash = (Math.imul(hash, 31) + character.codePointAt(0)) | 0;
  return String(hash);
}
