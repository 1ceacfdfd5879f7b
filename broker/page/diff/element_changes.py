"""Element-level differences between two design snapshots."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from rapidfuzz.distance import Prefix

from broker.core.text import quote_page_text, truncate
from broker.page.analysis.stored_text import matches_stored_text
from broker.page.diff.matching import ElementMatching
from broker.page.diff.snapshot import DesignElement
from broker.page.facts.appearance import Properties
from broker.page.facts.geometry import Rect

TOLERANCE_PX = 1.0
DesignChangeKind = Literal["broken", "text", "gone", "new", "style", "layout", "pixels", "resized", "moved"]
"""In reporting order."""
_STABLE_PROPERTIES: tuple[str, ...] = ("color", "font-size")
"""The properties that are still compared for a continuously animated element."""
_OPAQUE_RGB_PATTERN = re.compile(r"rgb\((\d+), (\d+), (\d+)\)")


@dataclass(eq=False)
class DesignChange:
    kind: DesignChangeKind
    before: DesignElement | None
    after: DesignElement | None
    description: str
    shift: tuple[int, int] = (0, 0)
    expected: bool = False

    @property
    def element(self) -> DesignElement:
        element = self.after or self.before
        assert element is not None
        return element

    @property
    def rank(self) -> int:
        return get_args(DesignChangeKind).index(self.kind)

    @property
    def is_geometry_change(self) -> bool:
        """Whether this is a move or a resize, which another change could have caused."""
        return self.kind in ("moved", "resized")

    def is_in_region(self, region: set[DesignElement]) -> bool:
        return self.before in region or self.after in region


def find_element_changes(matching: ElementMatching, origin: tuple[float, float] = (0, 0)) -> list[DesignChange]:
    """Return the changes between the matched snapshots. A shift equal to `origin` counts as no shift."""
    unchanged_paragraphs = {element.passage for element in matching.before.parts} & {
        element.passage for element in matching.after.parts
    }

    def is_markup_only_change(*elements: DesignElement) -> bool:
        return all(
            element.passage in unchanged_paragraphs and element.text and element.read is None and not element.kind
            for element in elements
        )

    changes = []
    for old in matching.before.parts:
        if (
            matching.is_visible(old)
            and old not in matching.new_by_old
            and (matching.has_box(old) or not is_markup_only_change(old))
        ):
            changes.append(DesignChange("gone", old, None, f"{_format_label_prefix(matching, old)}is gone"))
    for new in matching.after.parts:
        if (counterpart := matching.old_by_new.get(new)) is None:
            if matching.is_visible(new) and (matching.has_box(new) or not is_markup_only_change(new)):
                changes.append(DesignChange("new", None, new, f"{_format_label_prefix(matching, new)}is new"))
            continue
        if matching.is_visible(counterpart) or matching.is_visible(new):
            changes += _iter_style_changes(matching, counterpart, new)
            if counterpart.text == new.text or not is_markup_only_change(counterpart, new):
                changes += [
                    *_iter_text_changes(matching, counterpart, new),
                    *_iter_geometry_changes(matching, counterpart, new, origin),
                ]
        if matching.has_full_capture:
            changes += _iter_pseudo_state_changes(counterpart, new)
    return changes + list(_iter_layout_changes(matching, changes))


def get_painted_box(matching: ElementMatching, element: DesignElement) -> Rect:
    return element.box if matching.has_box(element) else element.ink or element.box


def compute_shift(old: Rect, new: Rect, origin: tuple[float, float] = (0, 0)) -> tuple[int, int]:
    x, y = new.left - old.left - origin[0], new.top - old.top - origin[1]
    return round(x) if abs(x) > TOLERANCE_PX else 0, round(y) if abs(y) > TOLERANCE_PX else 0


def format_shift(shift: tuple[int, int]) -> str:
    x, y = shift
    components = ((y, "down" if y > 0 else "up"), (x, "right" if x > 0 else "left"))
    return "moved " + " and ".join(f"{abs(px)} px {direction}" for px, direction in components if px)


def has_same_size(old: Rect, new: Rect) -> bool:
    return abs(old.width - new.width) <= TOLERANCE_PX and abs(old.height - new.height) <= TOLERANCE_PX


def _format_label_prefix(matching: ElementMatching, element: DesignElement) -> str:
    label = matching.get_text(element) or element.label
    return f"{quote_page_text(label, 40)} " if label else ""


def _iter_text_changes(matching: ElementMatching, old: DesignElement, new: DesignElement) -> Iterator[DesignChange]:
    old_text, new_text = matching.get_text(old), matching.get_text(new)
    if old_text and not new_text:
        yield DesignChange("gone", old, new, f"{quote_page_text(old_text, 40)} is no longer seen")
    elif not matches_stored_text(old_text, new_text):
        # Skip most of the common prefix of a long text, so that truncation does not remove the difference.
        skipped_length = (
            max(0, Prefix.similarity(old_text, new_text) - 20) if max(len(old_text), len(new_text)) > 60 else 0
        )
        excerpts = (
            quote_page_text(("…" if skipped_length else "") + text[skipped_length:], 60)
            for text in (old_text, new_text)
        )
        yield DesignChange("text", old, new, " → ".join(excerpts))
    elif old.kind == "control" and new.kind != "control":
        yield DesignChange("gone", old, new, "is no longer a control")


def _iter_style_changes(matching: ElementMatching, old: DesignElement, new: DesignElement) -> Iterator[DesignChange]:
    old_style, new_style = (
        element.style | (element.paint if matching.has_full_capture else {}) for element in (old, new)
    )
    if old.moving or new.moving:
        old_style, new_style = (
            {name: style[name] for name in _STABLE_PROPERTIES if name in style} for style in (old_style, new_style)
        )
    if bool(old.text) == bool(new.text) and (description := _format_property_changes(old_style, new_style)):
        yield DesignChange("style", old, new, description)


def _iter_pseudo_state_changes(old: DesignElement, new: DesignElement) -> Iterator[DesignChange]:
    for state in ("focus", "hover"):
        old_style, new_style = old.reactions.get(state, {}), new.reactions.get(state, {})
        if description := _format_property_changes(old_style, new_style, "as at rest"):
            yield DesignChange("style", old, new, f"on {state}, {description}")


def _iter_geometry_changes(
    matching: ElementMatching, old: DesignElement, new: DesignElement, origin: tuple[float, float]
) -> Iterator[DesignChange]:
    if old.moving or new.moving:
        return
    old_box, new_box = get_painted_box(matching, old), get_painted_box(matching, new)
    shift = compute_shift(old_box, new_box, origin)
    if any(shift) and new in matching.reordered:
        yield DesignChange("layout", old, new, "changed places")
    if not has_same_size(old_box, new_box):
        yield DesignChange(
            "resized",
            old,
            new,
            f"{old_box.width:.0f}×{old_box.height:.0f} → {new_box.width:.0f}×{new_box.height:.0f} px",
            shift,
        )
    elif any(shift):
        yield DesignChange("moved", old, new, format_shift(shift), shift)
    elif old.ink and new.ink and old.text == new.text:
        text_shift = compute_shift(old.ink, new.ink, origin)
        if any(text_shift) or not has_same_size(old.ink, new.ink):
            yield DesignChange("resized", old, new, "has its text in another place", text_shift)


def _iter_layout_changes(matching: ElementMatching, changes: list[DesignChange]) -> Iterator[DesignChange]:
    """Yield layout style changes, only for elements whose own or parent's subtree moved or was resized."""
    if not matching.has_full_capture:
        return
    affected_elements = {
        element
        for change in changes
        if change.is_geometry_change
        for element in matching.after.iter_ancestors(change.element)
    }
    for new, old in matching.old_by_new.items():
        is_affected = new in affected_elements or (
            new.parent is not None and matching.after.parts[new.parent] in affected_elements
        )
        if (
            is_affected
            and not new.moving
            and (description := _format_property_changes(old.layout, new.layout, "unset"))
        ):
            yield DesignChange("layout", old, new, description)


def _format_property_changes(old_style: Properties, new_style: Properties, default: str = "none") -> str:
    property_by_change: dict[str, str] = {}
    for name in old_style | new_style:
        if old_style.get(name) != new_style.get(name):
            property_by_change.setdefault(
                f"{_format_css_value(old_style.get(name, default))} → "
                f"{_format_css_value(new_style.get(name, default))}",
                name,
            )
    descriptions = [f"{name} {values}" for values, name in property_by_change.items()]
    return ", ".join(descriptions[:3]) + (f" and {len(descriptions) - 3} more" if descriptions[3:] else "")


def _format_css_value(css: str) -> str:
    return truncate(_OPAQUE_RGB_PATTERN.sub(lambda rgb: "#" + bytes(map(int, rgb.groups())).hex(), css), 50)
