var indexesBeforeZoom = new Map();

function saveIndexes() {
  indexesBeforeZoom = indexes;
}

function zoomed() {
  saveIndexes();
  const page = snapshot();
  return page.too_large ? page : { page, ...compareZoomed({ rows: page.nodes, firstNode: 0 }) };
}

function compareZoomed({ rows, firstNode }) {
  const before = indexesBeforeZoom;
  const was = nodes.map((element) => before.get(lineage(element).find((each) => before.has(each))) ?? 0);
  const truncations = rows.flatMap((row, offset) => {
    const index = firstNode + offset;
    if (!row[8]?.scrolling || indexes.get(nodes[index]) !== index) return [];
    const element = nodes[index], style = getComputedStyle(element);
    const content = element.clientHeight - parseFloat(style.paddingTop) - parseFloat(style.paddingBottom);
    return [[index, style.textWrapMode !== "nowrap", style.webkitLineClamp !== "none", parseFloat(style.lineHeight), content]];
  });
  return { was, truncations };
}
