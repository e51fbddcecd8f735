"""Gaussian blur."""

import torch
from torch import Tensor

from .._core import shapes
from .._core.arguments import Ratio, fx_leaf, name_of, real, reals
from .._core.call import call
from .._core.registration import define
from .._families import Linear

volops = torch.ops.volops

define("gaussian_blur3d", Linear(shapes.same_size))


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
