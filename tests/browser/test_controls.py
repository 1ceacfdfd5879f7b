"""Tests for ElementInternals, inertness, re-created rows and the key events of `fill`."""

import pytest

from tests.support import build_page_html, evaluate_cases, write_file_tree

pytestmark = pytest.mark.xdist_group("controls")


def define_element(markup, constructor):
    return f"""{markup}<style>
x-control {{ display: inline-block; min-width: 30px; min-height: 30px; border: 1px solid }}
</style><script>customElements.define("x-control", class extends HTMLElement {{
  static formAssociated = true;
  constructor() {{ super(); const internals = this.attachInternals(); {constructor} }}
}})</script>"""


def require_state(target, state):
    return {"rule": "element", "target": target, "is": state}


def require_text(text):
    return {"rule": "text", "present": text}


def require_value(value, target="#field"):
    return {"rule": "element", "target": target, "value": value}


def build_list(script, row_style=""):
    return f"""<p id="note"></p><div id="list" style="height:200px;overflow:auto;position:relative"></div>
<style>#list button {{ display: block; width: 200px; height: 40px; {row_style} }}</style><script>
list.onclick = ({{ target }}) => (note.textContent = target.textContent + " selected");
{script}; render()</script>"""


SWITCH = define_element(
    '<label for="control">Alerts</label><x-control id="control"></x-control>',
    """internals.role = "switch"; internals.ariaChecked = "false";
this.onclick = () => (internals.ariaChecked = String(internals.ariaChecked === "false"))""",
)
TEXT_FIELD = define_element(
    '<x-control id="field"></x-control>',
    """internals.ariaLabel = "Email"; internals.role = "textbox";
this.attachShadow({ mode: "closed", delegatesFocus: true }).innerHTML = "<input>";
internals.setValidity({ valueMissing: true }, "Required")""",
)
DISABLED_BUTTON = define_element(
    "<x-control>Save</x-control>", 'internals.role = "button"; internals.ariaDisabled = "true"'
)
NAMED_IMAGE = define_element("<x-control></x-control>", 'internals.role = "img"; internals.ariaLabel = "Chart"')
LIST_ITEM = define_element("<ul><x-control>One</x-control></ul>", 'internals.role = "listitem"')
UNNAMED_SWITCH = define_element('<x-control tabindex="0"></x-control>', 'internals.role = "switch"')
STACKED_DIALOGS = """<div id="host"></div>
<dialog id="lower" style="height:300px"><button>Lower</button></dialog><script>
host.attachShadow({ mode: "open" }).innerHTML = "<dialog><button>Upper</button></dialog>";
lower.showModal(); host.shadowRoot.firstChild.showModal()</script>"""
MODAL_IN_INERT = """<div style="interactivity:inert"><dialog id="ask"><button>Save</button></dialog></div>
<script>ask.showModal()</script>"""
RENDER_ROWS = """const render = () => (list.innerHTML = "<div>" +
  Array.from({ length: 30 }, (_, index) => `<button>Room ${index}</button>`).join("") + "</div>")"""
RECREATED_ROWS = RENDER_ROWS + '; list.addEventListener("scroll", render)'
RECYCLED_ROWS = """list.innerHTML = '<div style="height:4000px"></div>' + "<button></button>".repeat(12);
const render = () => list.querySelectorAll("button").forEach((row, offset) => {
  const index = Math.floor(list.scrollTop / 40) + offset;
  row.textContent = `Room ${index}`;
  row.style.top = `${index * 40}px`;
});
list.addEventListener("scroll", render)"""
GRADIENT_ROW = "background: linear-gradient(#fff, #eee);"
CODE_FIELDS = """<input id="field" maxlength="1"><input maxlength="1"><input maxlength="1" id="last"><script>
onkeyup = ({ target }) => requestAnimationFrame(() => target.nextElementSibling.focus())</script>"""
MASKED_FIELD = """<input id="field" value="99/99"><script>field.onkeydown = (event) => {
  if (!/\\d/.test(event.key)) event.preventDefault();
  else if (field.value.length === 2) field.value += "/";
}</script>"""
KEY_LOG = """<input id="field"><p id="log"></p>
<script>field.onkeyup = ({ key }) => (log.textContent += `[${key}]`)</script>"""
CHAT_FIELD = """<textarea id="field" onkeydown="if (event.key === 'Enter') this.value = 'Sent'"></textarea>"""
LONG_VALUE = "Zeile für Zeile\tüber 😀\n" * 400
# Each case is (body, requirement, expected outcome), followed by its steps.
CASES = {
    "internals-check": (
        SWITCH,
        require_state('switch "Alerts"', "checked"),
        "pass",
        *[{"check": 'switch "Alerts"'}] * 2,
    ),
    "internals-unchecked": (SWITCH, require_state('switch "Alerts"', "checked"), "fail"),
    "internals-fill": (TEXT_FIELD, require_value("a@b.c"), "pass", {"fill": 'textbox "Email"', "with": "a@b.c"}),
    "internals-invalid": (TEXT_FIELD, require_state('textbox "Email"', "invalid"), "pass"),
    "internals-disabled": (DISABLED_BUTTON, require_state('button "Save"', "disabled"), "pass"),
    "internals-overridden": (
        NAMED_IMAGE.replace("<x-control>", '<x-control role="button" aria-label="Zoom">'),
        require_state('button "Zoom"', "visible"),
        "pass",
    ),
    "internals-form-value": (
        define_element('<x-control id="field">★★★</x-control>', 'internals.setFormValue("3")'),
        require_value("3"),
        "pass",
    ),
    "internals-axe": (LIST_ITEM, {"rule": "axe", "only": ["list"]}, "pass"),
    "internals-target-size": (
        UNNAMED_SWITCH.replace("30px", "10px")
        .replace("<style>", "<x-control></x-control><style>")
        .replace(' tabindex="0"', ""),
        {"rule": "target-size"},
        "fail",
    ),
    "css-inert": (
        '<div style="interactivity:inert"><button>Save</button></div>',
        require_state('button "Save"', "enabled"),
        "fail",
    ),
    "css-inert-descendant": (
        '<div style="interactivity:inert"><button style="interactivity:auto">Save</button></div>',
        require_state('button "Save"', "enabled"),
        "fail",
    ),
    "modal-in-inert": (MODAL_IN_INERT, {"rule": "reachable", "target": 'button "Save"'}, "pass"),
    "upper-dialog": (STACKED_DIALOGS, {"rule": "reachable", "target": 'button "Upper"'}, "pass"),
    "lower-dialog": (STACKED_DIALOGS, require_state('button "Lower"', "enabled"), "fail"),
    "stacked-contrast": (
        STACKED_DIALOGS.replace("<button>Up", "<button style='color:#ccc'>Up"),
        {"rule": "contrast"},
        "fail",
    ),
    "recreated-reachable": (
        build_list(RECREATED_ROWS),
        {"rule": "reachable", "target": "button", "each": True},
        "pass",
    ),
    "recreated-contrast": (build_list(RECREATED_ROWS, GRADIENT_ROW), {"rule": "contrast"}, "pass"),
    "recreated-low-contrast": (
        build_list(RECREATED_ROWS, GRADIENT_ROW + "&:last-child { color: #bbb }"),
        {"rule": "contrast"},
        "fail",
    ),
    "recreated-click": (
        build_list(RENDER_ROWS + "; list.onscroll = render"),
        require_text("Room 22 selected"),
        "pass",
        {"click": 'button "Room 22"'},
    ),
    "recycled-click": (
        build_list(RECYCLED_ROWS, "position: absolute"),
        require_text("Room 10 selected"),
        "pass",
        {"click": 'button "Room 10"'},
    ),
    "fill-code": (CODE_FIELDS, require_value("9", "#last"), "pass", {"fill": "#field", "with": "489"}),
    "fill-mask": (MASKED_FIELD, require_value("12/28"), "pass", {"fill": "#field", "with": "12x28"}),
    "fill-keys": (KEY_LOG, require_text("[A][é][東][😀]"), "pass", {"fill": "#field", "with": "Aé東😀"}),
    "fill-long": (CHAT_FIELD, require_value(LONG_VALUE), "pass", {"fill": "#field", "with": LONG_VALUE}),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project_directory = tmp_path_factory.mktemp("controls")
    cases = []
    for name, (body, requirement, _, *steps) in CASES.items():
        write_file_tree(project_directory, {f"site/{name}.html": build_page_html(body)})
        cases.append({"id": name, "file": f"{name}.html", "require": requirement, "state": {"steps": steps}})
    return evaluate_cases(project_directory, cases)


@pytest.mark.parametrize("name", CASES)
def test_control_has_expected_outcome(results, name):
    assert results[name]["outcome"] == CASES[name][2], str(results[name])
