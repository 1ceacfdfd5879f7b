function select({ css }) {
  try {
    const found = roots().flatMap((root) => [...root.querySelectorAll(css)]);
    return [...new Set(found.map(indexOf))].filter((index) => index !== null).sort((a, b) => a - b);
  } catch {
    return null;
  }
}
