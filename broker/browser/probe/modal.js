// Finds the modal dialog that makes the rest of its document inert.

/**
 * Return the topmost modal dialog of `ownerDocument`, or undefined.
 * @param {Document} ownerDocument
 * @returns {Element | undefined}
 */
function findTopmostModal(ownerDocument) {
  /** @type {Element[]} */
  const modals = roots()
    .filter((root) => (root.ownerDocument ?? root) === ownerDocument)
    .flatMap((root) => [...root.querySelectorAll(":modal")]);
  if (modals.length < 2) return modals[0];
  // No API exposes the top layer's order, but only the topmost modal and its backdrop receive hit tests or focus.
  const hitElements = modals.map((modal) => {
    const [left, top, right, bottom] = screenBox(modal);
    return stackAt((left + right) / 2, (top + bottom) / 2, ownerDocument)[0];
  });
  const focusedModals = modals.filter((modal) => modal.matches(":focus-within")).reverse();
  const ancestors = [...hitElements, ...focusedModals].flatMap((element) => [...lineage(element)]);
  return ancestors.find((element) => modals.includes(element)) ?? modals.at(-1);
}
