"""The Gaussian and the median."""

import torch
from torch import Tensor

from ..core import shapes
from ..core.arguments import Ratio, Size, fx_leaf, integers, name_of, real, reals
from ..core.call import call
from ..core.registration import define
from ..families import Linear, Median

volops = torch.ops.volops

define("gaussian_blur3d", Linear(shapes.same_size))
define("median_filter3d", Median())


@fx_leaf
def gaussian_blur3d(
    input: Tensor, sigma: Ratio, *, truncate: float = 4.0, padding_mode: str = "replicate"
) -> Tensor:
    """SciPy's `gaussian_filter` on each channel.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
            Integers are rounded once, half to even.
        sigma: in voxels, as one number or as (D, H, W). 0 leaves an axis alone.
        truncate: the radius of the kernel, in sigmas. It may exceed the axis.
        padding_mode: "replicate" (or "border"), "reflect", "symmetric" or "zeros", which are
            SciPy's "nearest", "mirror", "reflect" and "constant".

    Returns:
        The input's shape and dtype.

    Example:
        >>> torch_volops.gaussian_blur3d(torch.tensor([[[0, 0, 100, 0, 0]]]), 0.5)
        tensor([[[ 0, 11, 79, 11,  0]]])
    """
    return call(
        volops.gaussian_blur3d.default,
        input,
        reals("sigma", sigma),
        real("truncate", truncate),
        name_of("padding_mode", padding_mode),
    )


@fx_leaf
def median_filter3d(
    input: Tensor, kernel_size: Size = 3, *, padding_mode: str = "replicate"
) -> Tensor:
    """SciPy's `median_filter` on each channel. A window that holds a NaN gives NaN.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        kernel_size: the window, as one odd int or as (D, H, W).
        padding_mode: as in `gaussian_blur3d`.

    Returns:
        The input's shape and dtype. The gradient goes to the first voxel that holds each median.

    Example:
        >>> torch_volops.median_filter3d(torch.tensor([[[1, 9, 2, 3, 3]]]))
        tensor([[[1, 2, 3, 3, 3]]])
    """
    return call(
        volops.median_filter3d.default,
        input,
        integers("kernel_size", kernel_size),
        name_of("padding_mode", padding_mode),
    )
