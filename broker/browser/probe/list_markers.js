/**
 * Returns a box that contains the marker of a list item. Styles give the marker's size but not its position.
 * @param {Element} item
 * @param {number[]} itemBox The left, top, right and bottom of `item`.
 * @returns {number[]}
 */
function getMarkerBox(item, itemBox) {
  const style = getComputedStyle(item);
  const markerStyle = getComputedStyle(item, "::marker");
  const fontSize = parseFloat(markerStyle.fontSize);
  const width = parseFloat(markerStyle.width) || fontSize * 1.5;
  const isRightToLeft = style.direction === "rtl";
  const inset = parseFloat(style.borderInlineStartWidth) + parseFloat(style.paddingInlineStart);
  const offset = style.listStylePosition === "inside" ? inset : -width;
  const left = isRightToLeft ? itemBox[2] - offset - width : itemBox[0] + offset;
  // The marker is on the baseline of the first line, which a child's margin or a larger font can move down.
  const range = new Range();
  const walker = item.ownerDocument.createTreeWalker(item, NodeFilter.SHOW_TEXT, (text) =>
    text.nodeValue?.trim() ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP,
  );
  range.selectNodeContents(walker.nextNode() ?? item);
  const firstLine = range.getClientRects()[0];
  const lineBottom = firstLine ? itemBox[1] + firstLine.bottom - item.getBoundingClientRect().top : itemBox[1];
  return [left, itemBox[1], left + width, Math.max(lineBottom, itemBox[1] + fontSize * 1.5)];
}
