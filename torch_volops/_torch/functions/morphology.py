"""Morphology with any footprint."""

from math import floor, inf
from typing import Any

import torch
from torch import Tensor

from ..._native.errors import refuse
from ..._native.footprints import footprint_of
from ..._native.morphology import under_boxes, under_footprint
from ..core.arguments import (
    Ratio,
    Size,
    footprint_mask,
    fx_leaf,
    integers,
    is_box,
    public,
    real,
    shown,
    spatial_size,
    voxel_size,
)

Footprint = Size | Tensor


@public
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
    radius, steps = real("radius", radius), voxel_size(spacing)
    if not 0 <= radius < inf:
        refuse(ValueError, f"radius must be finite and at least 0, got {radius}")
    radius *= 1 + 1e-6  # file headers round spacings to float32
    reaches = [floor(min(radius / step, 2**31)) for step in steps]
    if (reaches[0] + 1) * (reaches[1] + 1) * (reaches[2] + 1) > 2**28:
        refuse(
            ValueError, f"radius must give a ball of under 2^31 voxels, got {radius:g} at {steps}"
        )
    d, h, w = (_squares(reach, step) for reach, step in zip(reaches, steps, strict=True))
    return (d[:, None] + h)[..., None] <= radius**2 - w


def _squares(reach: int, step: float) -> Tensor:
    return (torch.arange(-reach, reach + 1, dtype=torch.float64, device="cpu") * step).square()


def _morph(input: Tensor, footprint: Any, erodes: bool) -> Tensor:
    size = spatial_size(input)
    if is_box(footprint):
        lengths = integers("footprint", footprint)
        if not all(1 <= length < 2**31 for length in lengths):
            refuse(
                RuntimeError,
                f"footprint must be from 1 to 2^31 - 1 voxels long, got {shown(footprint)}",
            )
        return under_boxes(input, [tuple((-(n // 2), (n - 1) // 2) for n in lengths)], erodes)
    mask, is_list = footprint_mask("footprint", footprint), isinstance(footprint, list | tuple)
    fixed = [n if type(n) is int and not torch.compiler.is_compiling() else None for n in size]
    return under_footprint(input, footprint_of(footprint if is_list else mask, fixed), erodes)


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
