import math
from collections import defaultdict

from pydantic import Field

from broker.page.analysis.clipping import Cause
from broker.page.analysis.hit_area import HIT_TOLERANCE_PX, SPACING_PX, HitArea, HitAreas, iter_target_spans
from broker.page.analysis.pointer_targets import (
    PointerTarget,
    find_inline_targets,
    find_pointer_targets,
    format_control_name,
)
from broker.page.facts.geometry import Rect
from broker.page.facts.page import Node, Page, Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, PageArea, PageWideRule, RuleResult


class TargetSize(PageWideRule):
    """The real hit area of every target holds a square of `min` px (WCAG 2.5.8; 2.5.5 at 44).

    Labels, the areas of an image map and elements with click handlers are targets. Excepted are a target in a
    sentence, a form control at the browser's own size, a link whose address a large enough link shares and, up to
    24 px, a target with room around it. A chart's bars and points that only show a tooltip are not targets.
    """

    min: float = Field(24, ge=1, le=200, description="The side of the square, in CSS pixels.")

    def describe_requirement(self) -> str:
        spacing_clause = " or well spaced" if self.min <= SPACING_PX else ""
        return f"click targets{self.scope_suffix} are {self.min:g} px{spacing_clause}"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        area = yield from self.resolve_area(page)
        targets = yield from find_pointer_targets(page, area.roots if self.target else ())
        examined_targets = _select_targets_in_area(area, targets)
        inline_targets = find_inline_targets(page, targets)
        applicable_targets = [
            target
            for target in examined_targets
            if target not in inline_targets and not any(part.shape.native for part in target.parts)
        ]
        hit_areas = HitAreas(page, targets, self.min)
        yield from hit_areas.measure_targets(applicable_targets)
        undersized = {
            target: hit_area
            for target in applicable_targets
            if (hit_area := hit_areas[target]) and not hit_area.fits_square
        }
        failing_targets = (
            (yield from _find_spacing_violations(page, hit_areas, undersized))
            if self.min <= SPACING_PX
            else dict.fromkeys(undersized)
        )
        exempt_targets = yield from _find_targets_with_equivalent(hit_areas, targets, list(failing_targets))
        first_node_by_style: dict[tuple[object, ...], Node] = {}
        findings = [
            self._build_finding(page, target, undersized[target].bounds, neighbor, first_node_by_style)
            for target, neighbor in failing_targets.items()
            if target not in exempt_targets
        ]
        if (
            self.target
            and not any(map(hit_areas.__getitem__, applicable_targets))
            and len(applicable_targets) == len(examined_targets)
        ):
            findings += [
                Finding(f"no click reaches {self.target}", target.parts[0].node) for target in applicable_targets
            ]
        return RuleResult(findings, len(examined_targets), area.get_unexamined_error())

    def _build_finding(
        self,
        page: Page,
        target: PointerTarget,
        bounds: Rect,
        neighbor: Node | None,
        first_node_by_style: dict[tuple[object, ...], Node],
    ) -> Finding:
        node, clicked_node = target.parts[0].node, target.hit_nodes[0]
        width, height = round(bounds.width, 1), round(bounds.height, 1)
        message = f"{format_control_name(page, clicked_node)} takes clicks on {width:g}×{height:g} px"
        message += (
            f", which holds no {self.min:g} px square" if min(width, height) >= self.min else f", under {self.min:g}"
        )
        message += f", too near {page.build_selector(neighbor)}" if neighbor else ""
        short_dimension = "height" if height <= width else "width"
        style_key = (
            node.tag,
            short_dimension,
            round(min(width, height)),
            *node.attributes.get("class", "").split()[:1],
        )
        cause = (
            Cause(clicked_node, "coords")
            if clicked_node.tag == "area"
            else Cause(first_node_by_style.setdefault(style_key, node), short_dimension)
        )
        return Finding(message, node, cause, {"width": width, "height": height, "needed": self.min})


def _select_targets_in_area(area: PageArea, targets: list[PointerTarget]) -> list[PointerTarget]:
    """Return the `targets` inside `area`, or else the innermost targets that contain its roots."""
    inner_targets = [
        target
        for target in targets
        if any(node in area for node in (target.node, *(target_part.node for target_part in target.parts)))
    ]
    if inner_targets or area.excluded:
        return inner_targets
    target_by_node = {part.node: target for target in targets for part in target.parts}
    enclosing_targets = (
        next((target_by_node[node] for node in root.iter_ancestors() if node in target_by_node), None)
        for root in area.roots
    )
    return [target for target in dict.fromkeys(enclosing_targets) if target]


def _find_spacing_violations(
    page: Page, hit_areas: HitAreas, undersized: dict[PointerTarget, HitArea]
) -> FactTask[dict[PointerTarget, Node | None]]:
    """Map each target in `undersized` that violates the spacing exception to the conflicting node.

    A target violates it if its 24 px circle intersects another target or the circle of another undersized target.
    """
    nearby = {
        small_target: [
            other
            for other in hit_areas.find_overlapping_targets(
                small_target, _build_centered_square(hit_area.bounds, SPACING_PX)
            )
            if not _is_inside_label(small_target, other.node)
        ]
        for small_target, hit_area in undersized.items()
    }
    yield from hit_areas.measure_targets(other for others in nearby.values() for other in others)

    def needs_hit_test(target: PointerTarget) -> bool:
        adjacent_areas = (
            hit_areas[other]
            for other in hit_areas.find_overlapping_targets(
                target, _build_centered_square(undersized[target].bounds, SPACING_PX / 2)
            )
        )
        return undersized[target].hit_map is None and any(
            hit_area and hit_area.boxes is None for hit_area in adjacent_areas
        )

    neighbor_by_target = {
        small_target: _find_overlapping_neighbor(page, hit_areas, undersized[small_target], nearby[small_target])
        for small_target in undersized
    }
    unresolved = {
        small_target: hit_area
        for small_target, hit_area in undersized.items()
        if neighbor_by_target[small_target] is None and needs_hit_test(small_target)
    }
    yield from hit_areas.map_surroundings(unresolved)
    neighbor_by_target |= {
        small_target: _find_overlapping_neighbor(page, hit_areas, hit_area, nearby[small_target])
        for small_target in unresolved
        if (hit_area := hit_areas[small_target])
    }
    return {small_target: other for small_target, other in neighbor_by_target.items() if other}


def _is_inside_label(target: PointerTarget, node: Node) -> bool:
    """Return whether `node` is inside a label of `target`. A link in a label is not a spacing violation for it."""
    return any(part.node.tag == "label" and part.node.contains_node(node) for part in target.parts)


def _find_overlapping_neighbor(
    page: Page, hit_areas: HitAreas, hit_area: HitArea, nearby: list[PointerTarget]
) -> Node | None:
    center = hit_area.bounds.center
    # Hit tests locate an edge only to the nearest pixel.
    radius = SPACING_PX / 2 - (HIT_TOLERANCE_PX if hit_area.boxes and not hit_area.hit_map else 1)
    for other in nearby:
        if other_area := hit_areas[other]:
            tolerance = HIT_TOLERANCE_PX if hit_area.boxes and other_area.boxes else 1
            circles_intersect = (
                not other_area.fits_square and math.dist(center, other_area.bounds.center) < SPACING_PX - tolerance
            )
            if circles_intersect or any(_compute_distance(center, box) < radius for box in other_area.boxes or ()):
                return other.hit_nodes[0]
    nearby_indexes = {other.node.index for other in nearby}
    owners = (
        (owner for owner, box in iter_target_spans(hit_area.hit_map) if _compute_distance(center, box) < radius)
        if hit_area.hit_map
        else ()
    )
    return next((page.nodes[owner] for owner in owners if owner in nearby_indexes), None)


def _find_targets_with_equivalent(
    hit_areas: HitAreas, targets: list[PointerTarget], failing: list[PointerTarget]
) -> FactTask[set[PointerTarget]]:
    targets_by_href: defaultdict[str, list[PointerTarget]] = defaultdict(list)
    for target in targets:
        href = target.node.attributes.get("href", "")
        if href.strip("#!") and not href.startswith("javascript:"):
            targets_by_href[href].append(target)
    failing_set = set(failing)
    groups = [group for group in targets_by_href.values() if failing_set.intersection(group)]
    yield from hit_areas.measure_targets(target for group in groups for target in group)
    return {
        target
        for group in groups
        if any((hit_area := hit_areas[member]) and hit_area.fits_square for member in group)
        for target in group
    }


def _build_centered_square(box: Rect, radius: float) -> Rect:
    x, y = box.center
    return Rect(x, y, x, y).inflate_by(radius, radius)


def _compute_distance(point: tuple[float, float], box: Rect) -> float:
    x, y = point
    return math.hypot(max(box.left - x, 0, x - box.right), max(box.top - y, 0, y - box.bottom))
