function glyphs({ runs: chosen }) {
  const range = new Range();
  return chosen.map((index) => {
    const { source: text, start = 0, end } = runs[index], origin = pageOrigin(text.ownerDocument);
    let offset = start;
    return [...text.data.slice(start, end)].map((character) => {
      range.setStart(text, offset);
      range.setEnd(text, (offset += character.length));
      return edges(range.getBoundingClientRect(), origin);
    });
  });
}
