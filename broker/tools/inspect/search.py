"""Fuzzy element search. It helps users write targets and is never used to evaluate a requirement."""

import re
from typing import NamedTuple, NotRequired

from typing_extensions import TypedDict

from broker.core.targets import ROLES, parse_target
from broker.core.text import quote_page_text
from broker.page.analysis.locate import find_target_candidates, resolve_visibility
from broker.page.analysis.visibility import describe_hidden_cause
from broker.page.facts.elements import Roles
from broker.page.facts.page import Node
from broker.page.facts.request import FactTask, IndeterminateError
from broker.tools.inspect.element_index import FIELD_ROLES, ElementIndex, get_accessible_controls

_ROLES_BY_KEYWORD = {
    **{role: (role,) for role in ROLES - {"search", "status", "main", "time", "log", "code", "note", "document"}},
    **dict.fromkeys(("field", "input", "box"), FIELD_ROLES),
    **dict.fromkeys(("dropdown", "select"), ("combobox", "listbox")),
    **dict.fromkeys(("image", "picture", "logo"), ("img",)),
    "btn": ("button",),
    "toggle": ("switch", "checkbox", "button"),
    "title": ("heading",),
    "modal": ("dialog", "alertdialog"),
    "nav": ("navigation",),
    "text": ("text",),
}
_CONTAINER_ROLES = ("paragraph", "listitem", "cell", "row")
_DESTRUCTIVE_ACTION_PATTERN = re.compile(
    r"\b(delete|remove|erase|destroy|discard|reset|revoke|deactivate)\b", re.IGNORECASE
)
_SELECTOR_PATTERN = re.compile(r"[#.\[*]|[a-z][\w-]*(\s*[>+~]|\s+[#.\[]|[#.\[:]\S)")
_MATCH_THRESHOLD, _DESTRUCTIVE_THRESHOLD, _MIN_SCORE_MARGIN, _MIN_SCORE = 0.8, 0.95, 0.1, 0.45
_MIN_WORD_SIMILARITY = 0.88
_MAX_SCORED_COUNT, _MAX_ALTERNATIVE_COUNT, _MAX_NAME_LENGTH = 3000, 4, 80


class Match(TypedDict):
    target: str
    """Ready to paste into the contract: it names this element and no other."""
    confidence: float
    element: str
    box: list[int]
    """x, y, width and height on the page."""
    hidden: NotRequired[str]


class ElementSearchResult(NamedTuple):
    node: Node | None
    """The visible node of the match, or None if there is no unambiguous match."""
    match: Match | None
    alternatives: list[Match]
    omitted_count: int


class _SearchEntry(NamedTuple):
    node: Node
    role: str
    name: str


def search_elements(element_index: ElementIndex, query: str) -> FactTask[ElementSearchResult]:
    scored = (yield from _search_by_target(element_index, query)) or _search_by_similarity(
        element_index, (yield from _build_search_entries(element_index)), query
    )
    ranked = sorted(scored, key=lambda scored_entry: (-scored_entry[1], scored_entry[0].node.index))
    if not ranked:
        return ElementSearchResult(None, None, [], 0)
    (best_entry, score), second_score = ranked[0], ranked[1][1] if len(ranked) > 1 else 0
    threshold = _DESTRUCTIVE_THRESHOLD if _DESTRUCTIVE_ACTION_PATTERN.search(best_entry.name) else _MATCH_THRESHOLD
    is_unambiguous = score >= threshold and (score - second_score >= _MIN_SCORE_MARGIN or score == 1 > second_score)
    top_matches = []
    for entry, confidence in ranked[: _MAX_ALTERNATIVE_COUNT + is_unambiguous]:
        top_matches.append((yield from _build_match(element_index, entry, confidence)))
    if not is_unambiguous:
        return ElementSearchResult(None, None, top_matches, len(ranked) - len(top_matches))
    return ElementSearchResult(
        (yield from resolve_visibility(element_index.page, best_entry.node)).visible_node,
        top_matches[0],
        top_matches[1:],
        len(ranked) - len(top_matches),
    )


def _search_by_target(element_index: ElementIndex, query: str) -> FactTask[list[tuple[_SearchEntry, float]]]:
    try:
        if parse_target(query).kind == "css" and not _SELECTOR_PATTERN.match(query):
            return []
        target_matches = yield from find_target_candidates(element_index.page, query)
    except (ValueError, IndeterminateError):
        return []
    controls = yield from get_accessible_controls(match.node for match in target_matches)
    return [
        (_SearchEntry(match.node, control.role, control.name), 1.0)
        for match, control in zip(target_matches, controls, strict=True)
    ]


def _build_search_entries(element_index: ElementIndex) -> FactTask[list[_SearchEntry]]:
    page = element_index.page
    controls = [item for item in (yield from Roles()) if item.role not in _CONTAINER_ROLES]
    entries = {page.nodes[item.node]: _SearchEntry(page.nodes[item.node], item.role, item.name) for item in controls}
    labelled_nodes = {node for node, entry in entries.items() if entry.name and node in element_index.kinds}
    labelled_nodes |= {page.nodes[label] for item in controls for label in item.labels}
    for node in page.nodes:
        if node not in entries and (node.runs or "id" in node.attributes):
            labelled_ancestor = next((item for item in node.iter_ancestors() if item in labelled_nodes), None)
            if labelled_ancestor is None or element_index.kinds.get(labelled_ancestor) in (
                "dialog",
                "form",
                "nav",
                "table",
                "alert",
                "chrome",
            ):
                entries[node] = _SearchEntry(node, "text", " ".join(" ".join(run.text for run in node.runs).split()))
    return list(entries.values())


def _search_by_similarity(
    element_index: ElementIndex, entries: list[_SearchEntry], query: str
) -> list[tuple[_SearchEntry, float]]:
    from rapidfuzz import fuzz, process, utils

    query_words = [word for word in utils.default_process(query).split() if word != "the"]
    interpretations: list[tuple[str, tuple[str, ...]]] = [(" ".join(query_words), ())]
    for index in (-1, 0):
        if query_words and query_words[index] in _ROLES_BY_KEYWORD:
            interpretations.append(
                (" ".join(query_words[:-1] if index else query_words[1:]), _ROLES_BY_KEYWORD[query_words[index]])
            )
    names = [utils.default_process(entry.name) for entry in entries]
    ids = [utils.default_process(entry.node.attributes.get("id", "")) for entry in entries]
    scores: dict[_SearchEntry, float] = {}
    for name, roles in interpretations:
        for texts, weight in ((names, 1.0), (ids, 0.85)):
            if name:
                fuzzy_matches = process.extract(name, texts, scorer=fuzz.WRatio, limit=None, score_cutoff=50)
                similarities = {
                    index: _score_name_similarity(name, text) for text, _, index in fuzzy_matches[:_MAX_SCORED_COUNT]
                }
            else:
                similarities = {index: 0.9 for index, entry in enumerate(entries) if entry.role in roles}
            for index, similarity in similarities.items():
                entry = entries[index]
                score = round(similarity * weight * _get_entry_weight(element_index, entry, roles), 2)
                if score >= max(_MIN_SCORE, scores.get(entry, 0)):
                    scores[entry] = score
    return list(scores.items())


def _score_name_similarity(query: str, name: str) -> float:
    """Return 1 only if `query` equals `name`.

    Otherwise the score is mostly the fraction of query words found in `name`, tolerating typos.
    """
    from rapidfuzz import fuzz

    if query == name:
        return 1.0
    name_words = name.split()[:40]
    word_scores = [
        max((_score_word_similarity(word, name_word) for name_word in name_words), default=0.0)
        for word in query.split()
    ]
    word_level_score = sum(word_scores) / len(word_scores) * (
        0.85 + 0.12 * min(1, len(word_scores) / max(1, len(name_words)))
    ) - 0.1 * (len(name_words) > 8)
    return max(
        word_level_score, 0.97 * (query.replace(" ", "") == name.replace(" ", "")), fuzz.ratio(query, name) / 130
    )


def _score_word_similarity(query_word: str, name_word: str) -> float:
    from rapidfuzz.distance import JaroWinkler

    similarity = JaroWinkler.similarity(query_word, name_word)
    return float(query_word == name_word) if query_word.isdigit() else similarity * (similarity >= _MIN_WORD_SIMILARITY)


def _get_entry_weight(element_index: ElementIndex, entry: _SearchEntry, roles: tuple[str, ...]) -> float:
    visibility_weight = 1.0 if entry.node in element_index.kinds or element_index.is_visible(entry.node) else 0.75
    if not roles:
        return visibility_weight * (1.0 if element_index.kinds.get(entry.node) in ("button", "link", "field") else 0.98)
    # Users often confuse links with buttons, so that role mismatch has only a small penalty.
    return visibility_weight * (
        1.0 if entry.role in roles else 0.92 if {entry.role, *roles} == {"button", "link"} else 0.65
    )


def _build_match(element_index: ElementIndex, entry: _SearchEntry, confidence: float) -> FactTask[Match]:
    page, node = element_index.page, entry.node
    visibility = yield from resolve_visibility(page, node)
    box, text = visibility.visible_node.box, entry.name or page.get_subtree_text(node)
    match = Match(
        target=(yield from _build_unique_target(element_index, entry)),
        confidence=confidence,
        element=f"{node.tag if entry.role in ('', 'text') else entry.role} {quote_page_text(text)}",
        box=[round(coordinate) for coordinate in (box.left, box.top, box.width, box.height)],
    )
    if visibility.hidden_cause:
        match["hidden"] = describe_hidden_cause(page, visibility.hidden_cause)
    return match


def _build_unique_target(element_index: ElementIndex, entry: _SearchEntry) -> FactTask[str]:
    """Return the most readable target that the contract's lookup resolves to `entry.node` alone."""
    selector = element_index.page.build_selector(entry.node)
    choices = [selector]
    if entry.name and len(entry.name) <= _MAX_NAME_LENGTH and entry.name.isprintable():
        role_target = '{} "{}"'.format(entry.role, entry.name.replace('"', '\\"'))
        # Text such as a price can change, so prefer an id selector for it.
        choices.insert(
            entry.node not in element_index.kinds and selector.startswith("#") and " " not in selector, role_target
        )
    for target in (*choices, selector.rpartition(" > ")[2]):
        try:
            if [match.node for match in (yield from find_target_candidates(element_index.page, target))] == [
                entry.node
            ]:
                return target
        except (ValueError, IndeterminateError):
            continue
    return choices[0]
