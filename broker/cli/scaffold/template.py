"""Template for the initial `broker.toml`."""

import orjson

from broker.cli.scaffold.archetypes import COMMON_CHECKS, Archetype
from broker.cli.scaffold.frameworks import Framework
from broker.cli.scaffold.page_summary import PageSummary, format_button_target
from broker.core.plan import Table

_SIGN_IN_STEPS = [{"fill": "input[type=password]", "with": "${TEST_PASSWORD}"}, {"press": "Enter"}]


def render_contract(framework: Framework, archetype: Archetype, page_summary: PageSummary) -> str:
    app = _format_toml_table("[app]", framework.app)
    if "{port}" in framework.app.get("url", ""):
        app += "\n# {port} is a free port, also given as $PORT, so your own dev server can keep running."
    sections = [
        f'# What "done" means here ({framework.name}). Edit it, then run `broker check`.\n'
        "# The first check locks it; after any edit, `broker approve` locks it again.",
        app,
        _format_toml_table("[viewports]", archetype.viewports),
        _format_toml_table(
            "[states.home]",
            {"path": "/"} | ({"lands": page_summary.redirect_path} if page_summary.redirect_path else {}),
        ),
        '# Every page that links, a sitemap or the files lead to. Add skip = ["/drafts/**"] to leave some out.\n'
        '# A requirement applies to all states, so give one about a single page its own: states = ["home"].\n'
        + _format_toml_table("[states.pages]", {"path": "/**"}),
    ]
    if page_summary.user_field:
        steps = [{"fill": page_summary.user_field, "with": "${TEST_USER}"}, *_SIGN_IN_STEPS]
        login = _format_toml_table("[states.signed-in]", {"steps": steps, "lands": "/account"})
        sections.append(
            _format_suggestion("The page has a login. ${NAME} comes from the environment and is never shown.", login)
        )
    if page_summary.heading:
        heading = {"id": "heading", "rule": "text", "present": page_summary.heading, "states": ["home"]}
        sections.append("# From the page as it is now.\n" + _format_toml_table("[[require]]", heading))
    sections += [_format_toml_table("[[require]]", check) for check in [*COMMON_CHECKS, *archetype.checks]]
    suggestions, suggested_state = [], dict[str, object](mock=[archetype.mock])
    if page_summary.button:
        button = format_button_target(page_summary.button)
        main_action = {"id": "main-action", "rule": "reachable", "target": button, "states": ["home"]}
        suggestions.append(_format_toml_table("[[require]]", main_action))
        suggested_state["steps"] = [{"click": button}]
    suggestions += [
        _format_toml_table(f"[states.{archetype.state}]", suggested_state),
        _format_toml_table(
            "[[require]]", {"rule": "text", "present": archetype.expected_text, "states": [archetype.state]}
        ),
    ]
    sections.append(
        _format_suggestion("Worth adding, in your own words. `broker rules` lists what can be required.", *suggestions)
    )
    return "\n\n".join(sections) + "\n"


def _format_suggestion(explanation: str, *tables: str) -> str:
    return "\n".join(f"# {line}" for text in (explanation, *tables) for line in text.split("\n"))


def _format_toml_table(header: str, keys: Table) -> str:
    return "\n".join([header, *(f"{key} = {_format_toml_value(value)}" for key, value in keys.items())])


def _format_toml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_format_toml_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_toml_value, value)) + "]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return orjson.dumps(value).decode()
