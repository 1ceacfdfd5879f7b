// Paints over secrets for a picture, without moving anything. Called with none, it takes the paint off.
var concealing = [];

function readConcealableTexts() {
  const texts = [], roots = [...documents()];
  for (const root of roots) {
    const walker = (root.ownerDocument ?? root).createTreeWalker(root);
    let text = "";
    for (let node; (node = walker.nextNode()); ) {
      if (getBuiltIns(node).shadowRoot) roots.push(getBuiltIns(node).shadowRoot);
      if (node.nodeType === Node.TEXT_NODE && !["script", "style"].includes(node.parentNode.localName)) text += node.data;
      if (typeof node.value === "string") texts.push(node.value.toWellFormed());
    }
    texts.push(text.toWellFormed());
  }
  return texts;
}

function conceal({ secrets }) {
  for (const undo of concealing.splice(0)) undo();
  const wanted = secrets.map((secret) => new RegExp(secret.replace(/[^\w\s]/g, "\\$&"), "gi"));
  for (const inner of secrets.length ? documents() : []) {
    const view = inner.defaultView, ranges = [], sheet = new view.CSSStyleSheet();
    sheet.replaceSync("::highlight(broker-secret) { color: transparent; background: #555; text-shadow: none }");
    const roots = [inner];
    for (const root of roots) {
      const walker = inner.createTreeWalker(root), pieces = [];
      let text = "";
      for (let node; (node = walker.nextNode()); ) {
        if (getBuiltIns(node).shadowRoot) roots.push(getBuiltIns(node).shadowRoot);
        if (node.nodeType === Node.TEXT_NODE) pieces.push([node, text.length]), (text += node.data);
        if (typeof node.value === "string" && wanted.some((secret) => node.value.search(secret) >= 0)) {
          const field = node;
          field.style.webkitTextSecurity = "disc";
          concealing.push(() => (field.style.webkitTextSecurity = ""));
        }
      }
      const at = (offset) => {
        const [node, start] = pieces.findLast(([, start]) => start <= offset);
        return [node, offset - start];
      };
      for (const found of wanted.flatMap((secret) => [...text.matchAll(secret)])) {
        const range = inner.createRange(), [last, offset] = at(found.index + found[0].length - 1);
        range.setStart(...at(found.index));
        range.setEnd(last, offset + 1);
        ranges.push(range);
      }
      root.adoptedStyleSheets.push(sheet);
    }
    view.CSS.highlights.set("broker-secret", Object.assign(new view.Highlight(...ranges), { priority: TOP_PRIORITY }));
    concealing.push(() => view.CSS.highlights.delete("broker-secret"));
  }
}
