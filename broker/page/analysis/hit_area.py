"""The effective hit area of each pointer target, from box geometry where possible and from hit tests otherwise."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, Generic, NamedTuple, TypeVar

from broker.page.analysis.clipping import clip_to_region, get_render_layers
from broker.page.analysis.paint import PaintedRect, get_paint_index
from broker.page.analysis.pointer_targets import PointerTarget, PointerTargetPart
from broker.page.facts.geometry import Rect, get_bounding_rect
from broker.page.facts.page import Node, Page
from broker.page.facts.pointer import HitMap, HitMaps
from broker.page.facts.request import FactTask

Item = TypeVar("Item")
SPACING_PX = 24
HIT_TOLERANCE_PX = 0.5
_ROUNDING_PX = 0.15
_MAX_CORNER_RATIO = 0.1
"""How far a rounded corner may cut into the square, as a fraction of the square's side."""
_AXIS_ALIGNED_TRANSFORM = re.compile(r"none|matrix\([^,]+, 0, 0, .*")
_CELL_HEIGHT_PX = 64


class HitArea(NamedTuple):
    bounds: Rect
    fits_square: bool
    """Whether the area contains a square of the minimum size."""
    boxes: list[Rect] | None = None
    """The exact area, if box geometry determines it."""
    hit_map: HitMap | None = None


class _SpatialIndex(Generic[Item]):
    """Finds the items that overlap a box, among those in the same scroll container."""

    def __init__(self, page: Page) -> None:
        self._layers = get_render_layers(page)
        self._cells: defaultdict[tuple[object, ...], list[tuple[Rect, Item]]] = defaultdict(list)

    def add_item(self, node: Node, box: Rect, item: Item) -> None:
        for cell in self._get_cell_keys(node, box):
            self._cells[cell].append((box, item))

    def find_overlapping(self, node: Node, box: Rect) -> list[Item]:
        left, top, right, bottom = box
        return [
            item
            for cell in (self._get_cell_keys(node, box) if self._cells else ())
            for item_box, item in self._cells.get(cell, ())
            if item_box[0] < right and left < item_box[2] and item_box[1] < bottom and top < item_box[3]
        ]

    def _get_cell_keys(self, node: Node, box: Rect) -> list[tuple[object, ...]]:
        clip_region = self._layers[node].box_clip
        rows = range(int(box.top // _CELL_HEIGHT_PX), int(box.bottom // _CELL_HEIGHT_PX) + 1)
        return [(clip_region.scroll_container, clip_region.is_fixed, row) for row in rows]


class HitAreas:
    def __init__(self, page: Page, targets: list[PointerTarget], min_size: float) -> None:
        self._page = page
        self._layers = get_render_layers(page)
        self._min_size = min_size
        self._owners = tuple((node.index, target.node.index) for target in targets for node in target.hit_nodes)
        self._areas: dict[PointerTarget, HitArea | None] = {}
        self._targets = _SpatialIndex[PointerTarget](page)
        self._out_of_flow_nodes = _SpatialIndex[Node](page)
        for target in targets:
            for part in target.parts:
                for box in _get_part_boxes(part):
                    self._targets.add_item(part.node, box, target)
        self._rotated_nodes: set[Node] = set()
        for node in page.nodes:
            if node.parent in self._rotated_nodes or not _is_axis_aligned(node):
                self._rotated_nodes.add(node)
            if node.style.position in ("absolute", "fixed") and node.style.visibility == "visible":
                self._out_of_flow_nodes.add_item(node, clip_to_region(self._layers[node].box_clip, node.box), node)

    def __getitem__(self, target: PointerTarget) -> HitArea | None:
        """Return the hit area of `target`, or None if it receives no clicks. Call `measure_targets` first."""
        return self._areas[target]

    def measure_targets(self, targets: Iterable[PointerTarget]) -> FactTask[None]:
        new_areas = {target: self._get_area_from_boxes(target) for target in targets if target not in self._areas}
        self._areas.update(new_areas)
        unresolved_extents = {target: _get_target_extent(target) for target, area in new_areas.items() if area is None}
        for target, hit_map in (yield from self._run_hit_tests(unresolved_extents, middles=False)):
            self._areas[target] = self._get_area_from_hit_map(target, hit_map)

    def map_surroundings(self, undersized_areas: dict[PointerTarget, HitArea]) -> FactTask[None]:
        """Add a hit map around the center of each target in `undersized_areas`."""
        bounds = {target: area.bounds for target, area in undersized_areas.items()}
        for target, hit_map in (yield from self._run_hit_tests(bounds, middles=True)):
            self._areas[target] = (
                None if hit_map.status == "covered" else undersized_areas[target]._replace(hit_map=hit_map)
            )

    def _run_hit_tests(
        self, boxes: dict[PointerTarget, Rect], middles: bool
    ) -> FactTask[list[tuple[PointerTarget, HitMap]]]:
        regions = tuple(
            (target.node.index, target.parts[0].node.index, tuple(target.parts[0].node.box), tuple(box))
            for target, box in boxes.items()
        )
        maps = (yield from HitMaps(self._owners, regions, self._min_size, SPACING_PX / 2, middles)) if regions else []
        return list(zip(boxes, maps, strict=True))

    def find_overlapping_targets(self, target: PointerTarget, box: Rect) -> list[PointerTarget]:
        return [
            other
            for other in dict.fromkeys(self._targets.find_overlapping(target.parts[0].node, box))
            if other is not target
        ]

    def _get_area_from_boxes(self, target: PointerTarget) -> HitArea | None:
        for part in target.parts:
            if boxes := self._get_unobstructed_boxes(target, part):
                fits_square = any(_box_contains_square(box, part.shape.radius, self._min_size) for box in boxes)
                if fits_square or (
                    len(target.parts) == 1 and len(boxes) == 1 and part.node.box.contains_rect(part.extent)
                ):
                    return HitArea(get_bounding_rect(boxes), fits_square, boxes)
        return None

    def _get_unobstructed_boxes(self, target: PointerTarget, part: PointerTargetPart) -> list[Rect]:
        """Return the boxes of `part` if all are guaranteed to receive clicks everywhere, else an empty list."""
        node, layer = part.node, self._layers[part.node]
        if layer.altered_by or not part.shape.accepts_pointer_events or node in self._rotated_nodes:
            return []
        boxes = [box for line in part.shape.lines or [node.box] if (box := clip_to_region(layer.box_clip, line)).area]
        for box in boxes:
            inner_box = box.inflate_by(-HIT_TOLERANCE_PX, -HIT_TOLERANCE_PX)
            out_of_flow_nodes = (
                other
                for other in self._out_of_flow_nodes.find_overlapping(node, inner_box)
                if not (other.contains_node(node) or node.contains_node(other))
            )
            if self.find_overlapping_targets(target, inner_box) or any(out_of_flow_nodes):
                return []
            for painted_rect in get_paint_index(self._page).find_overlapping_rects(node, inner_box, layer.box_clip):
                if not (node.contains_node(painted_rect.node) or _is_below_sticky_node(painted_rect, node)):
                    return []
        return boxes

    def _get_area_from_hit_map(self, target: PointerTarget, hit_map: HitMap) -> HitArea | None:
        if hit_map.status in ("roomy", "thin"):
            return HitArea(_get_target_extent(target), hit_map.status == "roomy")
        target_boxes = [box for owner, box in iter_target_spans(hit_map) if owner == target.node.index]
        if not target_boxes:
            return None
        return HitArea(
            get_bounding_rect(target_boxes),
            _hit_map_contains_square(hit_map, target.node.index, round(self._min_size)),
            None,
            hit_map,
        )


def iter_target_spans(hit_map: HitMap) -> Iterator[tuple[int, Rect]]:
    """Yield the target index and rectangle of each row span in `hit_map` that belongs to a target."""
    for y, row in enumerate(hit_map.rows):
        x = hit_map.left
        for owner, length in zip(row[::2], row[1::2], strict=True):
            if owner >= 0:
                yield owner, Rect(x, hit_map.top + y, x + length, hit_map.top + y + 1)
            x += length


def _get_part_boxes(part: PointerTargetPart) -> list[Rect]:
    return part.shape.lines if part.shape.lines and part.node.box.contains_rect(part.extent) else [part.extent]


def _get_target_extent(target: PointerTarget) -> Rect:
    """Return the bounding box of the target's largest part and the parts adjacent to it."""
    neighborhood = target.parts[0].extent.inflate_by(SPACING_PX, SPACING_PX)
    return get_bounding_rect(part.extent for part in target.parts if part.extent.overlaps_rect(neighborhood))


def _is_below_sticky_node(painted_rect: PaintedRect, node: Node) -> bool:
    """Return whether `node` is in a sticky element, which is painted above the in-flow `painted_rect`."""
    node_ancestors = takewhile(lambda ancestor: not ancestor.contains_node(painted_rect.node), node.iter_ancestors())
    rect_ancestors = takewhile(lambda ancestor: not ancestor.contains_node(node), painted_rect.node.iter_ancestors())
    is_in_flow = all(
        ancestor.style.position == "static" and not ancestor.style.is_transformed for ancestor in rect_ancestors
    )
    return (
        is_in_flow
        and not painted_rect.is_decoration
        and any(ancestor.style.position == "sticky" for ancestor in node_ancestors)
    )


def _is_axis_aligned(node: Node) -> bool:
    style = node.style
    return node.tag != "svg" and not (
        style.is_transformed and (style.rotate != "none" or not _AXIS_ALIGNED_TRANSFORM.match(style.transform))
    )


def _box_contains_square(box: Rect, radius: float, side: float) -> bool:
    if min(box.width, box.height) < side - _ROUNDING_PX:
        return False
    corner_offsets = (max(0, radius - (length - side) / 2) for length in (box.width, box.height))
    return math.hypot(*corner_offsets) - radius <= side * _MAX_CORNER_RATIO


def _hit_map_contains_square(hit_map: HitMap, owner: int, side: int) -> bool:
    import numpy as np

    mask = np.array([np.repeat(row[::2], row[1::2]) == owner for row in hit_map.rows])
    height, width = mask.shape[0] - side + 1, mask.shape[1] - side + 1
    if height <= 0 or width <= 0:
        return False
    sums = np.pad(mask.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))

    def is_filled(inset_x: int, inset_y: int) -> Any:
        """Return, per square position, whether the square reduced by the insets lies entirely in `mask`."""

        def slice_sums(x: int, y: int) -> Any:
            return sums[y : y + height, x : x + width]

        right, bottom = side - inset_x, side - inset_y
        total = (
            slice_sums(right, bottom)
            - slice_sums(inset_x, bottom)
            - slice_sums(right, inset_y)
            + slice_sums(inset_x, inset_y)
        )
        return total == (right - inset_x) * (bottom - inset_y)

    corner = math.ceil(side * _MAX_CORNER_RATIO / math.sqrt(2))
    return bool((is_filled(0, side // 4) & is_filled(side // 4, 0) & is_filled(corner, corner)).any())
