"""A serializable, comparable snapshot of a page's visual appearance."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from broker.page.facts.appearance import Properties, RenderEnvironmentInfo
from broker.page.facts.geometry import Rect


@dataclass(eq=False)
class DesignElement:
    """A visible element, or an ancestor of one. The field names are keys in `broker.design/*.json`."""

    parent: int | None
    node: int
    """The node's index in the page snapshot."""
    name: str
    tag: str
    names: list[str]
    """The element's `#id` and each `.class`."""
    box: Rect
    kind: str = ""
    """`control`, `graphic`, `box`, or empty if the element paints at most text."""
    text: str = ""
    """The element's own text that styles do not hide."""
    ink: Rect | None = None
    """The bounding box of `text`."""
    passage: str = ""
    """A hash of the enclosing paragraph's text, fonts and position, independent of its inline markup."""
    label: str = ""
    style: Properties = field(default_factory=dict)
    cut: bool = False
    moving: bool = False
    # The remaining fields need a browser, so they are unset when built from a stored page snapshot.
    read: str | None = None
    """The readable part of `text`, or None if all of it is readable."""
    paint: Properties = field(default_factory=dict)
    framed: bool = False
    """Whether the element paints a box that the page snapshot does not record, such as a border."""
    layout: Properties = field(default_factory=dict)
    reactions: dict[str, Properties] = field(default_factory=dict)


@dataclass
class DesignSnapshot:
    parts: list[DesignElement]
    sideways: int
    """The page's horizontal overflow in px."""
    overlaps: list[list[int]]
    """Index pairs into `parts` of elements whose texts overlap."""
    machine: RenderEnvironmentInfo | None = None
    """The render environment, or None if built from a page snapshot alone."""
    picture: str | None = None
    """The full-page screenshot as a base64-encoded PNG."""
    origin: tuple[float, float] = (0, 0)
    """The page coordinates of the screenshot's top-left corner."""
    revision: str = ""

    def iter_ancestors(self, element: DesignElement) -> Iterator[DesignElement]:
        """Yield `element`, then its ancestors."""
        yield element
        while element.parent is not None:
            yield (element := self.parts[element.parent])

    def get_subtrees(self, roots: set[DesignElement]) -> set[DesignElement]:
        elements = set(roots)
        for element in self.parts:
            if element.parent is not None and self.parts[element.parent] in elements:
                elements.add(element)
        return elements

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "parts": [_serialize_element(element) for element in self.parts]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        elements = [
            DesignElement(**row | {key: Rect(*row[key]) for key in ("box", "ink") if key in row})
            for row in stored["parts"]
        ]
        if not elements or any(
            element.parent is not None and not 0 <= element.parent < index for index, element in enumerate(elements)
        ):
            raise ValueError("'parts' must be non-empty, with each parent before its children")
        return cls(elements, **{key: value for key, value in stored.items() if key != "parts"})


def _serialize_element(element: DesignElement) -> dict[str, Any]:
    defaults = vars(DesignElement(None, 0, "", "", [], element.box))
    required_keys = ("parent", "node", "name", "tag", "names", "box")
    stored_fields = {
        key: value for key, value in vars(element).items() if key in required_keys or value != defaults[key]
    }
    return {key: list(value) if isinstance(value, Rect) else value for key, value in stored_fields.items()}


def describe_environment_mismatch(before: RenderEnvironmentInfo, after: RenderEnvironmentInfo) -> str:
    """Return which of browser, platform and fonts differ between two environments, or an empty string."""
    has_font_mismatch = any(after["fonts"].get(name, metrics) != metrics for name, metrics in before["fonts"].items())
    mismatches = {
        "browser": before["browser"] != after["browser"],
        "platform": before["platform"] != after["platform"],
        "fonts": has_font_mismatch,
    }
    return " and ".join(name for name, is_different in mismatches.items() if is_different)
