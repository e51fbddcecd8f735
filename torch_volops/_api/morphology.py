"""Morphology with any footprint. A footprint is a union of boxes, and each box is one pooling."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from math import floor, inf
from typing import Any

import torch
from torch import Tensor

from .._core.arguments import Ratio, Size, fx_leaf, integers, real, reals, spatial_size
from .._core.errors import refuse
from .._core.shapes import never_wins, per_axis
from .pooling import max_pool3d, min_pool3d

Footprint = Size | Tensor
Span = tuple[int, int]  # the first and the last offset
Box = tuple[Span, ...]

# Torch cannot compare these, so they go as the signed type, shifted.
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


def ball(radius: float, spacing: Ratio = (1, 1, 1)) -> Tensor:
    """The footprint of all offsets within a distance.

    Args:
        radius: in the units of `spacing`.
        spacing: the size of a voxel, as one number or as (D, H, W).

    Returns:
        The smallest 3D bool tensor of odd sizes that holds them, on the CPU.

    Example:
        >>> torch_volops.ball(2.0, spacing=(3.0, 1.0, 0.5)).shape
        torch.Size([1, 5, 9])
    """
    radius, steps = real("radius", radius), reals("spacing", spacing)
    if not 0 <= radius < inf:
        refuse(ValueError, f"radius must be finite and at least 0, got {radius}")
    if not all(0 < step < inf for step in steps):
        refuse(ValueError, f"spacing must be positive and finite, got {spacing}")
    radius *= 1 + 1e-12  # 3 * 0.1 is within 0.3
    reaches = [floor(min(radius / step, 2**31)) for step in steps]
    if (reaches[0] + 1) * (reaches[1] + 1) * (reaches[2] + 1) > 2**28:
        refuse(
            ValueError, f"radius must give a ball of under 2^31 voxels, got {radius:g} at {spacing}"
        )
    d, h, w = (
        (torch.arange(-reach, reach + 1, dtype=torch.float64, device="cpu") * step).square()
        for reach, step in zip(reaches, steps, strict=True)
    )
    return (d[:, None] + h)[..., None] <= radius**2 - w


def _runs(flags: Sequence[Any]) -> list[Span]:
    groups = (list(run) for on, run in groupby(range(len(flags)), flags.__getitem__) if on)
    return [(run[0], run[-1]) for run in groups]


@lru_cache(maxsize=16)
def _cover(rows: tuple[tuple[int, ...], ...]) -> list[Box]:
    """Covers a footprint whose rows are given as bits. A ball of radius r takes under r^2 boxes.

    Each run that is not covered yet grows along H and then along D, as far as it can.
    """
    left = [list(plane) for plane in rows]
    boxes: list[Box] = []

    def grown(at: int, length: int, fits: Callable[[int], bool]) -> range:
        first = last = at
        while first > 0 and fits(first - 1):
            first -= 1
        while last + 1 < length and fits(last + 1):
            last += 1
        return range(first, last + 1)

    def add_box(d: int, h: int, run: Span) -> None:
        bits = (2 << run[1]) - (1 << run[0])
        if not left[d][h] & bits:
            return
        along_h = grown(h, len(rows[0]), lambda y: rows[d][y] & bits == bits)
        along_d = grown(d, len(rows), lambda z: all(rows[z][y] & bits == bits for y in along_h))
        boxes.append(((along_d[0], along_d[-1]), (along_h[0], along_h[-1]), run))
        for z in along_d:
            for y in along_h:
                left[z][y] &= ~bits

    for d, plane in enumerate(rows):
        for h, row in enumerate(plane):
            for run in _runs([row >> w & 1 for w in range(row.bit_length())]):
                add_box(d, h, run)
    return boxes


def _boxes(footprint: Footprint) -> list[Box]:
    """As offsets from the centre, which for an even size is the upper of the middle two."""
    if isinstance(footprint, Tensor) and footprint.dim() > 1:
        if footprint.dim() != 3 or footprint.dtype != torch.bool or not footprint.any():
            refuse(
                ValueError,
                "footprint must be 1 or 3 ints, or a 3D bool tensor with a True in it, "
                f"got {footprint.dtype} of shape {list(footprint.shape)}",
            )
        size = [operator.index(length) for length in footprint.shape]
        planes = footprint.tolist()
        boxes = _cover(
            tuple(
                tuple(sum(on << w for w, on in enumerate(row)) for row in plane) for plane in planes
            )
        )
    else:
        size = per_axis("footprint", integers("footprint", footprint))
        boxes = [tuple((0, length - 1) for length in size)]
    return [
        tuple((first - n // 2, last - n // 2) for (first, last), n in zip(box, size, strict=True))
        for box in boxes
    ]


def _over_box(input: Tensor, box: Box, minimum: bool) -> Tensor:
    kernel = [last - first + 1 for first, last in box]
    if all(first <= 0 <= last for first, last in box):
        return (min_pool3d if minimum else max_pool3d)(
            input, kernel, 1, [(-first, last) for first, last in box]
        )
    # The box misses the centre, so some of its windows lie wholly outside.
    pads = [max(side, 0) for first, last in reversed(box) for side in (-first, last)]
    crop = [slice(max(first, 0), min(last, 0) or None) for first, last in box]
    padded = torch.constant_pad_nd(input, pads, never_wins(input.dtype, minimum))[(..., *crop)]
    return (min_pool3d if minimum else max_pool3d)(padded, kernel, 1)


def _extreme(input: Tensor, boxes: list[Box], minimum: bool) -> Tensor:
    spatial_size(input)
    if input.dtype in _SIGNED:
        sign = torch.iinfo(_SIGNED[input.dtype]).min
        return (_extreme(input.view(_SIGNED[input.dtype]) ^ sign, boxes, minimum) ^ sign).view(
            input.dtype
        )
    best = _over_box(input, boxes[0], minimum)
    for box in boxes[1:]:
        later = _over_box(input, box, minimum)
        if later.requires_grad:
            # This saves a byte for each voxel, and gives the whole gradient to one of a tie.
            best = torch.where(
                (later < best if minimum else later > best) | later.isnan(), later, best
            )
        else:
            best = (torch.minimum if minimum else torch.maximum)(best, later)
    return best


def _mirrored(boxes: list[Box]) -> list[Box]:
    return [tuple((-last, -first) for first, last in box) for box in boxes]


@fx_leaf
def dilate3d(input: Tensor, footprint: Footprint) -> Tensor:
    """The maximum under the mirrored footprint, as SciPy's `grey_dilation`. The border never wins.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        footprint: a box, as one int or as (D, H, W), or a 3D bool tensor such as `ball(3)`.

    Returns:
        The input's shape and dtype.

    Example:
        >>> mask = torch.zeros(5, 5, 5, dtype=torch.bool)
        >>> mask[2, 2, 2] = True
        >>> torch_volops.dilate3d(mask, torch_volops.ball(1)).sum()
        tensor(7)
    """
    return _extreme(input, _mirrored(_boxes(footprint)), False)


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
    return _extreme(input, _boxes(footprint), True)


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
