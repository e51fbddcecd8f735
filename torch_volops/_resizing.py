"""The upsampling and padding functions."""

from math import inf

import torch
from torch import Tensor

from ._arguments import Ratio, Size, expand, fx_leaf, spatial_size
from ._autograd import call

volops = torch.ops.volops


def _size_and_scales(
    input: Tensor, size: Size | None, scale_factor: Ratio | None
) -> tuple[list[int], list[float] | None]:
    if (size is None) == (scale_factor is None):
        raise ValueError(
            f"torch_volops: give exactly one of size and scale_factor, "
            f"got {size} and {scale_factor}"
        )
    if size is not None:
        return expand("size", size), None
    lengths, scales = spatial_size(input), expand("scale_factor", scale_factor)
    for axis in range(3):
        scale = scales[axis] = float(scales[axis])
        if not 0 < scale < inf:
            raise ValueError(
                f"torch_volops: scale_factor must be positive and finite, got {scale_factor}"
            )
        # Whole scales keep symbolic sizes simple.
        n, whole = lengths[axis], int(scale)
        lengths[axis] = n * whole if scale == whole else torch.sym_int(n * scale)
    return lengths, scales


@fx_leaf
def upsample_nearest3d(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    *,
    exact: bool = False,
) -> Tensor:
    """`interpolate` with mode "nearest", or "nearest-exact" if `exact`, for any dtype."""
    return call(
        volops.upsample_nearest3d.default,
        input,
        *_size_and_scales(input, size, scale_factor),
        exact,
    )


@fx_leaf
def upsample_trilinear3d(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    align_corners: bool = False,
) -> Tensor:
    """`interpolate` with mode "trilinear"."""
    return call(
        volops.upsample_trilinear3d.default,
        input,
        *_size_and_scales(input, size, scale_factor),
        bool(align_corners),
    )


@fx_leaf
def replication_pad3d(input: Tensor, padding: Size) -> Tensor:
    """Repeats border voxels. The six pads are (W, W, H, H, D, D), and negative ones crop."""
    return call(volops.replication_pad3d.default, input, expand("padding", padding, 6))


@fx_leaf
def reflection_pad3d(input: Tensor, padding: Size) -> Tensor:
    """Mirrors about border voxels. The six pads are (W, W, H, H, D, D), and negative ones crop."""
    return call(volops.reflection_pad3d.default, input, expand("padding", padding, 6))
