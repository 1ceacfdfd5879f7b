"""Values from the running page that the initial contract uses."""

from contextlib import suppress
from typing import NamedTuple

import orjson

from broker.core.redaction import get_redactor
from broker.core.urls import is_same_page
from broker.page.analysis.locate import TargetNotFoundError, locate_target
from broker.page.analysis.visibility import find_hidden_cause
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.timeline import LoadHistory
from broker.rules.execution import run_rule
from broker.rules.loads import get_navigation_error, is_page_blank
from broker.rules.text import Text

_MAX_NAME_LENGTH = 80
_MAX_BUTTON_COUNT = 10


class PageSummary(NamedTuple):
    heading: str = ""
    button: str = ""
    redirect_path: str = ""
    """Redirect target of the first page, or "" if it does not redirect."""
    user_field: str = ""
    """Target of the username field, or "" if the page has no login form."""
    is_blank: bool = False


def collect_page_summary() -> FactTask[PageSummary]:
    history = yield from LoadHistory()
    if error := get_navigation_error({**history, "lands": "**"}):
        raise error
    page = yield from Snapshot()
    heading = yield from _find_first_visible_text(page, [node for node in page.nodes if node.tag == "h1"])
    if heading and (yield from run_rule(Text.model_validate({"present": heading}))).findings:
        heading = ""
    buttons = [node for node in page.nodes if node.tag == "button"]
    navigation = history["arrivals"][0]
    return PageSummary(
        heading=heading,
        button=(yield from _find_main_button(page, buttons)),
        redirect_path=""
        if is_same_page(navigation["reached"], navigation["asked"])
        else navigation["reached"].partition("?")[0],
        user_field=_find_username_field(page),
        is_blank=(yield from is_page_blank(page)),
    )


def format_button_target(name: str) -> str:
    return f"button {orjson.dumps(name).decode()}"


def _find_main_button(page: Page, buttons: list[Node]) -> FactTask[str]:
    """Return the name of the largest button that a target with that name finds, and finds alone."""
    for node in sorted(buttons, key=lambda node: -node.box.area)[:_MAX_BUTTON_COUNT]:
        if name := (yield from _find_first_visible_text(page, [node])):
            with suppress(TargetNotFoundError, IndeterminateError):
                yield from locate_target(page, format_button_target(name), None, each=False)
                return name
    return ""


def _find_username_field(page: Page) -> str:
    field = ""
    for node in (node for node in page.nodes if node.tag == "input"):
        input_type = node.attributes.get("type", "text")
        if input_type == "password":
            return field
        if input_type in ("email", "text") and node.box.area and page.build_selector(node).isprintable():
            field = page.build_selector(node)
    return ""


def _find_first_visible_text(page: Page, nodes: list[Node]) -> FactTask[str]:
    for node in nodes:
        text = " ".join(page.get_subtree_text(node).split())
        is_usable = 0 < len(text) < _MAX_NAME_LENGTH and text.isprintable() and get_redactor().redact_text(text) == text
        if is_usable and not (yield from find_hidden_cause(page, node)):
            return text
    return ""
