"""Extract visible text in visual order, joined across inline elements."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cmp_to_key, lru_cache

from broker.page.analysis.clipping import Cause
from broker.page.analysis.visibility import find_hiding_style, get_character_visibility
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.request import FactTask

HIDDEN_CHARACTER_MARKER = "\ue001"
"""Replaces each hidden character of a partially visible run."""
_WORD_GAP_EM = 0.15
_SEARCH_MARGIN_LENGTH = 200
_UNSPACED_SCRIPT_RANGES = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED_SCRIPT_RANGES}\u3000-\u303f\uff01-\uff60]")
_PUNCTUATION_PATTERNS = {"'": "['‘’ʼ]", '"': '["“”„]', "-": "[-‐‑–—]"}
_ASCII_PUNCTUATION_TABLE = str.maketrans("‘’ʼ“”„‐‑–—", "'''\"\"\"----")
_ZERO_WIDTH_PATTERN = "[\u00ad\u200b-\u200f\u2060\ufeff]*"


class RenderedText:
    def __init__(self, run_texts: Iterable[tuple[TextRun, str]], hidden_causes: Sequence[Cause] = ()) -> None:
        self.hidden_causes = hidden_causes
        """Why some text in the same scope is not visible."""
        self.runs: list[TextRun] = []
        self.start_offsets: list[int] = []
        parts, length = [], 0
        for run, text in run_texts:
            separator = _get_separator(self.runs[-1], run) if self.runs else ""
            self.runs.append(run)
            self.start_offsets.append(length + len(separator))
            parts += [separator, text]
            length += len(separator) + len(text)
        self.text = "".join(parts)

    def get_runs_between(self, start: int, end: int) -> list[TextRun]:
        return self.runs[
            max(0, bisect_right(self.start_offsets, start) - 1) : bisect_right(self.start_offsets, end - 1)
        ]


def get_text_from_styles(page: Page, scope: Node) -> RenderedText:
    """Return the text in `scope` that styles do not hide: a superset of the visible text."""
    if scope is page.root:
        return page.get_derived(_build_page_text)
    return _build_text_from_styles(page, get_runs_in_visual_order(scope, with_list_markers=True))


def read_visible_text(page: Page, runs: Sequence[TextRun]) -> FactTask[RenderedText]:
    """Return the visible text of `runs`."""
    visibility_by_run = yield from get_character_visibility(page, runs)
    run_texts = [
        (
            run,
            "".join(
                character if is_visible else HIDDEN_CHARACTER_MARKER
                for character, is_visible in zip(apply_text_transform(run), visibility_by_run[run].visible, strict=True)
            ),
        )
        for run in runs
        if any(visibility_by_run[run].visible)
    ]
    return RenderedText(run_texts, [visibility.cause for visibility in visibility_by_run.values() if visibility.cause])


def find_visible_phrase(page: Page, scope: Node, phrase: str) -> FactTask[Iterator[list[TextRun]]]:
    """Return the runs of each visible occurrence of `phrase`. Only runs near a candidate match are checked exactly."""
    approximate_text = get_text_from_styles(page, scope)
    first_pattern, *other_patterns = [compile_phrase_pattern(word, whole_words=False) for word in phrase.split()]
    search_length = len(phrase) + _SEARCH_MARGIN_LENGTH
    candidate_runs: dict[TextRun, None] = {}
    for match in first_pattern.finditer(approximate_text.text):
        start, word_matches = (
            match.start(),
            [word.search(approximate_text.text, match.end(), match.start() + search_length) for word in other_patterns],
        )
        if all(word_matches):
            end = max(
                [match.end(), *(word_match.end() for word_match in word_matches if word_match), start + len(phrase)]
            )
            candidate_runs |= dict.fromkeys(approximate_text.get_runs_between(start - 2, end + 2))
    visible_text = yield from read_visible_text(page, list(candidate_runs))
    return (
        visible_text.get_runs_between(*match.span())
        for match in compile_phrase_pattern(phrase).finditer(visible_text.text)
    )


@lru_cache(maxsize=32_768)
def compile_phrase_pattern(phrase: str, whole_words: bool = True) -> re.Pattern[str]:
    """Compile a pattern for `phrase` that ignores case, spacing and quote style.

    With `whole_words`, it does not match inside a longer word or number.
    """
    normalized = unicodedata.normalize("NFC", phrase).translate(_ASCII_PUNCTUATION_TABLE)
    body = r"\s+".join(_ZERO_WIDTH_PATTERN.join(map(_build_character_pattern, word)) for word in normalized.split())
    word_character = rf"[^\W_{_UNSPACED_SCRIPT_RANGES}]"
    lookbehind = f"(?<!{word_character})" if whole_words and re.match(word_character, normalized.strip()[:1]) else ""
    lookahead = f"(?!{word_character})" if whole_words and re.match(word_character, normalized.strip()[-1:]) else ""
    if lookahead and normalized.strip()[-1].isdigit():
        lookahead += r"(?![.,]\d*[1-9]|,\d{3})"
    return re.compile(lookbehind + body + lookahead, re.IGNORECASE)


def apply_text_transform(run: TextRun) -> str:
    """Return the text of `run` with `text-transform` applied, preserving its length."""
    if run.font.transform == "masked":
        return "•" * len(run.text)
    transform = {"uppercase": str.upper, "lowercase": str.lower, "capitalize": _capitalize_words}.get(
        run.font.transform
    )
    text = transform(run.text) if transform else run.text
    return re.sub(r"[\t\n\r\f]", " ", text if len(text) == len(run.text) else run.text)


def get_runs_in_visual_order(scope: Node, with_list_markers: bool = False) -> list[TextRun]:
    """Return the runs in `scope`. Ruby annotations come last, so that they do not interrupt their base text."""
    ordered: list[TextRun] = []
    annotations: list[TextRun] = []
    pending: list[Node | TextRun] = [scope]
    while pending:
        item = pending.pop()
        if isinstance(item, TextRun):
            if with_list_markers or item.kind not in ("list-marker", "::marker") or not _is_ordinal(item):
                ordered.append(item)
            continue
        if item.style.display == "ruby-text" and item is not scope:
            annotations += get_runs_in_visual_order(item)
            continue
        parts: list[Node | TextRun] = [*item.children, *item.runs]
        parts.sort(key=_get_tree_position)
        if len(parts) > 1 and _may_reorder_children(item):
            parts = _sort_by_position(item, parts)
        pending += reversed([*item.drawn_runs, *parts])
    return ordered + annotations


def _is_ordinal(marker: TextRun) -> bool:
    """Return whether `marker` only numbers its list item, and so is no part of an amount."""
    return marker.kind == "list-marker" or re.fullmatch(r"\w+[.)、]\s*", marker.text) is not None


def _build_page_text(page: Page) -> RenderedText:
    return _build_text_from_styles(page, get_runs_in_visual_order(page.root, with_list_markers=True))


def _build_text_from_styles(page: Page, runs: list[TextRun]) -> RenderedText:
    return RenderedText((run, apply_text_transform(run)) for run in runs if not find_hiding_style(page, run))


def _get_tree_position(part: Node | TextRun) -> float:
    return part.preceding_node_count - 0.5 if isinstance(part, TextRun) else part.index


def _may_reorder_children(node: Node) -> bool:
    if "flex" in node.style.display or "grid" in node.style.display:
        return True
    # Floated and positioned children can be reordered within one line.
    has_block_child = any(child.style.display == "block" for child in node.children)
    return has_block_child and node.box.height < 2 * max(child.box.height for child in node.children)


def _sort_by_position(parent: Node, parts: list[Node | TextRun]) -> list[Node | TextRun]:
    boxes = {part: part.box if isinstance(part, Node) else part.lines[0] for part in parts}
    generated = [part for part in parts if isinstance(part, TextRun) and part.kind != "text"]
    movable = [part for part in parts if boxes[part].area and part not in generated]
    direction = next((node.attributes["dir"] for node in parent.iter_ancestors() if "dir" in node.attributes), "ltr")

    def compare_positions(a: Node | TextRun, b: Node | TextRun) -> int:
        first, second = boxes[a], boxes[b]
        if not is_same_line(first, second):
            return -1 if first.top < second.top else 1
        order = (second.right <= first.left + 1) - (first.right <= second.left + 1)
        return -order if direction.lower() == "rtl" else order

    sorted_parts, movable_set = iter(sorted(movable, key=cmp_to_key(compare_positions))), set(movable)
    return [next(sorted_parts) if part in movable_set else part for part in parts]


def is_same_line(a: Rect, b: Rect) -> bool:
    return min(a.bottom, b.bottom) - max(a.top, b.top) > min(a.height, b.height) / 3


def _get_separator(before: TextRun, after: TextRun) -> str:
    if _is_joined_by_ruby(before, after):
        return ""
    a, b = before.lines[-1], after.lines[0]
    if not is_same_line(a, b):
        return "\n"
    if {before.kind, after.kind} & {"value", "::placeholder", "::marker", "list-marker"}:
        return " "
    distance = max(b.left - a.right, a.left - b.right)
    size = max(before.font.size, after.font.size)
    return "" if distance < size * _WORD_GAP_EM else " " if distance < size else "\n"


def _is_joined_by_ruby(before: TextRun, after: TextRun) -> bool:
    """Return whether the runs are consecutive base text in a script without spaces.

    A wide annotation moves its base text apart, so the distance does not show where a word ends.
    """
    if not _UNSPACED_CHARACTER.search(before.text[-1:] + after.text[:1]):
        return False
    (first_block, first_in_ruby), (second_block, second_in_ruby) = map(_find_line_container, (before, after))
    return first_block is second_block and (first_in_ruby or second_in_ruby)


def _find_line_container(run: TextRun) -> tuple[Node, bool]:
    """Return the block or annotation that contains `run`, and whether `run` is ruby base text."""
    node, is_in_ruby = run.node, False
    while node.parent and node.style.display in ("inline", "ruby", "contents"):
        node, is_in_ruby = node.parent, is_in_ruby or node.style.display == "ruby"
    return node, is_in_ruby or node.style.display == "block ruby"


def _build_character_pattern(character: str) -> str:
    variants = {character, unicodedata.normalize("NFD", character), character.upper()}
    return _PUNCTUATION_PATTERNS.get(character) or f"(?:{'|'.join(sorted(map(re.escape, variants)))})"


def _capitalize_words(text: str) -> str:
    return re.sub(r"(?<![\w'’])\w", lambda first: first[0].upper(), text)
