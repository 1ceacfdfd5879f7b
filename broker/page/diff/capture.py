"""Build a `DesignSnapshot`: a partial one from a page snapshot, or a full one with a browser."""

from collections import defaultdict
from collections.abc import Iterator

from broker.core.hashing import compute_digest
from broker.core.redaction import get_redactor
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.clipping import SCROLLABLE_OVERFLOW_VALUES, clip_to_region, get_render_layers
from broker.page.analysis.paint import FIELD_TAGS, GRAPHIC_TAGS, has_fill
from broker.page.analysis.text_collisions import iter_text_collisions
from broker.page.analysis.text_lines import get_text_lines
from broker.page.analysis.visibility import find_hiding_style, get_character_visibility
from broker.page.analysis.visible_text import apply_text_transform
from broker.page.diff.snapshot import DesignElement, DesignSnapshot
from broker.page.facts.appearance import Appearance, Properties, PseudoStateStyles, RenderEnvironment
from broker.page.facts.geometry import Rect, get_bounding_rect
from broker.page.facts.page import Node, Page, Snapshot, TextRun
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.screenshot import Screenshot
from broker.page.redaction import redact_snapshot

_CONTROL_TAGS = FIELD_TAGS | {"button", "summary"}
_CONTROL_ROLES = frozenset({"button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "combobox", "slider"})


def _redact_page(page: Page) -> Page:
    """A design is stored, so both sides of a comparison are built from redacted text."""
    redacted = redact_snapshot(get_redactor().strict, page.raw)
    return page if redacted == page.raw else Page(redacted, page.at)


def build_design_snapshot(page: Page) -> DesignSnapshot:
    page = page.get_derived(_redact_page)
    layers = get_render_layers(page)
    visible_runs = [run for run in page.runs if not find_hiding_style(page, run)]
    runs_by_node: dict[Node, list[TextRun]] = defaultdict(list)
    for run in visible_runs:
        runs_by_node[run.node].append(run)
    included_nodes = {page.root}
    for node in reversed(page.nodes):
        if node in included_nodes or node in runs_by_node or _is_node_visible(page, node):
            included_nodes.update((node, node.parent or node))
    element_indexes = {node: index for index, node in enumerate(node for node in page.nodes if node in included_nodes)}
    paragraph_hashes = _hash_paragraphs(visible_runs)
    elements: list[DesignElement] = []
    for node in element_indexes:
        parent_index = element_indexes[node.parent] if node.parent else None
        element_id, classes = node.attributes.get("id"), node.attributes.get("class", "").split()
        names = [*([f"#{element_id}"] if element_id else []), *(f".{name}" for name in classes)]
        element = DesignElement(parent_index, node.index, page.build_selector(node), node.tag, names, node.box)
        element.kind = _classify_element(node) if _is_node_visible(page, node) else ""
        element.moving = (
            "animated" in node.extra
            or node.tag == "video"
            or (parent_index is not None and elements[parent_index].moving)
        )
        if element.kind == "control":
            element.label = node.attributes.get("aria-label") or page.get_subtree_text(node)[:200]
        if runs := runs_by_node.get(node):
            element.text = _normalize_whitespace(" ".join(map(apply_text_transform, runs)))
            element.ink = get_bounding_rect(line for run in runs for line in run.lines)
            element.passage = paragraph_hashes[_find_block_ancestor(node)]
            is_clipped = any(_is_line_clipped(layers[node].flow_clip.rect, line) for run in runs for line in run.lines)
            element.cut = is_clipped and all(
                ancestor.style.text_overflow == "clip" for ancestor in node.iter_ancestors()
            )
        element.style = _get_visual_style(page, node, runs or [])
        elements.append(element)
    assert page.root.scrolling
    scrollport, content, overflow_x, _ = page.root.scrolling
    horizontal_overflow = round(content.width - scrollport.width) if overflow_x in SCROLLABLE_OVERFLOW_VALUES else 0
    overlaps = sorted({(element_indexes[a], element_indexes[b]) for a, b in _iter_text_overlaps(page)})
    return DesignSnapshot(elements, horizontal_overflow, [list(pair) for pair in overlaps])


def capture_design_snapshot() -> FactTask[DesignSnapshot]:
    page = yield from Snapshot()
    design_snapshot = build_design_snapshot(page)
    design_snapshot.machine = yield from RenderEnvironment()
    redacted_runs, redactor = page.get_derived(_redact_page).runs, get_redactor()
    appearance = yield from Appearance()
    try:
        screenshot = yield from Screenshot(whole=True)
        design_snapshot.picture, design_snapshot.origin = screenshot.base64, (screenshot.box.left, screenshot.box.top)
    except IndeterminateError as error:
        if error.reason is not UnknownReason.TOO_LARGE:
            raise
    visibility_by_run = yield from get_character_visibility(page, page.runs)
    pseudo_state_styles = yield from PseudoStateStyles()
    for element in design_snapshot.parts:
        node, node_appearance = page.nodes[element.node], appearance[element.node]
        box = node_appearance["box"] if _is_node_visible(page, node) else {}
        element.framed, element.layout = bool(box), node_appearance["layout"]
        element.paint = redactor.redact_value(box | (node_appearance["text"] if element.text else {}))
        element.reactions = {
            state: redactor.redact_value(styles[element.node])
            for state, styles in pseudo_state_styles.items()
            if styles[element.node]
        }
        readable_text = _normalize_whitespace(
            " ".join(
                apply_text_transform(redacted_runs[run.index])
                for run in node.runs
                if _is_run_readable(page, run, visibility_by_run[run].visible)
            )
        )
        element.read = None if readable_text == element.text else readable_text
    return design_snapshot


def _is_run_readable(page: Page, run: TextRun, character_visibility: list[bool]) -> bool:
    """Return whether `run` counts as readable.

    Partly clipped text counts because the clipping depends on the fonts. Icons count because they are too small to
    measure.
    """
    return any(character_visibility) or not (any(map(str.isalnum, run.text)) or find_hiding_style(page, run))


def _normalize_whitespace(text: str) -> str:
    return " ".join(text.split())


def _is_node_visible(page: Page, node: Node) -> bool:
    layers = get_render_layers(page)
    if layers.find_concealing_style(node) and not layers.may_appear_on_scroll(node):
        return False
    visible_box = clip_to_region(layers[node].box_clip, node.box)
    return visible_box.area > 0 and max(visible_box.width, visible_box.height) > 2


def _classify_element(node: Node) -> str:
    is_link = node.tag == "a" and "href" in node.attributes
    if is_link or node.tag in _CONTROL_TAGS or node.attributes.get("role") in _CONTROL_ROLES:
        return "control"
    if node.tag in GRAPHIC_TAGS:
        return "graphic"
    return "box" if has_fill(node.style) or node.style.box_shadow != "none" or "decor" in node.extra else ""


def _get_visual_style(page: Page, node: Node, runs: list[TextRun]) -> Properties:
    layers, node_style = get_render_layers(page), node.style
    layer = layers[node]
    is_translucent = layer.opacity < 1 and not layers.may_appear_on_scroll(node)
    filters = (ancestor.style.filter for ancestor in node.iter_ancestors() if ancestor.style.filter != "none")
    style = {
        "background-color": node_style.background_color if has_fill(node_style) else "none",
        "background-image": node_style.background_image,
        "box-shadow": node_style.box_shadow,
        "opacity": f"{layer.opacity:.2g}" if is_translucent else "none",
        "filter": next(filters, "none") if layer.altered_by else "none",
        "src": node.attributes.get("src", "none") if node.tag == "img" else "none",
        "disabled": "true" if "disabled" in node.attributes else "none",
    }
    if style["src"].startswith("blob:"):
        del style["src"]
    if runs:
        fonts = [run.font for run in runs]
        for name, values in {
            "color": [font.fill for font in fonts],
            "font-size": [f"{font.size:g}px" for font in fonts],
            "font-weight": [str(font.weight) for font in fonts],
            "text-shadow": [font.shadow for font in fonts],
        }.items():
            style[name] = " / ".join(dict.fromkeys(values))
    return {name: value for name, value in style.items() if value != "none"}


def _find_block_ancestor(node: Node) -> Node:
    return next(
        ancestor
        for ancestor in node.iter_ancestors()
        if ancestor.style.display not in ("inline", "contents") or not ancestor.parent
    )


def _hash_paragraphs(runs: list[TextRun]) -> dict[Node, str]:
    runs_by_block: dict[Node, list[TextRun]] = defaultdict(list)
    for run in runs:
        runs_by_block[_find_block_ancestor(run.node)].append(run)
    return {
        block: compute_digest(
            [
                "".join("".join(apply_text_transform(run).split()) for run in block_runs),
                sorted({(run.font.fill, run.font.size, run.font.weight) for run in block_runs}),
                [round(edge) for edge in get_bounding_rect(line for run in block_runs for line in run.lines)],
            ]
        )[:12]
        for block, block_runs in runs_by_block.items()
    }


def _is_line_clipped(clip_rect: Rect, line: Rect) -> bool:
    return bool(line.area) and not clip_rect.contains_rect(line, tolerance=line.height / 3)


def _iter_text_overlaps(page: Page) -> Iterator[tuple[Node, Node]]:
    """Yield pairs of elements that scroll together and whose text lines overlap."""
    for first, second, _, scrolls_together in iter_text_collisions(page, get_text_lines(page)):
        if scrolls_together and first.run.node is not second.run.node:
            yield first.run.node, second.run.node
