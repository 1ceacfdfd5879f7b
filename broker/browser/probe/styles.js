function styles({ properties, nodes: chosen, pseudo }) {
  const [distinct, intern] = interner();
  const of = (chosen?.map((index) => nodes[index]) ?? nodes).map((element) => {
    const computed = getComputedStyle(element, pseudo);
    const values = properties.map((name) => computed.getPropertyValue(name).replaceAll(ORIGIN, "").slice(0, 1000).toWellFormed());
    return intern(values.join("\n"), () => values);
  });
  return { distinct, of };
}
