"""Morphology with any footprint. A footprint is a union of boxes, and each box is one pooling.

On a mask, a large ball is a threshold on distances instead.
"""

from typing import Any

import torch
from torch import Tensor

from ..core.arguments import fx_leaf, spatial_size
from ..core.shapes import never_wins
from ..core.torch_internals import can_be_read
from .footprints import Box, Footprint, as_large_ball, boxes_of
from .pooling import max_pool3d, min_pool3d
from .regions import distance_transform3d

# torch.maximum is quicker than a pooling, but in floats it has no one rule for ties.
_EXACT_IN_TORCH = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def _shifted(input: Tensor, shifts: list[int], minimum: bool) -> Tensor:
    part = input[(..., *(slice(max(by, 0), min(by, 0) or None) for by in shifts))]
    pads: list[int] = []
    for by, n, left in zip(shifts, input.shape[-3:], part.shape[-3:], strict=True):
        pads = [0, n - left, *pads] if by > 0 else [n - left, 0, *pads]
    return torch.constant_pad_nd(part, pads, never_wins(input.dtype, minimum))


def _over_box(input: Tensor, box: Box, minimum: bool) -> Tensor:
    # Each window of a pooling holds its own voxel, so a box that misses the centre moves there.
    shifts = [min(max(first, 0), last) for first, last in box]
    kernel = [last - first + 1 for first, last in box]
    pads = [(by - first, last - by) for (first, last), by in zip(box, shifts, strict=True)]
    pooled = (min_pool3d if minimum else max_pool3d)(input, kernel, 1, pads)
    return _shifted(pooled, shifts, minimum) if any(shifts) else pooled


def _extreme(input: Tensor, boxes: list[Box], minimum: bool) -> Tensor:
    if not boxes:
        return _shifted(input, [input.shape[-3], 0, 0], minimum)
    best = _over_box(input, boxes[0], minimum)
    for box in boxes[1:]:
        later = _over_box(input, box, minimum)
        if input.dtype in _EXACT_IN_TORCH:
            best = (torch.minimum if minimum else torch.maximum)(best, later)
        else:
            pool = min_pool3d if minimum else max_pool3d
            best = pool(torch.cat([best, later], -3), (2, 1, 1), 1, 0, (input.shape[-3], 1, 1))
    return best


def _label_of_mask(input: Tensor) -> Any:
    """Its one value above 0, or None if it is no mask. A GPU is not waited for to find out."""
    if input.dtype == torch.bool:
        return True
    if not input.is_cpu or input.numel() == 0:
        return None
    lowest, label = (bound.item() for bound in input.aminmax())
    return label if lowest >= 0 and torch.equal(input == label, input.bool()) else None


def _morph(input: Tensor, footprint: Footprint, minimum: bool) -> Tensor:
    size = spatial_size(input)
    may_be_mask = input.dtype in _EXACT_IN_TORCH and can_be_read(input)
    if (
        may_be_mask
        and (ball := as_large_ball(footprint, size))
        and (label := _label_of_mask(input))
    ):
        spacing, radius = ball
        distances = distance_transform3d(input if minimum else input.logical_not(), spacing)
        mask = distances > radius if minimum else distances < radius
        return mask if label is True else mask.to(input.dtype).mul_(label)
    boxes = boxes_of(footprint, size)
    if not minimum:
        boxes = [tuple((-last, -first) for first, last in box) for box in boxes]
    return _extreme(input, boxes, minimum)


@fx_leaf
def dilate3d(input: Tensor, footprint: Footprint) -> Tensor:
    """The maximum under the mirrored footprint, as SciPy's `grey_dilation`. The border never wins.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        footprint: a box, as one int or as (D, H, W), or a 3D array such as `ball(3)`, whose
            entries other than zero count.

    Returns:
        The input's shape and dtype.

    Example:
        >>> mask = torch.zeros(5, 5, 5, dtype=torch.bool)
        >>> mask[2, 2, 2] = True
        >>> torch_volops.dilate3d(mask, torch_volops.ball(1)).sum()
        tensor(7)
    """
    return _morph(input, footprint, False)


@fx_leaf
def erode3d(input: Tensor, footprint: Footprint) -> Tensor:
    """The minimum under the footprint, as SciPy's `grey_erosion`. The border never wins.

    Args:
        input, footprint: as in `dilate3d`.

    Returns:
        The input's shape and dtype.

    Example:
        >>> torch_volops.erode3d(torch.tensor([[[5, 5, 5, 1]]]), 3)
        tensor([[[5, 5, 1, 1]]])
    """
    return _morph(input, footprint, True)


@fx_leaf
def opening3d(input: Tensor, footprint: Footprint) -> Tensor:
    """Erodes and then dilates, which removes what the footprint does not fit in.

    Args:
        input, footprint: as in `dilate3d`.

    Returns:
        The input's shape and dtype, and nowhere more than the input.

    Example:
        >>> torch_volops.opening3d(torch.tensor([[[0, 1, 0, 1, 1, 0]]]), (1, 1, 2))
        tensor([[[0, 0, 0, 1, 1, 0]]])
    """
    return dilate3d(erode3d(input, footprint), footprint)


@fx_leaf
def closing3d(input: Tensor, footprint: Footprint) -> Tensor:
    """Dilates and then erodes, which fills the gaps that the footprint does not fit in.

    Args:
        input, footprint: as in `dilate3d`.

    Returns:
        The input's shape and dtype, and nowhere less than the input.

    Example:
        >>> torch_volops.closing3d(torch.tensor([[[1, 0, 1, 0, 0, 1]]]), (1, 1, 2))
        tensor([[[1, 1, 1, 0, 0, 1]]])
    """
    return erode3d(dilate3d(input, footprint), footprint)
