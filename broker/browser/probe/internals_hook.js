// Runs in the page's own world before its scripts. Only the element itself can access its ElementInternals, so this
// hook reports them to `readInternals` in internals.js.
(() => {
  const { CustomEvent, JSON: { stringify } } = window;
  const { addEventListener, dispatchEvent } = EventTarget.prototype;
  const propertyNames = Object.keys(ElementInternals.prototype).filter((name) => /^(role|aria(?!.*Elements?$).*)$/.test(name));
  /** @type {WeakMap<ElementInternals, unknown>} */
  const formValues = new WeakMap();

  /** @param {ElementInternals} internals */
  const serializeInternals = (internals) => {
    const entries = propertyNames.map((name) => [name, Reflect.get(internals, name)]).filter(([, value]) => value !== null);
    const aria = Object.fromEntries(entries), formValue = formValues.get(internals);
    // Element references cannot be serialized, so the name that they give is reported as `ariaLabel`.
    const label = internals.ariaLabelledByElements?.map((element) => element.ariaLabel || element.textContent).join(" ").trim();
    if (label) aria.ariaLabel = label;
    return stringify({ aria, formValue: typeof formValue === "string" ? formValue : null });
  };

  HTMLElement.prototype.attachInternals = new Proxy(HTMLElement.prototype.attachInternals, {
    apply(attachInternals, element) {
      const internals = attachInternals.call(element);
      addEventListener.call(element, "broker-internals-request", () => {
        dispatchEvent.call(element, new CustomEvent("broker-internals-response", { detail: serializeInternals(internals) }));
      });
      return internals;
    },
  });
  ElementInternals.prototype.setFormValue = new Proxy(ElementInternals.prototype.setFormValue, {
    apply(setFormValue, internals, parameters) {
      Reflect.apply(setFormValue, internals, parameters);
      formValues.set(internals, parameters[0]);
    },
  });
})();
