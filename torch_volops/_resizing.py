"""The upsampling and padding functions."""

from math import inf

import torch
from torch import Tensor

from . import _shapes
from ._arguments import Ratio, Size, flag, fx_leaf, integers, reals, spatial_size
from ._call import call
from ._errors import refuse

volops = torch.ops.volops


def size_and_scales(
    input: Tensor, size: Size | None, scale_factor: Ratio | None
) -> tuple[list[int], list[float] | None]:
    if (size is None) == (scale_factor is None):
        refuse(
            ValueError, f"give exactly one of size and scale_factor, got {size} and {scale_factor}"
        )
    if size is not None:
        return integers("size", size), None
    lengths, scales = spatial_size(input), reals("scale_factor", scale_factor)
    for axis, scale in enumerate(scales):
        if not 0 < scale < inf:
            refuse(ValueError, f"scale_factor must be positive and finite, got {scale_factor}")
        lengths[axis] = _shapes.scaled(lengths[axis], scale)
    return lengths, scales


@fx_leaf
def upsample_nearest3d(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    *,
    exact: bool = False,
) -> Tensor:
    """`interpolate` with mode "nearest", for any dtype. It also shrinks.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        size: the output's size, as one int or as (D, H, W).
        scale_factor: instead of `size`, for floor(n * scale_factor) voxels along each axis.
        exact: sample at voxel centres, as mode "nearest-exact" does.

    Returns:
        The input's leading dimensions, then the new size.

    Example:
        >>> torch_volops.upsample_nearest3d(torch.tensor([[[3, 7]]]), scale_factor=(1, 1, 2))
        tensor([[[3, 3, 7, 7]]])
    """
    return call(
        volops.upsample_nearest3d.default,
        input,
        *size_and_scales(input, size, scale_factor),
        flag("exact", exact),
    )


@fx_leaf
def upsample_trilinear3d(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    align_corners: bool = False,
) -> Tensor:
    """`interpolate` with mode "trilinear". It also shrinks.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of a floating dtype.
        size: the output's size, as one int or as (D, H, W).
        scale_factor: instead of `size`, for floor(n * scale_factor) voxels along each axis.
        align_corners: match the centres of the corner voxels, not their outer edges.

    Returns:
        The input's leading dimensions, then the new size.

    Example:
        >>> torch_volops.upsample_trilinear3d(torch.tensor([[[0.0, 4.0]]]), (1, 1, 4))
        tensor([[[0., 1., 3., 4.]]])
    """
    return call(
        volops.upsample_trilinear3d.default,
        input,
        *size_and_scales(input, size, scale_factor),
        flag("align_corners", align_corners),
    )


@fx_leaf
def replication_pad3d(input: Tensor, padding: Size) -> Tensor:
    """Pads by repeating the border voxels.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        padding: one int, or six in `F.pad`'s order (W, W, H, H, D, D). Negative ones crop.

    Returns:
        The input's leading dimensions, and n + before + after voxels along each axis.

    Example:
        >>> torch_volops.replication_pad3d(torch.tensor([[[1, 2, 3]]]), (2, 0, 0, 0, 0, 0))
        tensor([[[1, 1, 1, 2, 3]]])
    """
    return call(volops.replication_pad3d.default, input, integers("padding", padding, 6))


@fx_leaf
def reflection_pad3d(input: Tensor, padding: Size) -> Tensor:
    """Pads by mirroring about the border voxels.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        padding: one int, or six in `F.pad`'s order (W, W, H, H, D, D), each less than its axis.
            Negative ones crop.

    Returns:
        The input's leading dimensions, and n + before + after voxels along each axis.

    Example:
        >>> torch_volops.reflection_pad3d(torch.tensor([[[1, 2, 3]]]), (2, 0, 0, 0, 0, 0))
        tensor([[[3, 2, 1, 2, 3]]])
    """
    return call(volops.reflection_pad3d.default, input, integers("padding", padding, 6))
