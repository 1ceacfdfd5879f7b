"""Find the content behind an open modal dialog or drawer."""

from broker.page.analysis.clipping import clip_to_region, get_render_layers
from broker.page.analysis.paint import has_fill
from broker.page.analysis.stacking import compute_paint_keys, find_document_root, get_background_key
from broker.page.facts.elements import Roles, SelectorMatches, Styles
from broker.page.facts.geometry import Rect, get_bounding_rect
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask

_VIEWPORT_MARGIN_FRACTION = 0.05


def find_nodes_behind_modal(page: Page, nodes: list[Node]) -> FactTask[set[Node]]:
    """Return the `nodes` that are behind an open modal. On a page with no dialog or backdrop, it requests no fact.

    A modal is a native modal `dialog`, content above a viewport-filling backdrop, or a dialog for which the rest of
    the page is `inert` or `aria-hidden`. `aria-modal` alone is no evidence, because many cookie banners set it.
    """
    dialogs = find_open_dialogs(page)
    inert_nodes = yield from _find_nodes_behind_native_modal(page, [*nodes, *dialogs], dialogs)
    behind_nodes = inert_nodes.intersection(nodes)
    # A dialog below the topmost modal covers nothing in it, even if it comes later in the DOM.
    dialogs = [dialog for dialog in dialogs if dialog not in inert_nodes]
    for dialog in dialogs:
        hidden_roots = _find_roots_hidden_for_dialog(page, dialog)
        behind_nodes.update(node for node in nodes if not hidden_roots.isdisjoint(node.iter_ancestors()))
    remaining_nodes = [node for node in nodes if node not in behind_nodes]
    return behind_nodes | (yield from _find_nodes_behind_backdrop(page, remaining_nodes, dialogs))


def find_open_dialogs(page: Page) -> list[Node]:
    """Return the native and ARIA dialogs that are displayed."""
    layers = get_render_layers(page)
    return [
        node
        for node in page.nodes
        if (node.tag == "dialog" or "dialog" in node.attributes.get("role", ""))
        and not layers.find_concealing_style(node)
        # The element with the role can be an empty box around a fixed panel.
        and any(
            clip_to_region(layers[descendant].box_clip, descendant.box).area
            and not layers.find_concealing_style(descendant)
            for descendant in page.get_subtree(node)
        )
    ]


def _find_nodes_behind_native_modal(page: Page, nodes: list[Node], dialogs: list[Node]) -> FactTask[set[Node]]:
    if not any("top_layer" in dialog.extra for dialog in dialogs):
        return set()
    modal_indexes = yield from SelectorMatches("dialog:modal", at=page.at)
    modals = (yield from Roles(nodes=tuple(modal_indexes), at=page.at)) if modal_indexes else []
    # Every modal of a document but the topmost is inert.
    topmost_by_root = {
        find_document_root(page.nodes[modal.node]): page.nodes[modal.node]
        for modal in sorted(modals, key=lambda modal: not modal.inert)
    }
    return {
        node
        for root, modal in topmost_by_root.items()
        for node in nodes
        if root.contains_node(node) and not modal.contains_node(node)
    }


def _find_roots_hidden_for_dialog(page: Page, dialog: Node) -> set[Node]:
    """Return the `inert` or `aria-hidden` siblings of `dialog` and its ancestors, if they hold most other text."""
    roots = {
        sibling
        for ancestor in dialog.iter_ancestors()
        for sibling in (ancestor.parent.children if ancestor.parent else ())
        if sibling is not ancestor
        and ("inert" in sibling.attributes or sibling.attributes.get("aria-hidden") == "true")
    }
    hidden_run_count = sum(len(page.get_subtree_runs(root)) for root in roots)
    return roots if hidden_run_count * 2 > len(page.runs) - len(page.get_subtree_runs(dialog)) else set()


def _find_nodes_behind_backdrop(page: Page, nodes: list[Node], dialogs: list[Node]) -> FactTask[set[Node]]:
    layers, viewport = get_render_layers(page), page.viewport
    inner_viewport = viewport.inflate_by(
        -viewport.width * _VIEWPORT_MARGIN_FRACTION, -viewport.height * _VIEWPORT_MARGIN_FRACTION
    )
    backdrops = [
        node for node in page.nodes if _is_backdrop(node, inner_viewport) and not layers.find_concealing_style(node)
    ]
    dimming_dialogs = [dialog for dialog in dialogs if _has_generated_backdrop(dialog, inner_viewport)]
    if not nodes or not (backdrops or dimming_dialogs):
        return set()
    text_nodes = {run.node for run in page.runs if not layers.find_concealing_style(run.node)}
    keys = yield from compute_paint_keys(page, {*nodes, *text_nodes, *backdrops, *dialogs})
    styles = yield from Styles(("pointer-events",), tuple(backdrop.index for backdrop in backdrops), at=page.at)
    modal_keys = [get_background_key(keys[dialog]) for dialog in dimming_dialogs]
    for backdrop, style in zip(backdrops, styles, strict=True):
        # A layer that lets clicks through is a tint or a texture, unless a dialog is above it.
        foreground_nodes = [*dialogs, *(text_nodes if style["pointer-events"] != "none" else ())]
        backdrop_key = get_background_key(keys[backdrop])
        if any(keys[node] > backdrop_key for node in foreground_nodes):
            modal_keys.append(backdrop_key)
    return {node for node in nodes if keys[node] < max(modal_keys, default=())}


def _is_backdrop(node: Node, inner_viewport: Rect) -> bool:
    style = node.style
    is_fixed = style.position == "fixed" or (
        style.position == "absolute" and node.parent is not None and node.parent.style.position == "fixed"
    )
    return is_fixed and node.box.contains_rect(inner_viewport) and (has_fill(style) or style.backdrop_filter != "none")


def _has_generated_backdrop(dialog: Node, inner_viewport: Rect) -> bool:
    """Return whether a fixed pseudo-element or a shadow of `dialog` or of an ancestor fills the viewport."""
    scrolling = find_document_root(dialog).scrolling
    if scrolling is None or not scrolling.scrollport.contains_rect(inner_viewport):
        return False
    for node in dialog.iter_ancestors():
        rects = [
            Rect(*edges)
            for *edges, position in node.extra.get("decor", ())
            if position == "fixed" or node.style.position == "fixed"
        ]
        if rects and get_bounding_rect(rects).contains_rect(inner_viewport):
            return True
    return False
