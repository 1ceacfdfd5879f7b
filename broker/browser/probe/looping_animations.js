// uses: time
// The endless animations that may be loading indicators. See `LoopingAnimation` in facts/content.py.

/**
 * Return the range of the rotation about the z axis in `keyframes`.
 * @param {ComputedKeyframe[]} keyframes
 */
function measureRotationDegrees(keyframes) {
  /** @type {Record<string, number>} */
  const degreesPerUnit = { deg: 1, turn: 360, rad: 180 / Math.PI };
  const angles = keyframes.map(({ transform, rotate }) => {
    const match = /(?:rotateZ?\(|rotate3d\(0, 0, 1, |^)(-?[\d.]+)(deg|turn|rad)/.exec(String(rotate ?? transform));
    return match ? Number(match[1]) * degreesPerUnit[match[2]] : 0;
  });
  return Math.round(Math.max(...angles) - Math.min(...angles));
}

function looping_animations() {
  /** @type {[number, string | null, number, string[], number, number, number][]} */
  const rows = [];
  /**
   * @param {Element} element
   * @param {string | null} pseudo
   * @param {number} periodMs
   * @param {string[]} properties
   * @param {number} rotationDegrees
   */
  function addRow(element, pseudo, periodMs, properties, rotationDegrees) {
    // The snapshot omits the shapes of an icon, so their `svg` stands for them.
    const index = indexOf(element);
    if (index === null) return;
    const style = getComputedStyle(nodes[index], pseudo), box = getBuiltIns(nodes[index]).getBoundingClientRect();
    rows.push([index, pseudo, Math.round(periodMs), properties, rotationDegrees, round(parseFloat(style.width) || box.width), round(parseFloat(style.height) || box.height)]);
  }
  for (const root of roots()) {
    for (const { effect, playState } of root.getAnimations()) {
      if (!effect?.target || playState === "paused" || effect.getTiming().iterations !== Infinity) continue;
      const keyframes = effect.getKeyframes();
      const properties = [...new Set(keyframes.flatMap(Object.keys))].filter((name) => !/^(offset|computedOffset|easing|composite)$/.test(name));
      addRow(effect.target, effect.pseudoElement, Number(effect.getComputedTiming().duration), properties, measureRotationDegrees(keyframes));
    }
    for (const element of root.querySelectorAll(":is(animate, animateTransform)[repeatCount=indefinite][dur]")) {
      const duration = element.getAttribute("dur"), periodMs = parseFloat(duration) * (duration.endsWith("ms") ? 1 : 1000);
      if (periodMs) addRow(element, null, periodMs, [], element.getAttribute("type") === "rotate" ? 360 : 0);
    }
    for (const element of root.querySelectorAll("progress:indeterminate")) addRow(element, null, 0, [], 0);
  }
  return rows;
}

/** @param {{node: number}} options */
async function scrollToNode({ node }) {
  getBuiltIns(nodes[node]).scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  await nextFrame();
  await nextFrame();
}

/** @param {{node: number}} options */
function isNodeInView({ node }) {
  const element = nodes[node], [, top, , bottom] = screenBox(element);
  const { clientHeight } = getBuiltIns(element).ownerDocument.documentElement;
  return getBuiltIns(element).checkVisibility({ visibilityProperty: true }) && bottom >= 0 && top <= Math.max(clientHeight, topViewport()[3]);
}
