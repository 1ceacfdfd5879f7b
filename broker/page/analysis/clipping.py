"""What styles determine for each box: whether it is hidden, its clip regions and its paint effects."""

import re
from typing import NamedTuple

from broker.page.facts.geometry import EMPTY_RECT, Rect
from broker.page.facts.page import Node, Page, Style

MIN_VISIBLE_OPACITY = 0.06
MIN_CLIP_SIZE_PX = 2.0
"""A clip region of this size or less counts as invisible. Screen-reader-only text uses a 1 px region."""
SCROLLABLE_OVERFLOW_VALUES = ("auto", "scroll")
_MAX_COORDINATE = 1e9
_UNBOUNDED_RECT = Rect(-_MAX_COORDINATE, -_MAX_COORDINATE, _MAX_COORDINATE, _MAX_COORDINATE)


class Cause(NamedTuple):
    """The element and the property that cause a failure."""

    node: Node
    property: str


class ClipRegion(NamedTuple):
    """The region in which content must lie to be reachable by scrolling."""

    rect: Rect
    owner: Node | None = None
    """The innermost element that constrains the region."""
    outer: "ClipRegion | None" = None
    scroll_container: Node | None = None
    """The element that scrolls the content, or None if the page does."""
    is_fixed: bool = False


class RenderLayer(NamedTuple):
    box_clip: ClipRegion
    """Clips the node's own box."""
    flow_clip: ClipRegion
    """Clips its text and in-flow children. `absolute_clip` and `fixed_clip` apply to positioned descendants."""
    absolute_clip: ClipRegion
    fixed_clip: ClipRegion
    opacity: float = 1.0
    removed_by: Cause | None = None
    altered_by: Cause | None = None
    """A filter, mask, blend mode or 3D rotation whose effect requires pixel sampling."""


class RenderLayers:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._has_defaults_cache: dict[Style, bool] = {}
        self._layers: list[RenderLayer] = []
        viewport_clip = ClipRegion(page.viewport, page.root, is_fixed=True)
        self._initial_layer = RenderLayer(
            ClipRegion(_UNBOUNDED_RECT), ClipRegion(_UNBOUNDED_RECT), ClipRegion(_UNBOUNDED_RECT), viewport_clip
        )
        for node in page.nodes:
            self._layers.append(
                self._build_layer(node, self._layers[node.parent.index] if node.parent else self._initial_layer)
            )

    def __getitem__(self, node: Node) -> RenderLayer:
        return self._layers[node.index]

    def find_concealing_style(self, node: Node) -> Cause | None:
        """Return the style that prevents `node` from being painted, or None."""
        layer = self[node]
        if layer.removed_by:
            return layer.removed_by
        if layer.opacity < MIN_VISIBLE_OPACITY:
            return Cause(min(node.iter_ancestors(), key=lambda ancestor: float(ancestor.style.opacity)), "opacity")
        if node.style.visibility == "visible":
            return None
        while node.parent and node.parent.style.visibility != "visible":
            node = node.parent
        return Cause(node, "visibility")

    def may_appear_on_scroll(self, node: Node) -> bool:
        """Return whether a scroll-triggered animation could make the transparent `node` visible."""
        layer = self[node]
        in_view = self._page.viewport.contains_rect(node.box) and layer.box_clip.scroll_container is None
        return self._page.reacts_to_scroll and not (layer.removed_by or layer.box_clip.is_fixed or in_view)

    def _build_layer(self, node: Node, parent_layer: RenderLayer) -> RenderLayer:
        style = node.style
        if parent_layer.removed_by or (not node.extra and self._has_default_layer_properties(style)):
            return (
                parent_layer
                if parent_layer.box_clip is parent_layer.flow_clip
                else RenderLayer(parent_layer.flow_clip, *parent_layer[1:])
            )
        if style.display == "none":
            return parent_layer._replace(removed_by=Cause(node, "display"))
        if node.extra.get("top_layer"):
            parent_layer = self[self._page.root]
        elif "in_picker" in node.extra:
            # A select's picker is in the top layer and scrolls to each option.
            parent_layer = self._initial_layer
        box_clip = {"absolute": parent_layer.absolute_clip, "fixed": parent_layer.fixed_clip}.get(
            style.position, parent_layer.flow_clip
        )
        absolute_clip, fixed_clip = parent_layer.absolute_clip, parent_layer.fixed_clip
        if (clip_rect := _get_clip_rect(node)) is not None:
            box_clip, absolute_clip, fixed_clip = (
                _intersect_region(region, clip_rect, node) for region in (box_clip, absolute_clip, fixed_clip)
            )
        flow_clip = _get_content_region(node, box_clip)
        is_document = node.tag == "html"
        contains_fixed = (
            style.is_transformed or style.filter != "none" or style.contain not in ("none", "style", "size")
        )
        if is_document and node.parent and node.scrolling:
            fixed_clip = _intersect_region(box_clip, node.scrolling.scrollport, node)
        elif contains_fixed and not is_document:
            fixed_clip = flow_clip
        if contains_fixed or is_document or style.position != "static":
            absolute_clip = flow_clip
        opacity = parent_layer.opacity * float(style.opacity)
        return RenderLayer(
            box_clip,
            flow_clip,
            absolute_clip,
            fixed_clip,
            opacity,
            None,
            _find_paint_effect(node) or parent_layer.altered_by,
        )

    def _has_default_layer_properties(self, style: Style) -> bool:
        if style not in self._has_defaults_cache:
            defaults = vars(Style())
            self._has_defaults_cache[style] = style.display != "none" and all(
                getattr(style, key) == defaults[key] for key in _LAYER_PROPERTIES
            )
        return self._has_defaults_cache[style]


_LAYER_PROPERTIES = (
    *("opacity", "position", "clip_path", "mask_image", "filter", "mix_blend_mode"),
    *("transform", "translate", "rotate", "scale", "contain"),
)


def get_render_layers(page: Page) -> RenderLayers:
    return page.get_derived(RenderLayers)


def clip_to_region(clip_region: ClipRegion, box: Rect) -> Rect:
    """Return the part of `box` that can be scrolled into view within `clip_region`."""
    left, top, right, bottom = clip_rect = clip_region.rect
    if right - left <= MIN_CLIP_SIZE_PX or bottom - top <= MIN_CLIP_SIZE_PX:
        return EMPTY_RECT
    clipped = box.intersect_rect(clip_rect)
    return clipped if clipped[0] < clipped[2] and clipped[1] < clipped[3] else EMPTY_RECT


def has_ellipsis(node: Node) -> bool:
    """Return whether `node` renders a `text-overflow` ellipsis. Flex and grid containers do not."""
    return node.style.text_overflow != "clip" and not any(kind in node.style.display for kind in ("flex", "grid"))


def find_clipping_cause(clip_region: ClipRegion, box: Rect) -> Cause:
    """Return the element and the property that clip `box`."""
    while (
        clip_region.outer
        and clip_region.outer.owner
        and clip_region.outer.scroll_container is clip_region.scroll_container
    ):
        if box.intersect_rect(clip_region.outer.rect) != box.intersect_rect(clip_region.rect):
            break
        clip_region = clip_region.outer
    assert clip_region.owner is not None
    style = clip_region.owner.style
    return Cause(
        clip_region.owner,
        "clip" if style.clip != "auto" else "overflow" if clip_region.owner.scrolling else "clip-path",
    )


def _intersect_region(clip_region: ClipRegion, rect: Rect, owner: Node) -> ClipRegion:
    return ClipRegion(
        clip_region.rect.intersect_rect(rect), owner, clip_region, clip_region.scroll_container, clip_region.is_fixed
    )


def _get_content_region(node: Node, clip_region: ClipRegion) -> ClipRegion:
    scrolling = node.scrolling
    if scrolling is None:
        return clip_region
    scrollport, content = scrolling.scrollport, scrolling.content
    left, right = _get_axis_range(clip_region.rect[0::2], scrollport[0::2], content[0::2], scrolling.overflow_x)
    top, bottom = _get_axis_range(clip_region.rect[1::2], scrollport[1::2], content[1::2], scrolling.overflow_y)
    is_scrollable = (
        node.parent
        and {scrolling.overflow_x, scrolling.overflow_y} & {*SCROLLABLE_OVERFLOW_VALUES}
        and not scrollport.contains_rect(content)
    )
    return ClipRegion(
        Rect(left, top, right, bottom),
        node,
        clip_region,
        node if is_scrollable else clip_region.scroll_container,
        clip_region.is_fixed,
    )


def _get_axis_range(
    outer: tuple[float, ...], scrollport: tuple[float, ...], content: tuple[float, ...], overflow: str
) -> list[float]:
    if overflow == "visible":
        return list(outer)
    start, end = max(outer[0], scrollport[0]), min(outer[1], scrollport[1])
    if overflow not in SCROLLABLE_OVERFLOW_VALUES or end - start <= MIN_CLIP_SIZE_PX:
        return [start, end]
    # Whatever is clipped from the scrollport is also unreachable at the ends of the content.
    return [content[0] + start - scrollport[0], content[1] + end - scrollport[1]]


def _get_clip_rect(node: Node) -> Rect | None:
    box = node.box
    if node.style.clip.startswith("rect"):
        defaults = (0, box.width, box.height, 0)
        edges = zip(re.findall(r"auto|-?[\d.]+(?:e[+-]?\d+)?", node.style.clip), defaults, strict=True)
        top, right, bottom, left = (default if edge == "auto" else float(edge) for edge, default in edges)
        return Rect(left, top, right, bottom).translate_by(box.left, box.top)
    return _get_clip_path_bounds(node.style.clip_path, box)


def _get_clip_path_bounds(shape: str, box: Rect) -> Rect | None:
    """Return the bounding box of a simple `inset()` or `polygon()`, or None. Other clipping requires pixel sampling."""
    match = re.fullmatch(r"(inset|polygon)\(([-\d.px%, ]+?)(?: round [^)]*)?\)", shape)
    if match is None:
        return None

    def parse_length(css_length: str, reference_length: float) -> float:
        return float(css_length.rstrip("px%")) * (reference_length / 100 if css_length.endswith("%") else 1)

    values = match[2].replace(",", " ").split()
    if match[1] == "polygon":
        xs, ys = [parse_length(x, box.width) for x in values[::2]], [parse_length(y, box.height) for y in values[1::2]]
        return Rect(min(xs), min(ys), max(xs), max(ys)).translate_by(box.left, box.top)
    top, right, bottom, left = [*values, values[1]] if len(values) == 3 else (values * 4)[:4]
    start = box.left + parse_length(left, box.width), box.top + parse_length(top, box.height)
    return Rect(*start, box.right - parse_length(right, box.width), box.bottom - parse_length(bottom, box.height))


def _find_paint_effect(node: Node) -> Cause | None:
    style = node.style
    effects = {
        "filter": style.filter != "none",
        "clip-path": style.clip_path != "none",
        "mask-image": style.mask_image != "none",
        "mix-blend-mode": style.mix_blend_mode != "normal",
        "transform": style.transform.startswith("matrix3d") or " " in style.rotate,
    }
    return next((Cause(node, name) for name, applies in effects.items() if applies), None)
