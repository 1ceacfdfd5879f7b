"""Compare two design snapshots, mark the expected changes and compute the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

from broker.page.diff.element_changes import (
    TOLERANCE_PX,
    DesignChange,
    find_element_changes,
    get_painted_box,
    has_same_size,
)
from broker.page.diff.matching import ElementMatching
from broker.page.diff.snapshot import DesignElement, describe_environment_mismatch

if TYPE_CHECKING:
    from broker.page.diff.pixels import DiffMask

ComparisonVerdict = Literal["MATCH", "EXPECTED_CHANGE", "UNEXPECTED_CHANGE", "LAYOUT_BROKEN"]
_MAJORITY_RATIO = 0.5
_MIN_ELEMENT_COUNT_FOR_MAJORITY = 6


@dataclass
class ExpectedRegions:
    """Regions in which changes are ignored or expected. Each contains elements of both snapshots."""

    masked: set[DesignElement] = field(default_factory=set)
    declared: set[DesignElement] = field(default_factory=set)
    restyled: set[DesignElement] = field(default_factory=set)
    """Elements of previously failing checks: their style may change, but their text must not."""
    reworded: list[set[DesignElement]] = field(default_factory=list)
    """One region for each content check that failed before and now passes."""


@dataclass
class DesignComparison:
    matching: ElementMatching
    changes: list[DesignChange]
    diff_mask: "DiffMask | None" = None
    """The pixels that differ."""
    caveat: str = ""

    @property
    def verdict(self) -> ComparisonVerdict:
        if any(change.kind == "broken" for change in self.changes):
            return "LAYOUT_BROKEN"
        if not all(change.expected for change in self.changes):
            return "UNEXPECTED_CHANGE"
        return "EXPECTED_CHANGE" if self.changes else "MATCH"


def get_worst_verdict(verdicts: list[ComparisonVerdict]) -> ComparisonVerdict:
    return max(verdicts, key=get_args(ComparisonVerdict).index)


def compare_design_snapshots(
    matching: ElementMatching, expected_regions: ExpectedRegions, origin: tuple[float, float] = (0, 0)
) -> DesignComparison:
    before, after = matching.before, matching.after
    all_changes = find_element_changes(matching, origin)
    comparison = DesignComparison(
        matching, [change for change in all_changes if not change.is_in_region(expected_regions.masked)]
    )
    environment_mismatch = (
        describe_environment_mismatch(before.machine, after.machine) if before.machine and after.machine else ""
    )
    if environment_mismatch:
        comparison.caveat = f"pixels were not compared (other {environment_mismatch}), so the elements decide"
        # Different fonts shift every element slightly, so report shifts only if there is another change too.
        if all(change.is_geometry_change for change in comparison.changes):
            comparison.changes = []
    elif not before.picture or not after.picture:
        reason = (
            "the page is too large to picture"
            if matching.has_full_capture
            else "only a snapshot of that revision was kept"
        )
        comparison.caveat = f"pixels were not compared ({reason}), so the elements decide"
    elif before.picture != after.picture:
        from broker.page.diff.pixels import find_pixel_changes

        comparison.diff_mask, pixel_only_changes = find_pixel_changes(
            matching, find_element_changes(matching) if any(origin) else all_changes, expected_regions.masked
        )
        comparison.changes += pixel_only_changes
    for change in comparison.changes:
        change.expected = _is_change_expected(change, expected_regions, comparison.changes)
    masked_changes = [change for change in all_changes if change.is_in_region(expected_regions.masked)]
    causes = [change for change in comparison.changes if change.expected] + masked_changes
    induced_shifts = set(_iter_induced_shifts(matching, comparison.changes, causes))
    for change in comparison.changes:
        change.expected |= change in induced_shifts or (bool(environment_mismatch) and change.is_geometry_change)
    if masked_changes and all(change in induced_shifts for change in comparison.changes):
        comparison.changes = []
    if comparison.changes or not environment_mismatch:
        comparison.changes += [
            change
            for change in _iter_layout_breaks(matching, comparison.changes)
            if not change.is_in_region(expected_regions.masked)
        ]
    return comparison


def _is_change_expected(change: DesignChange, expected_regions: ExpectedRegions, changes: list[DesignChange]) -> bool:
    if change.is_in_region(expected_regions.declared):
        return True
    if change.kind == "gone" and change.before and change.before.kind == "control":
        return False
    if not _is_content_change(change):
        return any(change.is_in_region(region) for region in (expected_regions.restyled, *expected_regions.reworded))
    # A fixed check justifies at most one text change in its region.
    return any(
        change.is_in_region(region)
        and sum(other_change.kind == "text" and other_change.is_in_region(region) for other_change in changes) <= 1
        for region in expected_regions.reworded
    ) or (change.is_in_region(expected_regions.restyled) and _is_content_revealed(change))


def _is_content_change(change: DesignChange) -> bool:
    has_content = any(
        element and (element.text or element.kind in ("control", "graphic"))
        for element in (change.before, change.after)
    )
    return change.kind in ("text", "gone", "new") and has_content


def _is_content_revealed(change: DesignChange) -> bool:
    """Return whether unchanged text became readable, or a control with no digit in its label appeared."""
    old, new = change.before, change.after
    if new and not old:
        return new.kind == "control" and not any(map(str.isdigit, new.label))
    return bool(old and new and old.text == new.text and new.read is None)


def _iter_induced_shifts(
    matching: ElementMatching, changes: list[DesignChange], causes: list[DesignChange]
) -> Iterator[DesignChange]:
    """Yield the moves and resizes in `changes` that `causes` can explain."""
    cause_boxes, has_height_changed = [], False
    for cause in causes:
        boxes = [get_painted_box(matching, element) for element in (cause.before, cause.after) if element]
        if cause.kind in ("gone", "new", "layout") or not has_same_size(boxes[0], boxes[-1]):
            cause_boxes += boxes
            has_height_changed |= (
                cause.kind in ("gone", "new", "layout") or abs(boxes[0].height - boxes[-1].height) > TOLERANCE_PX
            )
    if not cause_boxes:
        return
    geometry_changes = [change for change in changes if change.is_geometry_change]
    if not has_height_changed:
        # A wider element can still wrap its siblings onto another line.
        parents = {
            matching.after.parts[index] for cause in causes if cause.after and (index := cause.after.parent) is not None
        }
        has_height_changed = any(
            abs(element.box.height - matching.old_by_new.get(element, element).box.height) > TOLERANCE_PX
            for element in parents
        )
    for change in geometry_changes:
        box = change.element.box
        is_in_same_row = matching.has_full_capture or any(
            cause_box.top < box.bottom and box.top < cause_box.bottom for cause_box in cause_boxes
        )
        if has_height_changed or (is_in_same_row and not change.shift[1]):
            yield change


def _iter_layout_breaks(matching: ElementMatching, changes: list[DesignChange]) -> Iterator[DesignChange]:
    before, after = matching.before, matching.after
    root = after.parts[0]
    if after.sideways > before.sideways + 2:
        yield DesignChange("broken", None, root, f"now scrolls {after.sideways} px sideways")
    previous_overlaps = {
        frozenset(matching.new_by_old.get(before.parts[index]) for index in pair) for pair in before.overlaps
    }
    for a, b in ([after.parts[index] for index in pair] for pair in after.overlaps):
        # Occluded text is not readable, so it does not count as overlapping.
        if frozenset((a, b)) not in previous_overlaps and all(
            matching.get_text(element) and not element.moving for element in (a, b)
        ):
            yield DesignChange("broken", matching.old_by_new.get(b), b, f"now overlaps {a.name}")
    for new, old in matching.old_by_new.items():
        if new.cut and old.text and not old.cut and not new.moving:
            yield DesignChange("broken", old, new, "is now cut off")
    visible_count = sum(map(matching.is_visible, before.parts))
    if visible_count >= _MIN_ELEMENT_COUNT_FOR_MAJORITY:
        unexpected_changes = [change for change in changes if not change.expected]
        removed_count, added_count, restyled_count = (
            len({change.element for change in unexpected_changes if change.kind == kind})
            for kind in ("gone", "new", "style")
        )
        if removed_count - added_count > visible_count * _MAJORITY_RATIO:
            yield DesignChange("broken", None, root, f"has lost {removed_count} of its {visible_count} elements")
        elif (
            restyled_count + removed_count > visible_count * _MAJORITY_RATIO
            and _get_reflow_ratio(matching) > _MAJORITY_RATIO
        ):
            yield DesignChange("broken", None, root, "has lost or changed most of its styles and its arrangement")


def _get_reflow_ratio(matching: ElementMatching) -> float:
    """Return the fraction of flex and grid containers whose `display` changed."""
    display_changes = [
        old.layout["display"] != new.layout.get("display")
        for old, new in matching.new_by_old.items()
        if old.layout.get("display", "").endswith(("flex", "grid")) and matching.has_full_capture
    ]
    return sum(display_changes) / len(display_changes) if display_changes else 0
