"""Padding with copies of the voxels near the border."""

import torch
from torch import Tensor

from ..core import shapes
from ..core.arguments import Size, fx_leaf, integers
from ..core.call import call
from ..core.registration import define
from ..families import Linear

volops = torch.ops.volops

define("replication_pad3d", Linear(shapes.padded_size))
define("reflection_pad3d", Linear(shapes.reflected_size))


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
