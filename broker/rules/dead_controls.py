import re
from collections import defaultdict

from broker.core.text import format_count, quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.controls import (
    MAX_LOAD_COUNT,
    activate_controls,
    get_control_label,
    get_control_shape,
    is_marked_current,
    is_placeholder_link,
    list_class_names,
    list_scripted_controls,
)
from broker.page.analysis.modals import find_nodes_behind_modal
from broker.page.facts.activations import Activation
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.rules.base import Finding, PageWideRule, RowScope, RuleResult

_MAX_LABEL_LENGTH = 40
_MAX_ERROR_LENGTH = 120
_MAX_SEPARATE_CAUSE_COUNT = 3
_TOP_LABEL = re.compile(
    r"^\W*(?:(?:\w+ ){0,3}to (?:the )?top(?: of .*)?|(?:page )?top|up|home|start|inicio|accueil|startseite)\W*$"
    r"|nach oben|(?:en|de|le) haut|haut de page|arriba|ao topo|torna su|naar boven"
    r"|наверх|トップ|先頭|顶部|頂部|맨 위|^[↑⬆▲^]",
    re.IGNORECASE,
)
_TOP_NAME = re.compile(r"(?:to|go|scroll|back|page)[-_]?(?:top|up)|brand|logo", re.IGNORECASE)


class DeadControls(PageWideRule):
    """Activating each visible, enabled button or placeholder link has an effect and throws no exception.

    A change to the page, its focus, scroll position, storage or a canvas is an effect. So is a request, navigation,
    pop-up, dialog or message, which is withheld: nothing is sent. The current tab may do nothing, and so may a control
    that works once a field is filled or its neighbor is used. See [links and controls](links-and-controls.md).
    """

    @property
    def row_scope(self) -> RowScope:
        return RowScope.NONE

    def describe_requirement(self) -> str:
        return f"every enabled control has an effect{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        controls = [node for node in list_scripted_controls(page) if node in area]
        covered_controls = yield from find_nodes_behind_modal(page, controls)
        activations = yield from activate_controls(page, [node for node in controls if node not in covered_controls])
        failures = {
            node: activation
            for node, activation in activations.items()
            if activation.outcome == "error"
            or (activation.outcome == "no_effect" and not _may_do_nothing(page, node, activation))
        }
        return RuleResult(
            _build_findings(page, failures),
            sum(activation.outcome != "unreachable" for activation in activations.values()),
            _get_untested_error(page, activations),
        )


def _may_do_nothing(page: Page, node: Node, activation: Activation) -> bool:
    if is_marked_current(node):
        return True
    if node.attributes.get("href", "").strip() != "#":
        return False
    # Browsers scroll to the top for `#`, which is what a logo or a "back to top" link is for.
    elements = [*page.get_subtree(node), *([node.parent] if node.parent else [])]
    names = " ".join(element.attributes.get(name, "") for element in elements for name in ("class", "id", "alt"))
    label = get_control_label(page, node)
    return bool(_TOP_LABEL.search(label) or _TOP_NAME.search(names)) or _names_this_page(page, node, label)


def _names_this_page(page: Page, node: Node, label: str) -> bool:
    """Return whether `label` is the main heading, or is a part of the title on the first link of a header."""
    headings = (page.get_subtree_text(heading) for heading in page.nodes if heading.tag == "h1")
    if _normalize_text(label) and _normalize_text(label) == _normalize_text(next(headings, "")):
        return True
    header = next((ancestor for ancestor in node.iter_ancestors() if ancestor.tag in ("header", "nav")), None)
    return (
        header is not None
        and node is next((part for part in page.get_subtree(header) if part.tag == "a"), None)
        and _normalize_text(label) in _normalize_text(page.title)
    )


def _normalize_text(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()


def _build_findings(page: Page, failures: dict[Node, Activation]) -> list[Finding]:
    labels = {node: get_control_label(page, node) for node in failures}
    labels_by_component: defaultdict[str, set[str]] = defaultdict(set)
    for node, label in labels.items():
        labels_by_component[_get_component_name(node)].add(label)
    findings = []
    for node, activation in failures.items():
        component = _get_component_name(node)
        noun = "link" if node.tag == "a" else "button"
        subject = f"{noun} {quote_page_text(labels[node], _MAX_LABEL_LENGTH)}" if labels[node] else component
        if activation.error:
            cause = f"throws {quote_page_text(activation.error, _MAX_ERROR_LENGTH)}"
            message = f"{subject} {cause}"
        elif is_placeholder_link(node) and not activation.has_handler:
            message, cause = f"{subject} has a placeholder href and no effect", "placeholder href"
        else:
            message = f"{subject} has no effect"
            is_repeated = len(labels_by_component[component]) > _MAX_SEPARATE_CAUSE_COUNT
            cause = f"{component} has no effect" if is_repeated else message
        findings.append(Finding(message, node, cause, {"has_handler": activation.has_handler}))
    return findings


def _get_component_name(node: Node) -> str:
    return ".".join([node.tag, *filter(re.compile(r"[A-Za-z][\w-]*").fullmatch, list_class_names(node)[:1])])


def _get_untested_error(page: Page, activations: dict[Node, Activation]) -> IndeterminateError | None:
    """Return an error for the controls that no load reached, unless other instances of their component work."""
    working_shapes = {get_control_shape(node) for node, result in activations.items() if result.outcome == "effect"}
    untested_nodes = [
        node
        for node, activation in activations.items()
        if activation.outcome == "removed" and get_control_shape(node) not in working_shapes
    ]
    if not untested_nodes:
        return None
    message = (
        f"{format_count(len(untested_nodes), 'control')}, such as {page.build_selector(untested_nodes[0])}, "
        f"could not be activated in {MAX_LOAD_COUNT} page loads: divide the page with `target`"
    )
    return IndeterminateError(UnknownReason.TOO_LARGE, message)
