"""Resolve a contract's target string to page elements."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from broker.core.targets import Target, parse_target
from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import Cause
from broker.page.analysis.paint import FIELD_TAGS
from broker.page.analysis.visibility import describe_hidden_cause, find_hidden_cause
from broker.page.analysis.visible_text import (
    RenderedText,
    apply_text_transform,
    compile_phrase_pattern,
    get_runs_in_visual_order,
    get_text_from_styles,
)
from broker.page.facts.elements import Roles, SelectorMatches
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.pixels import batch_pixel_requests
from broker.page.facts.request import FactTask, IndeterminateError

_MAX_LISTED_MATCH_COUNT = 4


class TargetMatch(NamedTuple):
    node: Node
    visible_node: Node
    """The element that the user sees and clicks: `node`, or its label if the input is invisible."""
    hidden_cause: Cause | None


class TargetNotFoundError(Exception):
    """A named target is missing or hidden."""

    def __init__(self, message: str, node: Node | None = None, cause: Cause | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.node = node
        self.cause = cause


def find_matching_nodes(page: Page, target_text: str) -> FactTask[list[Node]]:
    """Return every element that matches `target_text`, visible or not."""
    target = parse_target(target_text)
    if target.kind == "css":
        selected = yield from SelectorMatches(target.value, at=page.at)
        if selected is None:
            raise IndeterminateError(
                UnknownReason.BAD_TARGET, f'{target_text} is not a CSS selector, role "name" or text "…"'
            )
        return [page.nodes[index] for index in selected]
    pattern = compile_phrase_pattern(target.value)
    if target.kind == "role":
        controls = yield from Roles(target.role, at=page.at)
        return [page.nodes[control.node] for control in controls if pattern.fullmatch(control.name)]
    for page_text in (get_text_from_styles(page, page.root), page.get_derived(_build_full_text)):
        occurrences = [
            (_find_common_ancestor(page_text.get_runs_between(*m.span())), m[0])
            for m in pattern.finditer(page_text.text)
        ]
        exact_nodes = [
            node for node, text in occurrences if _normalize_text(page.get_subtree_text(node)) == _normalize_text(text)
        ]
        if occurrences:
            return list(dict.fromkeys(exact_nodes or (node for node, _ in occurrences)))
    return []


def find_target_candidates(page: Page, target_text: str, near: str | None = None) -> FactTask[list[TargetMatch]]:
    """Return the visible matches of `target_text`, or the hidden matches if none is visible."""
    target_matches = yield from resolve_visibilities(page, (yield from find_matching_nodes(page, target_text)))
    target_matches = [candidate for candidate in target_matches if candidate.hidden_cause is None] or target_matches
    return _filter_nearest(page, target_matches, near) if near else target_matches


def locate_target(
    page: Page, target_text: str, near: str | None = None, each: bool = False
) -> FactTask[list[TargetMatch]]:
    """Return the single visible match of `target_text`, or all visible matches if `each` is true."""
    target_matches = yield from find_target_candidates(page, target_text, near)
    if not target_matches:
        raise TargetNotFoundError((yield from _describe_missing_target(page, target_text, near)))
    if cause := target_matches[0].hidden_cause:
        raise TargetNotFoundError(
            f"{target_text} is not seen: {describe_hidden_cause(page, cause)}", target_matches[0].node, cause
        )
    if len(target_matches) > 1 and not each:
        selectors = ", ".join(
            page.build_selector(candidate.node) for candidate in target_matches[:_MAX_LISTED_MATCH_COUNT]
        )
        raise IndeterminateError(
            UnknownReason.AMBIGUOUS_TARGET,
            f"{target_text} matches {len(target_matches)}: {selectors}. Add near or each",
        )
    return target_matches


def resolve_visibilities(page: Page, nodes: list[Node]) -> FactTask[list[TargetMatch]]:
    return batch_pixel_requests(resolve_visibility(page, node) for node in nodes)


def resolve_visibility(page: Page, node: Node) -> FactTask[TargetMatch]:
    hidden_cause = yield from find_hidden_cause(page, node)
    if (
        hidden_cause
        and node.tag in FIELD_TAGS
        and node.attributes.get("type", "").lower() in ("checkbox", "radio", "file")
    ):
        (control,) = yield from Roles(nodes=(node.index,), at=page.at)
        for label in control.labels:
            if (yield from find_hidden_cause(page, page.nodes[label])) is None:
                return TargetMatch(node, page.nodes[label], None)
    return TargetMatch(node, node, hidden_cause)


def _filter_nearest(page: Page, target_matches: list[TargetMatch], near: str) -> list[TargetMatch]:
    """Return the `target_matches` that share the smallest subtree with the text `near`."""
    page_text = get_text_from_styles(page, page.root)
    anchors = [
        _find_common_ancestor(page_text.get_runs_between(*match.span()))
        for match in compile_phrase_pattern(near).finditer(page_text.text)
    ]

    def measure_distance(candidate: TargetMatch) -> tuple[int, float]:
        common_ancestor = next(
            node for node in candidate.node.iter_ancestors() if any(node.contains_node(anchor) for anchor in anchors)
        )
        x, y = candidate.visible_node.box.center
        centers = (anchor.box.center for anchor in anchors if common_ancestor.contains_node(anchor))
        return common_ancestor.end - common_ancestor.index, round(min(abs(x - a) / 4 + abs(y - b) for a, b in centers))

    distances = [measure_distance(candidate) for candidate in target_matches] if anchors else []
    min_distance = min(distances, default=None)
    return [
        candidate
        for candidate, candidate_distance in zip(target_matches, distances, strict=False)
        if candidate_distance == min_distance
    ]


def _describe_missing_target(page: Page, target_text: str, near: str | None) -> FactTask[str]:
    if near and (yield from find_matching_nodes(page, target_text)):
        return f"no {target_text} is near '{near}'"
    target = parse_target(target_text)
    names = list((yield from _list_candidate_names(page, target)))
    superstrings = (name for name in names if target.value.casefold() in name.casefold())
    suggestions = get_close_matches(target.value, names, n=2, cutoff=0.5) or list(islice(superstrings, 2))
    return f"{target_text} is missing" + (
        f"; nearest: {', '.join(map(quote_page_text, suggestions))}" if suggestions else ""
    )


def _list_candidate_names(page: Page, target: Target) -> FactTask[Iterable[str]]:
    if target.kind == "role":
        return dict.fromkeys(control.name for control in (yield from Roles(target.role, at=page.at)))
    if target.kind == "text":
        return dict.fromkeys(run.text.strip()[:200] for run in page.runs)
    ids = (f"#{node.attributes['id']}" for node in page.nodes if "id" in node.attributes)
    classes = (f".{name}" for node in page.nodes for name in node.attributes.get("class", "").split())
    return dict.fromkeys([*ids, *classes])


def _build_full_text(page: Page) -> RenderedText:
    return RenderedText((run, apply_text_transform(run)) for run in get_runs_in_visual_order(page.root))


def _find_common_ancestor(runs: list[TextRun]) -> Node:
    return next(node for node in runs[0].node.iter_ancestors() if all(node.contains_node(run.node) for run in runs))


def _normalize_text(text: str) -> str:
    return "".join(text.split()).casefold()
