"""Summarize changes as lines of text, most severe first, with similar changes grouped."""

from collections import defaultdict
from typing import NamedTuple

from broker.core.text import format_count, truncate
from broker.page.diff.comparison import DesignComparison
from broker.page.diff.element_changes import DesignChange, compute_shift, has_same_size
from broker.page.diff.snapshot import DesignElement

_MAX_SELECTOR_LENGTH = 120


class ChangeSummaryLine(NamedTuple):
    text: str
    change: DesignChange


def summarize_changes(comparison: DesignComparison) -> list[ChangeSummaryLine]:
    changes = sorted(comparison.changes, key=lambda change: (change.expected, change.rank))
    explained = {change.element for change in changes if change.kind in ("text", "style")}
    added_or_removed = {change.element: change for change in changes if change.kind in ("gone", "new")}
    groups: dict[object, list[DesignChange]] = defaultdict(list)
    for change in changes:
        if change.kind in ("gone", "new"):
            design_snapshot = comparison.matching.after if change.after else comparison.matching.before
            outermost = [
                added_or_removed[element]
                for element in design_snapshot.iter_ancestors(change.element)
                if element in added_or_removed
            ][-1]
            groups[outermost if outermost.expected == change.expected else change].append(change)
        elif change.kind == "resized":
            if change.element not in explained and not (change.element.tag in ("html", "body") and groups):
                groups["resized", change.expected].append(change)
        else:
            groups[change.description, change.expected].append(change)
    return [_summarize_group(comparison, group) for group in groups.values()]


def _summarize_group(comparison: DesignComparison, group: list[DesignChange]) -> ChangeSummaryLine:
    first, other_count = group[0], len(group) - 1
    element = _find_outermost_moved_element(comparison, first) if first.kind == "moved" else first.element
    other_count += element is not first.element
    separator = ":" if first.kind in ("text", "style", "layout", "resized", "pixels") else ""
    text = f"{_truncate_selector(element.name)}{separator}"
    text += f" {first.description}"
    if other_count and first.kind in ("moved", "gone", "new"):
        text += f", {format_count(other_count, 'element')} with it"
    elif other_count:
        text += f" (+{other_count} {'resized' if first.kind == 'resized' else 'alike'})"
    return ChangeSummaryLine(text, first)


def _truncate_selector(selector: str) -> str:
    """Truncate `selector` from the start, because its end is the most specific part."""
    return truncate(
        selector if len(selector) <= _MAX_SELECTOR_LENGTH else "…" + selector[-_MAX_SELECTOR_LENGTH:],
        _MAX_SELECTOR_LENGTH + 1,
    )


def _find_outermost_moved_element(comparison: DesignComparison, change: DesignChange) -> DesignElement:
    """Return the outermost ancestor of the changed element that moved by the same shift without resizing."""
    matching, outermost = comparison.matching, change.element
    for element in matching.after.iter_ancestors(change.element):
        old_element = matching.old_by_new.get(element)
        if (
            old_element is None
            or not has_same_size(old_element.box, element.box)
            or compute_shift(old_element.box, element.box) != change.shift
        ):
            break
        outermost = element
    return outermost
