"""Perceptual comparison of two images of equal size.

Color distance is measured in YIQ (Kotsarenko and Ramos, 2010), and anti-aliasing is detected by intensity slope
(Vysniauskas, 2009). The pixelmatch library uses the same two methods, so `threshold` has the same scale.
"""

import numpy as np
from numpy.typing import NDArray

RgbaArray = NDArray[np.uint8]
DiffMask = NDArray[np.bool_]
_Indices = NDArray[np.intp]

_RGB_TO_YIQ = np.array(
    [
        [0.29889531, 0.58662247, 0.11448223],
        [0.59597799, -0.27417610, -0.32180189],
        [0.21147017, -0.52261711, 0.31114694],
    ],
    dtype=np.float32,
)
_YIQ_WEIGHTS = np.array([0.5053, 0.299, 0.1957], dtype=np.float32)
_MAX_SQUARED_DISTANCE = 35215
_NEIGHBOR_OFFSETS = [(row, column) for column in (-1, 0, 1) for row in (-1, 0, 1) if row or column]
_MIN_FLAT_NEIGHBOR_COUNT = 3
_BATCH_ROW_COUNT = 128
_CONTEXT_ROW_COUNT = 2
"""A pixel's result depends on its neighbors' neighbors."""


def find_differing_pixels(before: RgbaArray, after: RgbaArray, threshold: float) -> DiffMask:
    """Return the mask of pixels whose distance, from 0 to 1, exceeds `threshold` and that are not anti-aliasing."""
    diff_mask = np.zeros(before.shape[:2], dtype=np.bool_)
    for top in range(0, len(before), _BATCH_ROW_COUNT):
        start, bottom = max(0, top - _CONTEXT_ROW_COUNT), top + _BATCH_ROW_COUNT
        band = np.s_[start : bottom + _CONTEXT_ROW_COUNT]
        diff_mask[top:bottom] = _compare_band(before[band], after[band], threshold)[top - start : bottom - start]
    return diff_mask


def _compare_band(before: RgbaArray, after: RgbaArray, threshold: float) -> DiffMask:
    old_values, new_values = _pack_pixels(before), _pack_pixels(after)
    diff_mask: DiffMask = old_values != new_values
    if not diff_mask.any():
        return diff_mask
    difference = _blend_with_white(before[diff_mask]) - _blend_with_white(after[diff_mask])
    squared_distance = np.einsum("pc,c->p", np.einsum("pc,kc->pk", difference, _RGB_TO_YIQ) ** 2, _YIQ_WEIGHTS)
    diff_mask[diff_mask.copy()] = squared_distance > _MAX_SQUARED_DISTANCE * threshold**2
    old_flat_mask, new_flat_mask = _find_flat_pixels(old_values), _find_flat_pixels(new_values)
    common_flat_mask = old_flat_mask & new_flat_mask
    for image, flat_mask in ((before, old_flat_mask), (after, new_flat_mask)):
        rows, columns = np.nonzero(diff_mask & ~flat_mask)
        diff_mask[rows, columns] = ~_is_antialiased(image, rows, columns, common_flat_mask)
    return diff_mask


def _pack_pixels(image: RgbaArray) -> NDArray[np.uint32]:
    return np.ascontiguousarray(image).view(np.uint32)[..., 0]


def _blend_with_white(pixels: RgbaArray) -> NDArray[np.float32]:
    values = pixels.astype(np.float32)
    return np.asarray(255 + (values[..., :3] - 255) * (values[..., 3:] / 255))


def _find_flat_pixels(values: NDArray[np.uint32]) -> DiffMask:
    """Return the mask of pixels with `_MIN_FLAT_NEIGHBOR_COUNT` equal neighbors. The image's edge counts as one."""
    height, width = values.shape
    equal_counts = np.ones(values.shape, dtype=np.uint8)
    equal_counts[1:-1, 1:-1] = 0
    for row, column in _NEIGHBOR_OFFSETS:
        center = np.s_[max(0, -row) : height - max(0, row), max(0, -column) : width - max(0, column)]
        neighbor = np.s_[max(0, row) : height - max(0, -row), max(0, column) : width - max(0, -column)]
        equal_counts[center] += values[center] == values[neighbor]
    return equal_counts >= _MIN_FLAT_NEIGHBOR_COUNT


def _is_antialiased(image: RgbaArray, rows: _Indices, columns: _Indices, flat_mask: DiffMask) -> DiffMask:
    """Return, per pixel, whether it has a darker and a brighter neighbor, one of the extremes being in `flat_mask`."""
    if not len(rows):
        return np.zeros(0, dtype=np.bool_)
    luma = np.pad((_blend_with_white(image) * _RGB_TO_YIQ[0]).sum(axis=-1), 1, constant_values=np.nan)
    offsets = np.array([row * luma.shape[1] + column for row, column in _NEIGHBOR_OFFSETS])
    centers = (rows + 1) * luma.shape[1] + columns + 1
    slopes = np.nan_to_num(luma.take(centers[:, None] + offsets) - luma.take(centers)[:, None])
    padded_flat_mask = np.pad(flat_mask, 1)
    is_darkest_flat = padded_flat_mask.take(centers + offsets[slopes.argmin(axis=1)])
    is_brightest_flat = padded_flat_mask.take(centers + offsets[slopes.argmax(axis=1)])
    return np.asarray((slopes.min(axis=1) < 0) & (slopes.max(axis=1) > 0) & (is_darkest_flat | is_brightest_flat))
