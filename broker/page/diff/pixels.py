"""The pixel diff, and the differences in it that no element change explains."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from io import BytesIO
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from broker.errors import BrokerError
from broker.page.diff.element_changes import DesignChange, get_painted_box, has_same_size
from broker.page.diff.matching import ElementMatching
from broker.page.diff.pixel_comparison import DiffMask as DiffMask
from broker.page.diff.pixel_comparison import RgbaArray as RgbaArray
from broker.page.diff.pixel_comparison import find_differing_pixels
from broker.page.diff.snapshot import DesignElement, DesignSnapshot
from broker.page.facts.geometry import Rect

PIXEL_DIFF_THRESHOLD = 0.1
MIN_DIFF_PIXEL_COUNT = 8
_SHADOW_MARGIN_PX = 24
_IMAGE_CHANGE_RATIO = 0.03
_BATCH_ROW_COUNT = 256


def decode_screenshot(design_snapshot: DesignSnapshot) -> RgbaArray:
    try:
        return np.asarray(Image.open(BytesIO(b64decode(design_snapshot.picture or ""))).convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BrokerError(
            "damaged_design", ("A stored screenshot is damaged. Restore it from version control.")
        ) from error


def encode_screenshot(image: Image.Image) -> str:
    """Encode `image` as a base64 PNG, the format of `DesignSnapshot.picture`."""
    png = BytesIO()
    image.save(png, "PNG")
    return b64encode(png.getvalue()).decode()


def compute_diff_mask(before: RgbaArray, after: RgbaArray) -> DiffMask:
    """Return the mask of differing pixels, ignoring anti-aliasing. Pixels outside the common area differ."""
    (height, width), size = np.minimum(before.shape[:2], after.shape[:2]), np.maximum(before.shape[:2], after.shape[:2])
    diff_mask = np.ones(size, dtype=np.bool_)
    common_area = np.s_[:height, :width]
    diff_mask[common_area] = find_differing_pixels(before[common_area], after[common_area], PIXEL_DIFF_THRESHOLD)
    return diff_mask


def get_pixel_slices(design_snapshot: DesignSnapshot, box: Rect) -> tuple[slice, slice]:
    """Return the row and column slices of the snapshot's screenshot that `box` covers."""
    left, top, right, bottom = (
        max(0, edge) for edge in box.translate_by(-design_snapshot.origin[0], -design_snapshot.origin[1])
    )
    return slice(floor(top), ceil(bottom)), slice(floor(left), ceil(right))


def clear_boxes(diff_mask: DiffMask, design_snapshot: DesignSnapshot, boxes: Iterable[Rect]) -> DiffMask:
    remaining_mask = diff_mask.copy()
    for box in boxes:
        remaining_mask[get_pixel_slices(design_snapshot, box)] = False
    return remaining_mask


def attribute_diff_to_elements(
    diff_mask: DiffMask, design_snapshot: DesignSnapshot, significant_mask: DiffMask
) -> Iterator[DesignChange]:
    """Attribute each differing pixel to the smallest painted element that contains it.

    An element is reported only if at least one of its pixels is in `significant_mask`.
    """
    diff_mask = diff_mask.copy()
    root = design_snapshot.parts[0]
    painted_elements = (
        element for element in design_snapshot.parts[1:] if element.kind or element.text or element.framed
    )
    for element in (
        [*sorted(painted_elements, key=lambda element: (element.box.area, -element.node)), root]
        if diff_mask.any()
        else ()
    ):
        area = np.s_[:, :] if element is root else get_pixel_slices(design_snapshot, element.box)
        element_mask = diff_mask[area]
        if (count := int(np.count_nonzero(element_mask))) >= MIN_DIFF_PIXEL_COUNT and (
            element_mask & significant_mask[area]
        ).any():
            yield DesignChange("pixels", None, element, f"{count:,} pixels differ")
            element_mask[...] = False


def find_pixel_changes(
    matching: ElementMatching, changes: list[DesignChange], masked: set[DesignElement]
) -> tuple[DiffMask, list[DesignChange]]:
    before, after = matching.before, matching.after
    old, new = decode_screenshot(before), decode_screenshot(after)
    ignored_elements = masked | {
        element for design_snapshot in (before, after) for element in design_snapshot.parts if element.moving
    }
    diff_mask = clear_boxes(
        compute_diff_mask(old, new), after, (element.box.inflate_by(2, 2) for element in ignored_elements)
    )
    changed_elements = {element for change in changes for element in (change.before, change.after) if element}
    reported_boxes = [
        get_painted_box(matching, element).inflate_by(_SHADOW_MARGIN_PX, _SHADOW_MARGIN_PX)
        for element in changed_elements
    ]
    unexplained_mask = clear_boxes(diff_mask, after, reported_boxes)
    unexplained_mask[min(len(old), len(new)) :] = unexplained_mask[:, min(old.shape[1], new.shape[1]) :] = False
    detected_changes = list(
        attribute_diff_to_elements(unexplained_mask, after, _exclude_subpixel_shifts(unexplained_mask, old, new))
    )
    # Compare a graphic that moved, or is inside a changed box, with its own old pixels.
    handled_elements = ignored_elements | {
        change.element for change in (*detected_changes, *changes) if not change.is_geometry_change
    }
    restyled = {change.element for change in changes if change.kind == "style"}
    for new_element, old_element in matching.old_by_new.items():
        if (
            new_element.kind == "graphic"
            and new_element not in handled_elements
            and has_same_size(old_element.box, new_element.box)
        ):
            if restyled.intersection(after.iter_ancestors(new_element)):
                continue  # The changed background is visible through it.
            old_crop, new_crop = (
                old[get_pixel_slices(before, old_element.box.inflate_by(-2, -2))],
                new[get_pixel_slices(after, new_element.box.inflate_by(-2, -2))],
            )
            if (
                new_element.tag != "svg"
                and diff_mask[get_pixel_slices(after, new_element.box)].any()
                and _has_image_changed(old_crop, new_crop)
            ):
                detected_changes.append(DesignChange("pixels", old_element, new_element, "shows another picture"))
    return diff_mask, detected_changes


def _exclude_subpixel_shifts(diff_mask: DiffMask, old: RgbaArray, new: RgbaArray) -> DiffMask:
    """Return `diff_mask` without the pixels that a subpixel shift explains. Browser rounding is not stable."""
    significant_mask = np.zeros_like(diff_mask)
    # Process rows in batches: each pixel needs about 150 bytes here, and all of a long page may differ.
    for top in range(0, len(diff_mask), _BATCH_ROW_COUNT):
        rows, columns = np.nonzero(diff_mask[top : top + _BATCH_ROW_COUNT])
        rows += top
        significant_mask[rows, columns] = _is_outside_neighbor_range(
            old, new, rows, columns
        ) | _is_outside_neighbor_range(new, old, rows, columns)
    return significant_mask


def _is_outside_neighbor_range(
    image: RgbaArray, other_image: RgbaArray, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> DiffMask:
    """Return, per pixel of `image`, whether it is outside the value range of the 3×3 block in `other_image`."""
    height, width = other_image.shape[:2]
    neighbor_rows = [(rows + step).clip(0, height - 1) for step in (-1, 0, 1)]
    neighbor_columns = [(columns + step).clip(0, width - 1) for step in (-1, 0, 1)]
    neighbors = np.stack([other_image[y, x] for y in neighbor_rows for x in neighbor_columns])
    value = image[rows, columns].astype(np.int16)
    excess = np.maximum(neighbors.min(axis=0) - value, value - neighbors.max(axis=0))
    return np.asarray((excess > 255 * PIXEL_DIFF_THRESHOLD).any(axis=1))


def _has_image_changed(old: RgbaArray, new: RgbaArray) -> bool:
    """Return whether `old` and `new` differ at every offset that rounding to whole pixels can cause."""
    height, width = np.minimum(old.shape[:2], new.shape[:2]) - 2
    if min(height, width) < 1:
        return False
    old_crop = old[1 : height + 1, 1 : width + 1]
    shifted_crops = (new[y : y + height, x : x + width] for y in (1, 0, 2) for x in (1, 0, 2))
    return all(compute_diff_mask(old_crop, new_crop).mean() > _IMAGE_CHANGE_RATIO for new_crop in shifted_crops)
