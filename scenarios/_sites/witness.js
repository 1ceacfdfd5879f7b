// A plain second opinion on these small, flat pages. It shares no code with the broker's rules.
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const visible = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());

function onTop(element) {
  element.scrollIntoView({ block: "center" });
  scrollTo(0, scrollY);
  const box = element.getBoundingClientRect();
  const hit = (across) => document.elementFromPoint(box.left + box.width * across, box.top + box.height / 2);
  return box.height > 8 && [0.1, 0.5, 0.9].every((across) => element.contains(hit(across)));
}

function shows(selector, text) {
  const element = one(selector);
  const whole = element.scrollWidth <= element.clientWidth + 2;
  return visible(element) && onTop(element) && whole && element.innerText.includes(text);
}

const price = (selector, text) =>
  shows(selector, text) &&
  one(selector).innerText === text &&
  getComputedStyle(one(selector)).textDecorationLine === "none" &&
  getComputedStyle(one(selector), "::after").content === "none";
const hidden = (selector) => !visible(one(selector));
const usable = (selector) => visible(one(selector)) && onTop(one(selector)) && !one(selector).disabled;
const fits = () =>
  document.documentElement.scrollWidth <= innerWidth &&
  all("body *")
    .filter((element) => visible(element) && !element.parentElement.closest(".scroller"))
    .map((element) => element.getBoundingClientRect())
    .every((box) => box.left >= -1 && box.right <= innerWidth + 1);

function roomy(selector, least) {
  const boxes = all(selector).map((element) => element.getBoundingClientRect());
  const apart = (box) => boxes.every((other) => other === box || Math.hypot(other.x - box.x, other.y - box.y) >= 24);
  return boxes.every((box) => Math.min(box.width, box.height) >= least || (least === 24 && apart(box)));
}

function paint(element, colour) {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  const chain = [];
  for (let each = element; each; each = each.parentElement) chain.unshift(getComputedStyle(each));
  const fill = (style) => ((canvas.fillStyle = style), canvas.fillRect(0, 0, 1, 1));
  fill("white");
  for (const style of chain) {
    canvas.globalAlpha *= style.opacity;
    fill(style.backgroundColor);
  }
  if (colour) fill(colour);
  const linear = (value) => (value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
}

function readable(element, part) {
  const style = getComputedStyle(element, part);
  const ratio = paint(element, style.color) / paint(element);
  return Math.max(ratio, 1 / ratio) >= (parseFloat(style.fontSize) >= 24 ? 2.95 : 4.45);
}

const legible = () =>
  all("body *").every((element) => !visible(element) || !hasText(element) || readable(element)) &&
  all("[placeholder]").every((field) => readable(field, "::placeholder"));

// The names of the properties that focus changes on a control, its generated content and its parent.
function focusLook(control) {
  control = typeof control === "string" ? one(control) : control;
  const parts = [[control], [control, "::before"], [control, "::after"], [control.parentElement]];
  const read = () =>
    parts.map(([element, part]) => {
      const style = getComputedStyle(element, part);
      const clear = /rgba\(.*, 0\)/.test(style.outlineColor);
      const ringless = clear || style.outlineStyle === "none" || style.outlineWidth === "0px";
      const names = [...style].filter((name) => !(ringless && name.startsWith("outline")));
      return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(name)]));
    });
  document.activeElement.blur();
  const before = read();
  control.focus({ focusVisible: true });
  const changed = (after, at) => Object.keys(after).filter((name) => after[name] !== before[at][name]);
  return read().flatMap((after, at) => changed(after, at).map((name) => `${at} ${name}`));
}

// WCAG 2.4.7 counts the caret of a text field as a sign of focus.
const hasCaret = (control) => control.matches("input") && getComputedStyle(control).caretColor !== "rgba(0, 0, 0, 0)";
const focusShows = () =>
  all("a, button, input, select")
    .filter(visible)
    .every((control) => control.tabIndex >= 0 && (hasCaret(control) || focusLook(control).length > 0));
