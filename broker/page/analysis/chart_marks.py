"""Find the bars and points of a chart that only show a tooltip. A click does nothing there, so they are no targets."""

from collections import defaultdict
from itertools import islice

from broker.page.analysis.clipping import get_render_layers
from broker.page.analysis.paint import GRAPHIC_TAGS, has_fill
from broker.page.facts.elements import SelectorMatches
from broker.page.facts.geometry import Rect
from broker.page.facts.listeners import ListenerEventTypes, Listeners
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask

_MIN_SERIES_LENGTH = 3
_MIN_LENGTH_RANGE_PX = 8
_MAX_SERIES_DEPTH = 3
_MIN_FRAMEWORK_EVENT_TYPE_COUNT = 20
"""A framework's root element listens for this many event types or more, whatever the handlers in the app are."""
_SVG_SHAPE_TAGS = frozenset({"circle", "ellipse", "g", "path", "polygon", "rect"})
_MARK_TAGS = _SVG_SHAPE_TAGS | {"b", "button", "div", "i", "li", "span", "td"}
_MARK_ROLES = frozenset({"", "button", "graphics-symbol", "img", "listitem", "presentation"})
_ACTION_ATTRIBUTES = frozenset(
    {"aria-controls", "aria-expanded", "aria-haspopup", "aria-pressed", "commandfor", "form", "popovertarget"}
)
_CLICK_EVENT_TYPES = frozenset({"click", "dblclick", "mouseup", "pointerup"})
_DOWN_EVENT_TYPES = frozenset({"mousedown", "pointerdown", "touchstart", "touchend"})
_HOVER_EVENT_TYPES = frozenset({"mouseenter", "mousemove", "mouseover", "pointerenter", "pointermove", "pointerover"})


def find_tooltip_only_marks(page: Page, candidates: set[Node]) -> FactTask[set[Node]]:
    """Return the `candidates` that are data marks of a chart and have no click action."""
    series_by_key: defaultdict[tuple[Node, int, str], list[Node]] = defaultdict(list)
    for node in filter(_may_be_mark, candidates):
        for depth, ancestor in enumerate(islice(node.iter_ancestors(), 1, _MAX_SERIES_DEPTH + 1)):
            series_by_key[ancestor, depth, node.tag].append(node)
    marks = {node for series in series_by_key.values() if _is_data_series(page, series) for node in series}
    if not marks:
        return set()
    listeners, has_tooltip_element = (yield from Listeners()), any(map(_is_tooltip, page.nodes))
    titled_indexes = set((yield from SelectorMatches("svg :has(> title)")) or ())
    return {
        node
        for node in marks
        if _is_tooltip_only(page, node, listeners, has_tooltip_element or node.index in titled_indexes)
    }


def _may_be_mark(node: Node) -> bool:
    attributes = node.attributes
    if node.tag not in _MARK_TAGS or attributes.get("role", "") not in _MARK_ROLES:
        return False
    is_submit_button = (
        node.tag == "button"
        and attributes.get("type") != "button"
        and any(ancestor.tag == "form" for ancestor in node.iter_ancestors())
    )
    return not is_submit_button and _ACTION_ATTRIBUTES.isdisjoint(attributes)


def _is_data_series(page: Page, series: list[Node]) -> bool:
    """Return whether `series` consists of SVG shapes, or of bars with one thickness and different lengths."""
    if len(series) < _MIN_SERIES_LENGTH:
        return False
    if series[0].tag in _SVG_SHAPE_TAGS:
        return True
    parents = {node.parent for node in series}
    if 1 < len(parents) < len({(node.parent, round(node.box.left)) for node in series}):
        return False  # Several rows of elements, rather than one bar or one stack in each parent.
    boxes = [box for node in series if (box := _find_bar_box(page, node))]
    if len(boxes) < len(series):
        return False
    widths, heights = [box.width for box in boxes], [box.height for box in boxes]
    thickness_range, length_range = sorted(max(sizes) - min(sizes) for sizes in (widths, heights))
    # Bars stand side by side across their length. The wider active dot of a carousel is in line with its length.
    centers = [box.center[0 if max(heights) - min(heights) == length_range else 1] for box in boxes]
    return thickness_range <= 1 and length_range >= _MIN_LENGTH_RANGE_PX and max(centers) - min(centers) > 1


def _find_bar_box(page: Page, node: Node) -> Rect | None:
    """Return the box of the innermost filled element without text in `node`, which can be a full-height column."""
    layers = get_render_layers(page)
    visible_nodes = [other for other in page.get_subtree(node) if not layers.find_concealing_style(other)]
    if any(other.tag in GRAPHIC_TAGS for other in visible_nodes):
        return None
    bars = (
        other
        for other in reversed(visible_nodes)
        if has_fill(other.style) and all(layers.find_concealing_style(run.node) for run in page.get_subtree_runs(other))
    )
    return next((bar.box for bar in bars), None)


def _is_tooltip_only(page: Page, mark: Node, listeners: ListenerEventTypes, has_tooltip: bool) -> bool:
    chart_event_types: set[str] = set()
    global_event_types = {*listeners.document, *listeners.window}
    for node in (*mark.iter_ancestors(), *page.get_subtree(mark)):
        event_types = listeners.nodes.get(node.index, ())
        is_global = node.tag in ("html", "body") or len(event_types) >= _MIN_FRAMEWORK_EVENT_TYPE_COUNT
        (global_event_types if is_global else chart_event_types).update(event_types)
    if chart_event_types & _CLICK_EVENT_TYPES:
        return False
    if chart_event_types & _HOVER_EVENT_TYPES:
        return True  # A touch screen has no hover, so a chart also shows its tooltip on `touchstart` or `pointerdown`.
    if chart_event_types & _DOWN_EVENT_TYPES:
        return False
    # A mark that declares itself a button, or that a delegated handler may act on, needs evidence of a tooltip.
    may_have_action = mark.attributes.get("role") == "button" or global_event_types & (
        _CLICK_EVENT_TYPES | _DOWN_EVENT_TYPES
    )
    return not may_have_action or has_tooltip or _has_own_tooltip(page, mark)


def _is_tooltip(node: Node) -> bool:
    return any("tooltip" in node.attributes.get(name, "").lower() for name in ("role", "class", "id"))


def _has_own_tooltip(page: Page, mark: Node) -> bool:
    layers = get_render_layers(page)
    return any(
        name in ("title", "aria-describedby") or "tip" in name or (name == "data-state" and value == "closed")
        for name, value in mark.attributes.items()
    ) or any(layers.find_concealing_style(node) for node in page.get_subtree(mark))
