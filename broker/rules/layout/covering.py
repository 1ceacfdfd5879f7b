"""Decide which boxes over text, or over a control, are faults."""

from collections.abc import Iterator
from typing import NamedTuple

from broker.core.text import quote_page_text
from broker.page.analysis.clipping import clip_to_region, get_render_layers
from broker.page.analysis.occlusion import Occluder, OccluderIndex, get_branch
from broker.page.analysis.text_lines import (
    TextLine,
    fetch_glyphs,
    get_rotated_nodes,
    is_faint_run,
)
from broker.page.analysis.visibility import get_character_visibility
from broker.page.facts.page import Node, Page
from broker.page.facts.request import FactTask
from broker.rules.base import PageArea
from broker.rules.layout.layering import (
    is_avatar_or_badge,
    is_control,
    is_floating_button,
    is_stacked_layer,
)
from broker.rules.layout.overprinting import is_icon
from broker.rules.layout.pairs import QUOTE_LENGTH, OverlappingPair, is_reportable_pair

_MIN_GLYPH_COVERAGE = 0.35
_MIN_CONTROL_COVERAGE = 0.5
_MIN_CONTROL_COVERAGE_BY_CONTROL = 0.25
_MIN_CONTROL_SIZE_PX = 12
_RESTYLED_INPUT_TYPES = ("checkbox", "radio", "file", "range", "color")


class Occlusion(NamedTuple):
    subject: TextLine | Node
    """A line of text, or a control."""
    occluder: Occluder

    @property
    def node(self) -> Node:
        return self.subject if isinstance(self.subject, Node) else self.subject.run.node


def is_examined_control(page: Page, node: Node) -> bool:
    return (
        is_control(node)
        and node.style.display != "inline"
        and node.attributes.get("type") not in _RESTYLED_INPUT_TYPES
        and node.attributes.get("tabindex") != "-1"
        and min(node.box.width, node.box.height) >= _MIN_CONTROL_SIZE_PX
        and not get_render_layers(page).find_concealing_style(node)
        and node not in get_rotated_nodes(page)
        and (node.tag != "a" or bool(node.children or node.runs))
    )


def iter_occlusion_candidates(page: Page, lines: list[TextLine], controls: list[Node]) -> Iterator[Occlusion]:
    index, layers = OccluderIndex(page), get_render_layers(page)
    for line in lines:
        if (ink := clip_to_region(line.clip_region, line.ink)).area:
            for occluder in index.iter_candidates(line.run.node, ink, line.clip_region):
                yield Occlusion(line, occluder)
    for control in controls:
        clip_region = layers[control].box_clip
        if (box := clip_to_region(clip_region, control.box)).area:
            for occluder in index.iter_candidates(control, box, clip_region):
                if occluder.is_opaque and not control.contains_node(occluder.node):
                    yield Occlusion(control, occluder)


def is_occlusion_fault(area: PageArea, occlusion: Occlusion) -> bool:
    """Return whether `occlusion` is a fault, provided that its occluder is in front and opaque."""
    page, node, (subject, occluder) = area.page, occlusion.node, occlusion
    if isinstance(subject, Node):
        # A button inside a field, or on a linked card, is part of it.
        is_collision = is_control(occluder.node) and not node.box.contains_rect(occluder.rect)
        min_coverage = _MIN_CONTROL_COVERAGE_BY_CONTROL if is_collision else _MIN_CONTROL_COVERAGE
        if occluder.measure_coverage(node.box) < min_coverage or occluder.node.tag == "label":
            return False
        if node.box.contains_rect(occluder.rect) and node.tag == "a":
            return False
    elif is_icon(subject) or is_faint_run(page, subject.run) or is_floating_button(occluder.node):
        return False
    return (
        is_reportable_pair(area, node, occluder.node)
        and not is_stacked_layer(node, occluder)
        and not is_avatar_or_badge(page, node, occluder.node)
    )


def confirm_occlusions(page: Page, occlusions: list[Occlusion]) -> FactTask[list[OverlappingPair]]:
    glyphs_by_line = yield from fetch_glyphs(
        page, (each.subject for each in occlusions if isinstance(each.subject, TextLine))
    )
    covered_glyphs = {
        occlusion: [
            glyph
            for glyph in glyphs_by_line[line]
            if glyph.character.isalnum()
            and line.clip_region.rect.contains_rect(glyph.ink)
            and occlusion.occluder.measure_coverage(glyph.ink) >= _MIN_GLYPH_COVERAGE
        ]
        for occlusion in occlusions
        if isinstance(line := occlusion.subject, TextLine)
    }
    sampled_runs = {
        line.run: None
        for (line, occluder), glyphs in covered_glyphs.items()
        if glyphs and not occluder.is_opaque and isinstance(line, TextLine)
    }
    visibility_by_run = yield from get_character_visibility(page, list(sampled_runs))
    overlaps: dict[tuple[Node, Node], OverlappingPair] = {}
    for occlusion in occlusions:
        (subject, occluder), node = occlusion, occlusion.node
        if isinstance(subject, Node):
            text = page.get_subtree_text(node) if node.tag in ("a", "button") else ""
            name, rect = quote_page_text(text, QUOTE_LENGTH) if text else page.build_selector(node), node.box
        elif any(
            occluder.is_opaque or not visibility_by_run[subject.run].visible[glyph.offset]
            for glyph in covered_glyphs[occlusion]
        ):
            name, rect = quote_page_text(subject.run.text, QUOTE_LENGTH), subject.ink
        else:
            continue
        # Name the outermost of nested boxes, which come in tree order.
        other = min(
            (each for each in get_branch(occluder.node, node) if each is occluder.node or (node, each) in overlaps),
            key=lambda each: each.index,
            default=occluder.node,
        )
        pseudo = occluder.pseudo if other is occluder.node else ""
        message = f"{name} is covered by {page.build_selector(other)}{pseudo}"
        overlaps.setdefault(
            (node, other), OverlappingPair(node, other, rect.intersect_rect(occluder.rect), message, pseudo)
        )
    return list(overlaps.values())
