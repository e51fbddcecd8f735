"""Max pooling over randomly spaced windows."""

from collections.abc import Sequence
from math import inf
from typing import Literal, overload

import torch
from torch import Tensor

from ..._native.errors import refuse
from ..core import shapes
from ..core import torch_internals as internals
from ..core.arguments import Ratio, Size, fx_leaf, integers, reals, spatial_size, tensor
from ..core.call import call
from ..core.errors import warn
from ..core.records import Role
from ..core.registration import define
from ..families import MaxPool
from .pooling import WithIndices

volops = torch.ops.volops

define("fractional_max_pool3d", MaxPool(shapes.fractional_size), random_samples=Role.PER_CHANNEL)


def _output_size(
    lengths: Sequence[int], kernel: list[int], size: Size | None, ratio: Ratio | None
) -> list[int]:
    if size is not None:
        if ratio is not None:
            warn("output_ratio is ignored beside output_size")
        name, result = "output_size", integers("output_size", size, len(lengths))
    elif ratio is None:
        refuse(ValueError, "fractional pooling needs output_size or output_ratio")
    else:
        ratios = reals("output_ratio", ratio, len(lengths))
        if not all(0 <= share < inf for share in ratios):
            refuse(ValueError, f"output_ratio must be from 0 to 1, got {ratio}")
        name = "output_ratio * length"
        result = [shapes.scaled(n, share) for n, share in zip(lengths, ratios, strict=True)]
    # The op checks these too, but knows no ratio and no images.
    for n, k, out in zip(lengths, kernel, result, strict=True):
        shapes.require(k >= 1, "kernel_size must be at least 1", kernel)
        shapes.require(out >= 0, "output_size must be at least 0", result)
        shapes.require(
            out + k - 1 <= n, f"{name} + kernel_size - 1 must fit in the input", (result, kernel)
        )
    return result


def _samples(given: Tensor | None, input: Tensor, axes: int) -> Tensor:
    if given is not None:
        return tensor("_random_samples", given)
    shape = (*[1, 1, *input.shape[:-axes]][-2:], axes)
    # Going through the input gives a DTensor for a DTensor.
    return torch.rand_like(
        input.new_empty(shape, dtype=input.dtype if input.is_floating_point() else torch.float32)
    )


@overload
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = ...,
    output_ratio: Ratio | None = ...,
    return_indices: Literal[False] = ...,
    _random_samples: Tensor | None = ...,
) -> Tensor: ...
@overload
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = ...,
    output_ratio: Ratio | None = ...,
    *,
    return_indices: Literal[True],
    _random_samples: Tensor | None = ...,
) -> WithIndices: ...
@overload
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None,
    output_ratio: Ratio | None,
    return_indices: Literal[True],
    _random_samples: Tensor | None = ...,
) -> WithIndices: ...
@overload
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = ...,
    output_ratio: Ratio | None = ...,
    return_indices: bool = ...,
    _random_samples: Tensor | None = ...,
) -> Tensor | WithIndices: ...
@fx_leaf
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Tensor | WithIndices:
    """Max pooling over randomly spaced windows. The same seed gives torch's windows.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        kernel_size: the window, as one int or as (D, H, W).
        output_size: at most n - kernel_size + 1 along each axis.
        output_ratio: the output's size as a share of the input's, if there is no `output_size`.
        return_indices: also return each maximum's flat index in D * H * W, as int64.
        _random_samples: (at least N, C, 3) numbers from 0 to 1 that place the windows.

    Returns:
        The input's leading dimensions, then the output size.

    Example:
        >>> torch_volops.fractional_max_pool3d(torch.randn(2, 4, 9, 16, 16), 2, (6, 11, 11)).shape
        torch.Size([2, 4, 6, 11, 11])
    """
    kernel = integers("kernel_size", kernel_size)
    size = _output_size(spatial_size(input), kernel, output_size, output_ratio)
    op = (
        volops.fractional_max_pool3d_with_indices
        if return_indices
        else volops.fractional_max_pool3d
    )
    return call(op.default, input, kernel, size, _samples(_random_samples, input, 3))


@overload
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = ...,
    output_ratio: Ratio | None = ...,
    return_indices: Literal[False] = ...,
    _random_samples: Tensor | None = ...,
) -> Tensor: ...
@overload
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = ...,
    output_ratio: Ratio | None = ...,
    *,
    return_indices: Literal[True],
    _random_samples: Tensor | None = ...,
) -> WithIndices: ...
@overload
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None,
    output_ratio: Ratio | None,
    return_indices: Literal[True],
    _random_samples: Tensor | None = ...,
) -> WithIndices: ...
@overload
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = ...,
    output_ratio: Ratio | None = ...,
    return_indices: bool = ...,
    _random_samples: Tensor | None = ...,
) -> Tensor | WithIndices: ...
@fx_leaf
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Tensor | WithIndices:
    """`fractional_max_pool3d` on images.

    Args:
        input: (N, C, H, W) or (C, H, W), of any real, integer or bool dtype.
        kernel_size, output_size, output_ratio, return_indices: as in 3D, for (H, W).
        _random_samples: (at least N, C, 2). As in torch, the columns are (W, H).

    Returns:
        The input's leading dimensions, then the output size.

    Example:
        >>> torch_volops.fractional_max_pool2d(torch.randn(2, 4, 16, 16), 2, output_ratio=0.7).shape
        torch.Size([2, 4, 11, 11])
    """
    if input.dim() not in (3, 4):
        refuse(
            RuntimeError, f"input must be (N, C, H, W) or (C, H, W), got shape {list(input.shape)}"
        )
    kernel = integers("kernel_size", kernel_size, 2)
    size = _output_size(input.shape[-2:], kernel, output_size, output_ratio)
    samples = _samples(_random_samples, input, 2)
    shapes.require(
        samples.dim() == 3 and samples.shape[2] == 2,
        "_random_samples must have shape [N, C, 2]",
        samples.shape,
    )
    width, height = samples[..., :1], samples[..., 1:]
    result = fractional_max_pool3d(
        input.unsqueeze(-3),
        [1, *kernel],
        [1, *size],
        None,
        return_indices,
        torch.cat([height, height, width], 2),
    )

    def images(volumes: Tensor) -> Tensor:
        if torch.jit.is_tracing():
            return volumes.squeeze(-3).clone()  # a shape given to an op would be a constant
        return internals.without_view(volumes, (*input.shape[:-2], *size))

    return (images(result[0]), images(result[1])) if isinstance(result, tuple) else images(result)
