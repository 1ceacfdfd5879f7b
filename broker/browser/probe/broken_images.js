function broken_images() {
  const broken = (each) => each.localName === "img" && each.currentSrc && each.complete && !each.naturalWidth;
  return nodes.filter(broken).map((each) => indexes.get(each));
}
