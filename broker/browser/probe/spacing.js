function spacing({ properties }) {
  const [distinct, intern] = interner();
  const of = nodes.map((element) => {
    const computed = getBuiltIns(element).computedStyleMap();
    const values = properties.map((name) => String(computed.get(name) ?? ""));
    return intern(values.join("\n"), () => values);
  });
  return { distinct, of };
}
