// uses: built_ins
// Reads the default role, name and states that a custom element sets through ElementInternals.

/**
 * Return what internals_hook.js reports for `element`, or null if it has no ElementInternals.
 * @param {Element} element
 * @returns {{aria: Record<string, string>, formValue: string | null} | null}
 */
function readInternals(element) {
  if (!getBuiltIns(element).localName.includes("-")) return null;
  let internals = null;
  /** @param {Event} event */
  const onResponse = (event) => (internals = JSON.parse(/** @type {CustomEvent} */ (event).detail));
  element.addEventListener("broker-internals-response", onResponse);
  element.dispatchEvent(new CustomEvent("broker-internals-request"));
  element.removeEventListener("broker-internals-response", onResponse);
  return internals;
}

/**
 * Return the ARIA properties of the ElementInternals of `element` as [attribute name, value] pairs.
 * @param {Element} element
 * @returns {[string, string][]}
 */
function getDefaultAriaAttributes(element) {
  const properties = Object.entries(readInternals(element)?.aria ?? {});
  return properties.map(([name, value]) => [name.toLowerCase().replace(/^aria/, "aria-"), value.toWellFormed()]);
}

/**
 * Return attribute `name` of `element`, or else its default from ElementInternals.
 * @param {Element} element
 * @param {string} name
 */
function getEffectiveAttribute(element, name) {
  return getBuiltIns(element).getAttribute(name) ?? getDefaultAriaAttributes(element).find(([key]) => key === name)?.[1] ?? null;
}

/**
 * Return the labels of `element`. A form-associated custom element has no `labels` property.
 * @param {Element & {labels?: Iterable<HTMLLabelElement> | null}} element
 */
function getLabels(element) {
  if (!getBuiltIns(element).localName.includes("-") || !getBuiltIns(element).matches(":enabled, :disabled")) return [...(element.labels ?? [])];
  const root = /** @type {Document | ShadowRoot} */ (getBuiltIns(element).getRootNode());
  return [...root.querySelectorAll("label")].filter((label) => label.control === element);
}

/**
 * Return the only text field in the shadow tree of `element`, or else `element`.
 * @param {Element} element
 */
function findInnerField(element) {
  const fields = getBuiltIns(element).shadowRoot?.querySelectorAll("input:not([type=hidden]), textarea, select, [contenteditable]");
  return fields?.length === 1 ? fields[0] : element;
}
