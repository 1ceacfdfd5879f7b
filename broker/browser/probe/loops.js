function loops() {
  const endless = ({ effect }) => indexes.has(effect?.target) && effect.getTiming().iterations === Infinity;
  return roots().flatMap((root) => root.getAnimations()).filter(endless).map(({ effect }) => {
    const style = getComputedStyle(effect.target, effect.pseudoElement), frames = {};
    for (const { offset, computedOffset, easing, composite, ...values } of effect.getKeyframes())
      for (const name in values) (frames[name] ??= []).push(String(values[name]).slice(0, 200).toWellFormed());
    return [indexes.get(effect.target), style.width, style.height, style.borderTopLeftRadius, frames];
  });
}
