function target_shapes({ nodes: chosen }) {
  const isInert = inertness(), origins = new Map();
  return chosen.map((index) => {
    const element = nodes[index], style = getComputedStyle(element), inner = getBuiltIns(element).ownerDocument;
    if (!origins.has(inner)) origins.set(inner, pageOrigin(inner));
    if (element.localName === "area") return [[], [], 0, false, false, false, null, placesOfArea(element, origins.get(inner), isInert)];
    const origin = origins.get(inner), lines = Array.from(getBuiltIns(element).getClientRects(), (line) => edges(line, origin));
    const pseudos = (generating.size ? [element, ...element.children] : []).filter((each) => generating.has(each)).flatMap((each) =>
      ["::before", "::after"].flatMap((side) => {
        const pseudo = getComputedStyle(each, side);
        const takesPointer = pseudo.content !== "none" && /absolute|fixed/.test(pseudo.position) && pseudo.display !== "none" && pseudo.pointerEvents !== "none";
        return takesPointer ? [pseudoBox(each, null, pseudo, origin, side)] : [];
      }),
    );
    const control = element.localName === "label" ? element.control : null, corner = style.borderTopLeftRadius;
    const shorter = lines.length ? Math.min(lines[0][2] - lines[0][0], lines[0][3] - lines[0][1]) : 0;
    const radius = Math.min(shorter / 2, (parseFloat(corner) || 0) * (corner.includes("%") ? shorter / 100 : 1));
    const disabled = (control ?? element).matches(":disabled") || getEffectiveAttribute(control ?? element, "aria-disabled") === "true" || isInert(element);
    return [lines.length > 1 ? lines : [], pseudos, round(radius), style.pointerEvents !== "none", hasNativeSize(element, style), disabled, control && indexOf(control)];
  });
}

// Each image that uses the area's map, with the box around the area there.
function placesOfArea(area, origin, isInert) {
  const map = area.closest("map"), names = [map?.name, map?.id].filter(Boolean).map((name) => `#${name}`);
  const images = [...area.getRootNode().querySelectorAll("img[usemap]")].filter((image) => names.includes(image.useMap) && indexes.has(image) && !isInert(image));
  const coords = area.coords.split(/[\s,;]+/).filter(Boolean).map((each) => parseFloat(each) || 0), shape = area.shape.toLowerCase();
  const [x, y, radius] = coords, points = shape.startsWith("circ") ? [x - radius, y - radius, x + radius, y + radius] : shape.startsWith("poly") ? coords : coords.slice(0, 4);
  return images.flatMap((image) => {
    const box = edges(image.getBoundingClientRect(), origin), sizes = [image.offsetWidth, image.offsetHeight];
    const along = (axis) => points.filter((_, place) => place % 2 === axis).map((at) => box[axis] + (at * (box[axis + 2] - box[axis])) / sizes[axis]);
    const around = shape === "default" ? box : [Math.min(...along(0)), Math.min(...along(1)), Math.max(...along(0)), Math.max(...along(1))];
    return around.every(Number.isFinite) ? [[indexes.get(image), around.map(round)]] : [];
  });
}

function hasNativeSize(element, style) {
  if (!/^(input|select|button)$/.test(element.localName) || style.appearance === "none" || style.transform !== "none" || style.zoom !== "1") return false;
  const given = getBuiltIns(element).computedStyleMap(), isUnset = (name) => /^(auto|none)$/.test(given.get(name));
  if (!["width", "height", "max-width", "max-height"].every(isUnset)) return false;
  if (/^(checkbox|radio|range)$/.test(element.type)) return true;
  const padding = /^(button|submit|reset)$/.test(element.type) ? /^1px 6px$/ : /^(0px|1px 2px|0px 0px 0px 1px)$/;
  return style.fontSize.startsWith("13.33") && style.lineHeight === "normal" && padding.test(style.padding) && (element.type === "file" || style.borderTopWidth !== "0px");
}
