from collections import defaultdict

from broker.page.analysis.clipping import Cause, get_render_layers
from broker.page.analysis.modals import find_nodes_behind_modal
from broker.page.analysis.occlusion import get_branch, select_occluders_in_front
from broker.page.analysis.text_collisions import iter_text_collisions
from broker.page.analysis.text_lines import (
    TextLine,
    estimate_field_lines,
    get_text_lines,
)
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageArea, PageWideRule, RuleResult
from broker.rules.layout.causes import OFFSET_PROPERTIES, fetch_styles, find_overlap_cause, merge_repeated_causes
from broker.rules.layout.covering import (
    confirm_occlusions,
    is_examined_control,
    is_occlusion_fault,
    iter_occlusion_candidates,
)
from broker.rules.layout.overprinting import confirm_collisions, is_collision_intended, iter_icon_collisions
from broker.rules.layout.pairs import OverlappingPair, is_reportable_pair


class Overlap(PageWideRule):
    """No text or control is hidden by other content, and no text is printed over other text or over an icon.

    Open dialogs, menus, tooltips and toasts, bars that scrolling clears, badges, stacked avatars, slides, watermarks,
    moving elements and text on a picture are allowed. `except` can name either of the two elements.
    """

    def describe_requirement(self) -> str:
        return f"no text or control is overlapped{self.scope_suffix}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        all_lines = (*get_text_lines(page), *(yield from estimate_field_lines(page)))
        lines = [line for line in all_lines if line.has_words]
        controls = [node for node in page.nodes if is_examined_control(page, node)]
        overlaps = yield from _find_overlaps(area, lines, controls)
        nodes = {ancestor for overlap in overlaps for node in overlap[:2] for ancestor in node.iter_ancestors()}
        styles = yield from fetch_styles(page, OFFSET_PROPERTIES, nodes)
        findings = [
            Finding(
                message,
                node,
                Cause(other, "position") if pseudo else find_overlap_cause(node, other, rect, styles),
                {"by": page.build_selector(other)} | ({"pseudo": pseudo} if pseudo else {}),
            )
            for node, other, rect, message, pseudo in overlaps
        ]
        examined_count = sum(line.run.node in area for line in lines) + sum(node in area for node in controls)
        return RuleResult(merge_repeated_causes(findings), examined_count, area.get_unexamined_error())


def _find_overlaps(area: PageArea, lines: list[TextLine], controls: list[Node]) -> FactTask[list[OverlappingPair]]:
    """Find candidates in the snapshot, then confirm them with the painting order, the glyph boxes and pixels."""
    page = area.page
    collisions = [
        collision
        for collision in (*iter_text_collisions(page, lines), *iter_icon_collisions(page, lines))
        if is_reportable_pair(area, collision.first.run.node, collision.second.run.node)
        and not is_collision_intended(page, collision)
    ]
    colliding_lines = {line for collision in collisions for line in (collision.first, collision.second)}
    candidates = [
        (occlusion, is_fault)
        for occlusion in iter_occlusion_candidates(page, [*dict.fromkeys([*lines, *colliding_lines])], controls)
        if (is_fault := is_occlusion_fault(area, occlusion)) or occlusion.subject in colliding_lines
    ]
    in_front = yield from select_occluders_in_front(page, [(each.node, each.occluder) for each, _ in candidates])
    occlusions, opaque_occluders = [], defaultdict(list)
    for (occlusion, is_fault), occluder in zip(candidates, in_front, strict=True):
        if occluder and is_fault:
            occlusions.append(occlusion._replace(occluder=occluder))
        if occluder and occluder.is_opaque:
            opaque_occluders[occlusion.subject].append(occluder)
    # Text behind the background of the other text is covered, not overprinted.
    collisions = [
        collision
        for collision in collisions
        if not any(
            occluder.rect.contains_rect(collision.rect)
            for line in (collision.first, collision.second)
            for occluder in opaque_occluders[line]
        )
    ]
    pairs = [(each.first.run.node, each.second.run.node) for each in collisions]
    exempt_pairs = yield from _find_exempt_pairs(
        page, [*pairs, *((each.node, each.occluder.node) for each in occlusions)]
    )
    collisions = [collision for collision, pair in zip(collisions, pairs, strict=True) if pair not in exempt_pairs]
    occlusions = [each for each in occlusions if (each.node, each.occluder.node) not in exempt_pairs]
    return [*(yield from confirm_occlusions(page, occlusions)), *(yield from confirm_collisions(page, collisions))]


def _find_exempt_pairs(page: Page, pairs: list[tuple[Node, Node]]) -> FactTask[set[tuple[Node, Node]]]:
    """Return the `pairs` that a modal separates or hides, and those that a stuck element causes."""
    if not pairs:
        return set()
    behind_nodes = yield from find_nodes_behind_modal(page, list({node for pair in pairs for node in pair}))
    sticky_nodes = {
        (first, second): [
            node for node in (*get_branch(first, second), *get_branch(second, first)) if node.style.position == "sticky"
        ]
        for first, second in set(pairs)
    }
    styles = yield from fetch_styles(
        page, ("bottom", "right"), {node for nodes in sticky_nodes.values() for node in nodes}
    )
    stuck_nodes = {
        node for node, style in styles.items() if set(style.values()) != {"auto"} or _is_scrolled(page, node)
    }
    return {
        pair
        for pair, nodes in sticky_nodes.items()
        if behind_nodes.intersection(pair) or stuck_nodes.intersection(nodes)
    }


def _is_scrolled(page: Page, node: Node) -> bool:
    scrolling = (get_render_layers(page)[node].box_clip.scroll_container or page.root).scrolling
    return scrolling is not None and any(scrolling.content[edge] < scrolling.scrollport[edge] - 1 for edge in (0, 1))
