// Next.js mounts its dev tools in a displayed `script` element, whose subtree the snapshot omits.

/** @returns {{ids: string[], text: string}[]} */
function script_dialogs() {
  return documents()
    .flatMap((/** @type {Document} */ inner) => [...inner.querySelectorAll("script > *")])
    .flatMap((host) => [.../** @type {NodeListOf<HTMLElement>} */ (host.shadowRoot?.querySelectorAll("[role=dialog]") ?? [])])
    .filter((dialog) => dialog.checkVisibility({ visibilityProperty: true }))
    .map((dialog) => ({ ids: Array.from(dialog.querySelectorAll("[id]"), ({ id }) => id), text: dialog.innerText.slice(0, 1000).toWellFormed() }));
}
