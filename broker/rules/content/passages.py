"""Groups text runs into passages, and tells code samples and documentation from an app's own text."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from broker.page.facts.page import Node, Page, TextRun

CODE_MARKER = "\ue002"
"""Replaces each run of code in `Passage.text`."""
HEADING_TAGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_CODE_TAGS = frozenset({"code", "pre", "kbd", "samp", "var", "tt", "xmp", "math"})
_CODE_CLASS = re.compile(
    r"(?:^|\s)(?:hljs|shiki|CodeMirror|cm-editor|monaco-editor|ace_editor|sig|katex|MathJax|swagger-ui|blob-code"
    r"|code(?:-?block)?|[\w-]*json-?(?:view|tree|editor|formatter)[\w-]*)(?:\s|$)"
)
_DOCUMENTATION_TITLE = re.compile(
    r"\b(?:documentation|docs|(?:api|language) reference|manual|tutorial|changelog|release notes|cheat ?sheet)\b", re.I
)
_MIN_DOCUMENTATION_CODE_COUNT = 6
_INLINE_DISPLAYS = ("inline", "contents", "ruby")
_FIELD_KINDS = ("value", "::placeholder")


@dataclass(frozen=True, eq=False)
class Passage:
    """Consecutive runs that no block boundary or `br` separates."""

    runs: list[TextRun]
    parts: list[str]
    """The text of each of `runs`."""

    @cached_property
    def text(self) -> str:
        return "".join(self.parts)

    def get_run_at(self, offset: int) -> TextRun:
        return self.runs[bisect_right(list(accumulate(map(len, self.parts))), offset)]


class PageText:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._code_mask = bytearray(len(page.nodes))
        self._passages: dict[TextRun, Passage] = {}
        code_count = 0
        for node in page.nodes:
            if not self._code_mask[node.index] and _is_code_element(node):
                self._code_mask[node.index : node.end] = b"\1" * (node.end - node.index)
                code_count += node.style.display != "none"
        self.is_documentation = code_count >= _MIN_DOCUMENTATION_CODE_COUNT or bool(
            _DOCUMENTATION_TITLE.search(page.title)
        )

    def is_code(self, node: Node) -> bool:
        return self._code_mask[node.index] == 1

    @cached_property
    def code_text(self) -> str:
        return " ".join(run.text for run in self._page.runs if self.is_code(run.node))

    @cached_property
    def field_text(self) -> str:
        return " ".join(run.text for run in self._page.runs if is_editable(run))

    def get_passage(self, run: TextRun) -> Passage:
        if run not in self._passages:
            all_runs, runs = self._page.runs, [run]
            if run.kind != "canvas":
                start = end = run.index
                while start > 0 and self._is_continued(all_runs[start - 1], all_runs[start]):
                    start -= 1
                while end + 1 < len(all_runs) and self._is_continued(all_runs[end], all_runs[end + 1]):
                    end += 1
                runs = all_runs[start : end + 1]
            parts = [
                (CODE_MARKER if self.is_code(member.node) else re.sub(r"[ \t\n\r\f]+", " ", member.text))
                + (" " if following and _has_gap(member, following) else "")
                for member, following in zip(runs, [*runs[1:], None], strict=True)
            ]
            self._passages |= dict.fromkeys(runs, Passage(runs, parts))
        return self._passages[run]

    def _is_continued(self, before: TextRun, after: TextRun) -> bool:
        if before.kind in _FIELD_KINDS or after.kind in _FIELD_KINDS:
            return False
        between = self._page.nodes[before.preceding_node_count : after.preceding_node_count]
        return _find_block(before.node) is _find_block(after.node) and not any(node.tag == "br" for node in between)


def get_page_text(page: Page) -> PageText:
    return page.get_derived(PageText)


def is_editable(run: TextRun) -> bool:
    if run.kind in _FIELD_KINDS:
        return run.node.tag in ("input", "textarea") and run.node.attributes.get("type") not in ("submit", "button")
    return any(node.attributes.get("contenteditable", "false") != "false" for node in run.node.iter_ancestors())


def strip_locations(text: str) -> str:
    """Remove the origins and absolute directories from `text`, because they vary between runs and machines."""
    text = re.sub(r"\b(?:https?|file|webpack-internal)://[^/\s]*", "", text)
    return re.sub(r"(?<![\w.<])(?:[A-Z]:)?(?:[/\\][\w.@()\[\]-]+){2,}[/\\](?=[\w.-]+\.\w)", "", text)


def _is_code_element(node: Node) -> bool:
    return (
        node.tag in _CODE_TAGS
        or node.attributes.get("role") == "code"
        or ("class" in node.attributes and _CODE_CLASS.search(node.attributes["class"]) is not None)
    )


def _find_block(node: Node) -> Node:
    while node.parent and node.style.display in _INLINE_DISPLAYS and node.tag != "text":
        node = node.parent
    return node


def _has_gap(before: TextRun, after: TextRun) -> bool:
    """Return whether the runs are apart with no space of their own. The snapshot omits white-space-only text."""
    if before.text[-1].isspace() or after.text[0].isspace():
        return False
    first, second = before.lines[-1], after.lines[0]
    return max(second.left - first.right, first.left - second.right) > before.font.size * 0.15
