"""Serialize part of a page for a model: visible text only, annotated with element kinds."""

import re
from collections.abc import Callable
from itertools import groupby

from broker.page.analysis.visible_text import HIDDEN_CHARACTER_MARKER, get_runs_in_visual_order, read_visible_text
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask

_LABEL_BY_TAG = {
    **{f"h{level}": f"heading {level}" for level in range(1, 7)},
    **dict.fromkeys(("input", "textarea", "select"), "field"),
    "a": "link",
    "button": "button",
    "blockquote": "quote",
}


def build_page_transcript(page: Page, root: Node, node_filter: Callable[[Node], bool] | None = None) -> FactTask[str]:
    runs = [run for run in get_runs_in_visual_order(root) if node_filter is None or node_filter(run.node)]
    visible_text = yield from read_visible_text(page, runs)
    ends = [*visible_text.start_offsets[1:], len(visible_text.text)]
    spans = zip(visible_text.runs, visible_text.start_offsets, ends, strict=False)
    parts = []
    for labeled_node, group in groupby(spans, key=lambda span: _find_labeled_ancestor(span[0].node)):
        text = "".join(visible_text.text[start:end] for _, start, end in group)
        trailing_whitespace = text[len(text.rstrip()) :]
        parts.append(
            f"[{_LABEL_BY_TAG[labeled_node.tag]}: {' '.join(text.split())}]{trailing_whitespace}"
            if labeled_node and text.strip()
            else text
        )
    lines = (" ".join(line.split()) for line in re.sub(f"{HIDDEN_CHARACTER_MARKER}+", "…", "".join(parts)).splitlines())
    return "\n".join(filter(None, lines))


def _find_labeled_ancestor(node: Node) -> Node | None:
    return next((ancestor for ancestor in node.iter_ancestors() if ancestor.tag in _LABEL_BY_TAG), None)
