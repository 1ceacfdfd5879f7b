// uses: reach
// The parts of steps that a pointer and keys cannot do alone.
function isChecked({ node }) {
  const control = nodes[node].control ?? nodes[node];
  return control.checked ?? getEffectiveAttribute(control, "aria-checked") === "true";
}

// Gets a field ready for typing over. Those with a picker take the value directly.
function beginFill({ node, value }) {
  const field = findInnerField(nodes[node].control ?? nodes[node]);
  if (field.readOnly || !(field.isContentEditable || (field.select && !/checkbox|radio|file|submit|button/.test(field.type)))) return "refused";
  field.focus();
  if (/date|time|month|week|color|range/.test(field.type)) return setValue(field, () => (field.value = value)), field.value === value ? "done" : "refused";
  field.select ? field.select() : field.ownerDocument.getSelection().selectAllChildren(field);
  return "type";
}

function choose({ node, value }) {
  const field = findInnerField(nodes[node].control ?? nodes[node]), options = [...(field.options ?? [])].filter((each) => !each.disabled);
  const option = options.find((each) => each.label.trim().toLowerCase() === value.toLowerCase()) ?? options.find((each) => each.value === value);
  if (option) field.focus(), setValue(field, () => (option.selected = true));
  return option !== undefined;
}

function setValue(field, set) {
  set();
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}

function isDisabledAt({ x, y }) {
  return [...lineage(stackAt(x, y)[0])].some((each) => getBuiltIns(each).matches(":disabled") || ["aria-disabled", "aria-busy"].some((name) => getEffectiveAttribute(each, name) === "true"));
}
