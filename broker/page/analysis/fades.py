"""Find text that fades out at the end of a collapsed block, above a control such as "Show more"."""

from itertools import islice

from broker.page.analysis.clipping import ClipRegion, clip_to_region, get_render_layers
from broker.page.analysis.paint import PaintedRect, get_paint_index
from broker.page.css import extract_colors, get_inset_shadow_colors
from broker.page.facts.elements import Styles
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page, TextRun
from broker.page.facts.request import FactTask

_MAX_CONTROL_DISTANCE_PX = 96
_MAX_FADE_OFFSET_PX = 32
_NEARBY_ANCESTOR_COUNT = 3
_MAX_CLEAR_ALPHA = 0.2


def find_fade_top(page: Page, run: TextRun) -> FactTask[float | None]:
    """Return the y coordinate below which `run` is faded to signal that its block continues, or None.

    The first line of the block is never part of the fade.
    """
    container = _find_collapsed_container(page, run)
    if container is None or container.scrolling is None:
        return None
    scrollport = container.scrolling.scrollport
    first_line_bottom = min(line.bottom for other in page.get_subtree_runs(container) for line in other.lines)
    nearby_root = list(islice(container.iter_ancestors(), _NEARBY_ANCESTOR_COUNT))[-1]
    if any(_has_gradient_mask(node) for node in run.node.iter_ancestors() if nearby_root.contains_node(node)):
        return first_line_bottom
    bottom_edge = scrollport._replace(top=scrollport.bottom - _MAX_FADE_OFFSET_PX)
    flow_clip = get_render_layers(page)[run.node].flow_clip
    for overlay in dict.fromkeys(get_paint_index(page).find_overlapping_rects(run.node, bottom_edge, flow_clip)):
        if (yield from _is_fade_overlay(page, overlay)):
            return max(overlay.rect.top, first_line_bottom)
    return None


def _find_collapsed_container(page: Page, run: TextRun) -> Node | None:
    """Return the ancestor of `run` that hides the rest of its text and has a control at its bottom edge."""
    clip_region: ClipRegion | None = get_render_layers(page)[run.node].flow_clip
    while clip_region and (container := clip_region.owner) and container.tag != "html":
        scrolling = container.scrolling
        if scrolling and scrolling.overflow_y in ("hidden", "clip"):
            scrollport = scrolling.scrollport
            controls = _find_controls_at_bottom(page, container, scrollport)
            is_truncated = any(other.lines[-1].bottom > scrollport.bottom for other in page.get_subtree_runs(container))
            if any(is_truncated or control.attributes.get("aria-expanded") == "false" for control in controls):
                return None if any(control.contains_node(run.node) for control in controls) else container
        clip_region = clip_region.outer
    return None


def _find_controls_at_bottom(page: Page, container: Node, scrollport: Rect) -> list[Node]:
    layers = get_render_layers(page)
    search_rect = scrollport._replace(top=scrollport.bottom).inflate_by(0, _MAX_CONTROL_DISTANCE_PX)
    return [
        node
        for node in page.nodes
        if node.box.overlaps_rect(search_rect)
        and _may_be_control(node)
        and not layers.find_concealing_style(node)
        and clip_to_region(layers[node].box_clip, node.box).area
        and not _is_in_flow_of(node, container)
    ]


def _may_be_control(node: Node) -> bool:
    attributes = node.attributes
    return (
        node.tag in ("a", "button", "label", "summary")
        or attributes.get("role") in ("button", "link")
        or attributes.get("type") == "button"
        or not {"aria-expanded", "onclick", "tabindex"}.isdisjoint(attributes)
    )


def _is_in_flow_of(node: Node, container: Node) -> bool:
    """Return whether `node` is part of the collapsed content of `container`, like a link in its text."""
    return container.contains_node(node) and not any(
        ancestor.style.position in ("absolute", "sticky")
        for ancestor in node.iter_ancestors()
        if ancestor.index > container.index
    )


def _has_gradient_mask(node: Node) -> bool:
    style = node.style
    return _is_fade_gradient(style.mask_image) or (
        "text" in style.background_clip and _is_fade_gradient(style.background_image)
    )


def _is_fade_overlay(page: Page, overlay: PaintedRect) -> FactTask[bool]:
    if not overlay.is_decoration:
        style = overlay.node.style
        return (
            _is_fade_gradient(style.background_image)
            or _is_fade_gradient(style.mask_image)
            or bool(get_inset_shadow_colors(style.box_shadow))
        )
    for pseudo in ("::after", "::before"):
        (pseudo_style,) = yield from Styles(("background-image",), (overlay.node.index,), pseudo, at=page.at)
        if _is_fade_gradient(pseudo_style["background-image"]):
            return True
    return False


def _is_fade_gradient(image: str) -> bool:
    return "linear-gradient(" in image and any(color.a <= _MAX_CLEAR_ALPHA for color in extract_colors(image))
