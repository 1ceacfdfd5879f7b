"""Detects sliders (carousels), whose container clips the slides intentionally."""

from broker.page.facts.page import Node

_NEARBY_ANCESTOR_COUNT = 3


def get_ancestors_within(node: Node, container: Node) -> list[Node]:
    """Return `node` and its ancestors below `container`."""
    return [
        ancestor
        for ancestor in node.iter_ancestors()
        if container.contains_node(ancestor) and ancestor is not container
    ]


def is_in_slider(node: Node, container: Node) -> bool:
    if container.tag in ("html", "body"):
        return False
    nearby_ancestors = list(container.iter_ancestors())[:_NEARBY_ANCESTOR_COUNT]
    if any("carousel" in ancestor.attributes.get("aria-roledescription", "") for ancestor in nearby_ancestors):
        return True
    for slide in get_ancestors_within(node, container):
        track = slide.parent
        assert track is not None
        is_in_row = slide.box.width <= container.box.width + 1 and _has_equal_width_sibling(slide, track)
        if is_in_row and (
            track.style.is_transformed or slide.style.is_transformed or _has_controls(nearby_ancestors, track)
        ):
            return True
    return False


def _has_equal_width_sibling(slide: Node, track: Node) -> bool:
    siblings = (
        sibling for sibling in track.children if abs(sibling.box.width - slide.box.width) < 2 and sibling.box.area
    )
    return any(round(sibling.box.left) != round(slide.box.left) for sibling in siblings)


def _has_controls(ancestors: list[Node], track: Node) -> bool:
    """Return whether there are buttons near `track`, but outside it, that could move it."""
    # Every page has buttons, so those at page level count only if the track is positioned.
    is_positioned = track.style.position != "static"
    for ancestor in ancestors:
        if ancestor.tag in ("html", "body", "main") and not is_positioned:
            break
        nearby_nodes = (
            node for child in ancestor.children if not child.contains_node(track) for node in (child, *child.children)
        )
        if any(
            node.tag in ("button", "label") or node.attributes.get("role") in ("button", "tab") for node in nearby_nodes
        ):
            return True
    return False
