"""Distinguish a dash that is a list bullet from a minus sign, by comparing it with the other lines of its list."""

from broker.page.analysis.visible_text import is_same_line
from broker.page.facts.page import Node, Page, TextRun
from broker.page.money import DASHES, MINUS, find_amounts

_MAX_ITEM_DEPTH = 3


def is_dash_bullet(page: Page, run: TextRun) -> bool:
    """Return whether the dash at the start of `run` is a bullet. A dash that touches the amount is never passed in."""
    if run.kind == "::marker":
        return True
    if run.kind == "text" and run.text.lstrip().startswith(MINUS):
        return False
    for depth, item in enumerate(run.node.iter_ancestors()):
        item_runs = page.get_subtree_runs(item)
        if depth > _MAX_ITEM_DEPTH or item.parent is None or item.style.display.startswith("table"):
            break
        if run in (line_runs := _get_line_start_runs(item)) and len(line_runs) > 1:
            return _are_bulleted_lines([other.text for other in line_runs], is_list=False)
        if item_runs[0] is not run:
            break
        siblings = [
            runs
            for sibling in item.parent.children
            if sibling.tag == item.tag and (runs := page.get_subtree_runs(sibling))
        ]
        is_list_item = item.tag == "li" or item.attributes.get("role") == "listitem"
        if is_list_item or len(siblings) > 1:
            lines = [" ".join(other.text for other in runs) for runs in siblings]
            # A single typed dash, as in a cart whose only line is a discount, is no evidence of a bullet.
            return _are_bulleted_lines(lines, is_list_item and (run.kind == "::before" or len(lines) > 1))
    return False


def _get_line_start_runs(node: Node) -> list[TextRun]:
    """Return the text nodes directly in `node` that start a line, such as those after a `<br>`."""
    runs = [run for run in node.runs if run.kind == "text"]
    return [
        run for index, run in enumerate(runs) if not index or not is_same_line(runs[index - 1].lines[-1], run.lines[0])
    ]


def _are_bulleted_lines(lines: list[str], is_list: bool) -> bool:
    """Return whether all `lines` start with a dash, and either are list items or include one that is no amount."""
    dashed_lines = [line.strip() for line in lines if line.lstrip().startswith(DASHES)]
    if len(dashed_lines) < len(lines) if is_list else len(dashed_lines) < 2:
        return False
    return is_list or any(_starts_with_word(line[1:].strip()) for line in dashed_lines)


def _starts_with_word(text: str) -> bool:
    amounts = find_amounts(text, "")
    return any(map(str.isalpha, text)) and not (amounts and amounts[0].start == 0 and amounts[0].symbol)
