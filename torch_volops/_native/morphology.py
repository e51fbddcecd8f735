"""Erosion and dilation under any footprint, of arrays or of tensors.

A footprint is a union of boxes, and each box is one pooling (van Herk, 1992), so the cost follows
their number. A mask has two quicker ways: a small footprint is read voxel by voxel, and a large
ball is a threshold on distances, whose cost does not follow its radius.
"""

from collections.abc import Sequence
from math import inf, prod
from typing import Any

from . import ops
from .backend import Volume, backend_of
from .dtypes import BOOL, UINT8, as_dtype, dtype_of
from .footprints import Box, Footprint, as_ball, boxes_of, footprint_of, offsets_of
from .library import LIMITS


def never_wins(x: Volume, minimum: bool) -> float:
    """The value of padding in a maximum, or a minimum."""
    dtype = dtype_of(x)
    if dtype.is_float:
        return inf if minimum else -inf
    return dtype.highest if minimum else dtype.lowest


def _shifted(x: Volume, shifts: list[int], minimum: bool) -> Volume:
    part = x[(..., *(slice(max(by, 0), min(by, 0) or None) for by in shifts))]
    pads = [
        (0, n - left) if by > 0 else (n - left, 0)
        for by, n, left in zip(shifts, x.shape[-3:], part.shape[-3:], strict=True)
    ]
    return backend_of(x).pad(part, pads, never_wins(x, minimum))


def _under_box(x: Volume, box: Box, erodes: bool) -> Volume:
    box = box if erodes else tuple((-last, -first) for first, last in box)
    # Each window of a pooling holds its own voxel, so a box that misses the centre moves there.
    shifts = [min(max(first, 0), last) for first, last in box]
    window = [last - first + 1 for first, last in box]
    pads = [(by - first, last - by) for (first, last), by in zip(box, shifts, strict=True)]
    pooled = ops.pool(x, erodes, window, pads)
    return _shifted(pooled, shifts, erodes) if any(shifts) else pooled


def under_boxes(x: Volume, boxes: Sequence[Box], erodes: bool) -> Volume:
    """A dilation mirrors the footprint, and the border never wins."""
    if not boxes:
        return _shifted(x, [x.shape[-3], 0, 0], erodes)
    best = _under_box(x, boxes[0], erodes)
    for box in boxes[1:]:
        best = backend_of(x).extreme(best, _under_box(x, box, erodes), erodes)
    return best


def is_small(footprint: Footprint) -> bool:
    is_near = max(footprint.shape) // 2 <= LIMITS.morphology_reach
    return is_near and 0 < len(offsets_of(footprint)) <= LIMITS.morphology_taps


def _by_offsets(mask: Volume, footprint: Footprint, erodes: bool, beyond: bool) -> Volume:
    offsets = [(d, h, w) if erodes else (-d, -h, -w) for d, h, w in offsets_of(footprint)]
    return ops.binary_filter(mask, offsets, erodes, beyond)


def _label_of_mask(x: Volume) -> Any:
    """Its one value above 0, or None if it is no mask. A GPU is not waited for to find out."""
    backend, dtype = backend_of(x), dtype_of(x)
    if dtype == BOOL:
        return 1
    if not backend.is_on_cpu(x) or 0 in x.shape or (dtype.kind == "uint" and dtype != UINT8):
        return None
    lowest, label = x.min().item(), x.max().item()
    is_mask = lowest >= 0 and (label <= 1 or backend.equal(x == label, backend.cast(x, BOOL)))
    return label if is_mask else None


def _of_mask(x: Volume, footprint: Footprint, erodes: bool) -> Volume | None:
    """None if it is no mask, or if boxes are as quick."""
    backend, dtype = backend_of(x), dtype_of(x)
    if is_small(footprint):
        is_plain = dtype.itemsize == 1 and backend.is_on_cpu(x) and backend.is_contiguous(x)
        if not is_plain or len(boxes_of(footprint)) == 1 or _label_of_mask(x) != 1:
            return None
        return backend.cast(_by_offsets(backend.cast(x, BOOL), footprint, erodes, erodes), dtype)
    # Boxes take about 0.6 poolings for each of these, and the distances as long as 20.
    is_large = prod(length // 2 for length in sorted(footprint.shape)[:2]) >= 36
    ball = is_large and as_ball(footprint, tuple(x.shape[-3:]))
    if not ball or not (label := _label_of_mask(x)):
        return None
    spacing, radius = ball
    distances = ops.distances(x if erodes else ~backend.cast(x, BOOL), spacing)
    result = backend.cast(distances > radius if erodes else distances < radius, dtype)
    return result if label == 1 else result * label


def under_footprint(x: Volume, footprint: Footprint, erodes: bool) -> Volume:
    """As `under_boxes`."""
    dtype = as_dtype(x.dtype) if backend_of(x).can_be_read(x) else None
    result = _of_mask(x, footprint, erodes) if dtype and not dtype.is_float else None
    return under_boxes(x, boxes_of(footprint), erodes) if result is None else result


def under_structure(mask: Volume, structure: Any, erodes: bool, beyond: bool) -> Volume:
    """For bools, and an array of odd sizes. `beyond` lies outside the volume."""
    footprint = footprint_of(structure)
    if is_small(footprint):
        return _by_offsets(mask, footprint, erodes, beyond)
    result = under_footprint(mask, footprint_of(structure, mask.shape), erodes)
    for axis, places in enumerate(structure.nonzero() if beyond != erodes else ()):
        # It wins wherever the structure reaches it.
        steps = (places - structure.shape[axis] // 2) * (1 if erodes else -1)
        planes = result.swapaxes(0, axis)
        planes[: max(-steps.min(), 0)] = planes[max(len(planes) - steps.max(), 0) :] = beyond
    return result
