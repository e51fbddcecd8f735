"""The Gaussian and the median."""

import torch
from torch import Tensor

from ..core import shapes
from ..core.arguments import (
    Ratio,
    Size,
    footprint_mask,
    fx_leaf,
    integers,
    is_box,
    name_of,
    real,
    reals,
    voxel_size,
)
from ..core.call import call
from ..core.registration import define
from ..families import Linear, Median

volops = torch.ops.volops

define("gaussian_blur3d", Linear(shapes.same_size))
define("median_filter3d", Median())


@fx_leaf
def gaussian_blur3d(
    input: Tensor,
    sigma: Ratio,
    *,
    truncate: float = 4.0,
    padding_mode: str = "replicate",
    spacing: Ratio = 1,
) -> Tensor:
    """SciPy's `gaussian_filter` on each channel.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
            Integers are rounded once, half to even.
        sigma: in the units of `spacing`, as one number or as (D, H, W). 0 leaves an axis alone.
        truncate: the radius of the kernel, in sigmas. It may exceed the axis.
        padding_mode: "replicate" (or "border"), "reflect", "symmetric" or "zeros", which are
            SciPy's "nearest", "mirror", "reflect" and "constant".
        spacing: the size of a voxel, as one number or as (D, H, W).

    Returns:
        The input's shape and dtype.

    Example:
        >>> torch_volops.gaussian_blur3d(torch.tensor([[[0, 0, 100, 0, 0]]]), 0.5)
        tensor([[[ 0, 11, 79, 11,  0]]])
    """
    return call(
        volops.gaussian_blur3d.default,
        input,
        [
            width / step
            for width, step in zip(reals("sigma", sigma), voxel_size(spacing), strict=True)
        ],
        real("truncate", truncate),
        name_of("padding_mode", padding_mode),
    )


@fx_leaf
def median_filter3d(
    input: Tensor, kernel_size: Size | Tensor = 3, *, padding_mode: str = "replicate"
) -> Tensor:
    """SciPy's `median_filter` on each channel. A window that holds a NaN gives NaN.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        kernel_size: a box, as one odd int or as (D, H, W). On the CPU it may also be a 3D array
            such as `ball(2)`, whose entries other than zero count.
        padding_mode: as in `gaussian_blur3d`.

    Returns:
        The input's shape and dtype. The gradient goes to the first voxel that holds each median.

    Example:
        >>> torch_volops.median_filter3d(torch.tensor([[[1, 9, 2, 3, 3]]]))
        tensor([[[1, 2, 3, 3, 3]]])
    """
    border = name_of("padding_mode", padding_mode)
    if is_box(kernel_size):
        return call(
            volops.median_filter3d.default, input, integers("kernel_size", kernel_size), border
        )
    mask = footprint_mask("kernel_size", kernel_size) != 0
    # As in SciPy, an even length has its centre in the upper half.
    mask = torch.constant_pad_nd(mask, [n for size in mask.shape[::-1] for n in (0, 1 - size % 2)])
    taps = mask.flatten().nonzero().flatten().tolist()
    return call(
        volops._rank_filter3d.default, input, list(mask.shape), taps, len(taps) // 2, border
    )
