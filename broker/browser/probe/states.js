// uses: focus
function states({ nodes: chosen, attributes }) {
  const focused = focusedElement();
  return chosen.map((index) => {
    const element = nodes[index], control = getBuiltIns(element).closest("label")?.control ?? element;
    const secret = [control, findInnerField(control)].some((each) => each.type === "password" || /password/i.test(each.getAttribute("autocomplete") ?? ""));
    const attribute = (name) => (secret && name.toLowerCase() === "value" ? null : getEffectiveAttribute(element, name) ?? getEffectiveAttribute(control, name));
    return {
      control: indexOf(control),
      checked: control.matches(":checked:not(:indeterminate)") || (control.localName !== "input" && ["aria-checked", "aria-pressed", "aria-selected"].some((name) => getEffectiveAttribute(control, name)?.toLowerCase() === "true")),
      invalid: control.matches(":invalid") || !/^(false)?$/i.test(getEffectiveAttribute(control, "aria-invalid") ?? ""),
      focused: focused !== null && (holds(control, focused) || control.closest("a, button, summary") === focused || focused.ariaActiveDescendantElement === control),
      secret,
      values: valuesOf(control).map((value) => value.toWellFormed()),
      attributes: attributes.map((name) => attribute(name)?.toWellFormed() ?? null),
    };
  });
}

function valuesOf(control) {
  if (control.localName === "select") return ["label", "value"].flatMap((name) => [...control.selectedOptions].map((option) => option[name]));
  if (/^(input|textarea|output|progress|meter)$/.test(control.localName)) return [String(control.value)];
  const stated = [...["aria-valuetext", "aria-valuenow"].map((name) => getEffectiveAttribute(control, name)), readInternals(control)?.formValue].filter(Boolean);
  const field = findInnerField(control);
  if (field !== control) stated.push(...valuesOf(field));
  if (stated.length) return stated;
  return control.isContentEditable || control.matches("[role=textbox], [role=combobox]") ? [control.innerText.trim()] : [];
}
