"""Pooling over regular and adaptive windows, and unpooling."""

from collections.abc import Sequence
from typing import Any, Literal, overload

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling, is_exporting

from ..._native.errors import refuse
from ..core import shapes
from ..core.arguments import (
    OptionalSize,
    Size,
    expand,
    flag,
    fx_leaf,
    integer,
    integers,
    is_sequence,
    shown,
    spatial_size,
    strides,
    tensor,
)
from ..core.call import call
from ..core.registration import define
from ..core.shapes import Ints
from ..core.torch_internals import OpOverload
from ..families import Linear, MaxPool, Unpool

Padding = int | Sequence[int | Sequence[int]] | Literal["same", "valid"]
WithIndices = tuple[Tensor, Tensor]

volops = torch.ops.volops

define("max_pool3d", MaxPool(shapes.pooled_size))
define("min_pool3d", MaxPool(shapes.pooled_size))
define("adaptive_max_pool3d", MaxPool(shapes.adaptive_size, shapes.adaptive_window))
define("avg_pool3d", Linear(shapes.averaged_size))
define("adaptive_avg_pool3d", Linear(shapes.adaptive_size))
define("max_unpool3d", Unpool())


def _same_padding(input: Tensor, kernel: Ints, steps: Ints, gaps: Ints) -> list[int]:
    pads = []
    for n, k, step, gap in zip(
        spatial_size(input), kernel, shapes.per_axis("stride", steps), gaps, strict=True
    ):
        total = shapes.at_least(gap * (k - 1) - (n - 1) % step, 0)
        pads += [total // 2, total - total // 2]
    return pads


def _pool_arguments(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None,
    padding: Padding,
    dilation: Size,
    ceil_mode: bool,
) -> tuple[Any, ...]:
    kernel = integers("kernel_size", kernel_size)
    # Each list costs the dispatcher a microsecond, so the usual calls leave out the defaults.
    if type(padding) is type(dilation) is int and dilation == 1 and ceil_mode is False:
        if padding == 0 and (stride is None or stride is kernel_size):
            return input, kernel
        return input, kernel, strides(stride, kernel), [integer("padding", padding)]
    gaps = integers("dilation", dilation)
    steps, ceil_mode = strides(stride, kernel), flag("ceil_mode", ceil_mode)
    if type(padding) is int:
        pads = [padding]
    elif isinstance(padding, str):
        if padding not in ("same", "valid"):
            refuse(ValueError, f'padding must be "same", "valid" or sizes, got {padding!r}')
        if padding == "same" and ceil_mode:
            refuse(ValueError, 'padding="same" needs ceil_mode=False, got True')
        pads = [0]
        if padding == "same":
            pads = _same_padding(input, shapes.per_axis("kernel_size", kernel), steps, gaps)
    elif isinstance(padding, Sequence) and len(padding) == 6:
        pads = integers("padding", padding, 6)
    else:
        axes = expand("padding", padding)
        if any(is_sequence(axis) for axis in axes):
            pads = [side for axis in axes for side in integers("padding", axis, 2)]
        else:
            pads = integers("padding", axes)
    return input, kernel, steps, pads, gaps, ceil_mode


def _pool(op: OpOverload, input: Tensor, *options: Any) -> Any:
    arguments = _pool_arguments(input, *options)
    if type(options[2]) is str and is_dynamo_compiling() and is_exporting():
        from torch.fx.experimental.symbolic_shapes import has_static_value  # slow to import

        if not all(map(has_static_value, arguments[3])):
            return _pool_at_any_size(op, *arguments[:5])
    return call(op, *arguments)


def _pool_at_any_size(
    op: OpOverload, input: Tensor, kernel: Ints, steps: Ints, pads: Ints, gaps: Ints
) -> Any:
    """Strict export would fix the example's "same" pads. At stride 1 they suit every size."""
    ones = [1, 1, 1]
    constant = _same_padding(input, kernel, ones, gaps)

    def picked(every: Tensor) -> Tensor:
        for axis, (n, step) in enumerate(zip(spatial_size(input), steps, strict=True)):
            places = torch.arange((n + step - 1) // step, device=input.device) * step
            every = every.index_select(axis - 3, places + (constant[2 * axis] - pads[2 * axis]))
        return every

    result = op(input, kernel, ones, constant, gaps)
    return tuple(map(picked, result)) if isinstance(result, tuple) else picked(result)


@overload
def max_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = ...,
    padding: Padding = ...,
    dilation: Size = ...,
    ceil_mode: bool = ...,
    return_indices: Literal[False] = ...,
) -> Tensor: ...
@overload
def max_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = ...,
    padding: Padding = ...,
    dilation: Size = ...,
    ceil_mode: bool = ...,
    *,
    return_indices: Literal[True],
) -> WithIndices: ...
@overload
def max_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None,
    padding: Padding,
    dilation: Size,
    ceil_mode: bool,
    return_indices: Literal[True],
) -> WithIndices: ...
@overload
def max_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = ...,
    padding: Padding = ...,
    dilation: Size = ...,
    ceil_mode: bool = ...,
    return_indices: bool = ...,
) -> Tensor | WithIndices: ...
@fx_leaf
def max_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor | WithIndices:
    """The maximum of each window. The first of a tie wins, or else the last NaN.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real dtype, bool or quantized.
        kernel_size: the window, as one int or as (D, H, W).
        stride: the step between windows. The default is `kernel_size`.
        padding: one int, (D, H, W), three (before, after) pairs, "same" or "valid".
        dilation: the step between the voxels of a window.
        ceil_mode: keep a last window that hangs over the end.
        return_indices: also return each maximum's flat index in D * H * W, as int64.

    Returns:
        The input's leading dimensions, and along each axis
        floor((n + pads - dilation * (kernel_size - 1) - 1) / stride) + 1 voxels.

    Example:
        >>> torch_volops.max_pool3d(torch.randn(2, 4, 9, 16, 16), 3, 2, "same").shape
        torch.Size([2, 4, 5, 8, 8])
    """
    op = volops.max_pool3d_with_indices if return_indices else volops.max_pool3d
    return _pool(op.default, input, kernel_size, stride, padding, dilation, ceil_mode)


@overload
def min_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = ...,
    padding: Padding = ...,
    dilation: Size = ...,
    ceil_mode: bool = ...,
    return_indices: Literal[False] = ...,
) -> Tensor: ...
@overload
def min_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = ...,
    padding: Padding = ...,
    dilation: Size = ...,
    ceil_mode: bool = ...,
    *,
    return_indices: Literal[True],
) -> WithIndices: ...
@overload
def min_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None,
    padding: Padding,
    dilation: Size,
    ceil_mode: bool,
    return_indices: Literal[True],
) -> WithIndices: ...
@overload
def min_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = ...,
    padding: Padding = ...,
    dilation: Size = ...,
    ceil_mode: bool = ...,
    return_indices: bool = ...,
) -> Tensor | WithIndices: ...
@fx_leaf
def min_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor | WithIndices:
    """The minimum of each window. The first of a tie wins, or else the last NaN.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real dtype, bool or quantized.
        kernel_size, stride, padding, dilation, ceil_mode, return_indices: as in `max_pool3d`.

    Returns:
        The shape that `max_pool3d` gives.

    Example:
        >>> mask = torch.tensor([[[True, True, True, False]]])
        >>> torch_volops.min_pool3d(mask, 3, 1, "same")
        tensor([[[ True,  True, False, False]]])
    """
    op = volops.min_pool3d_with_indices if return_indices else volops.min_pool3d
    return _pool(op.default, input, kernel_size, stride, padding, dilation, ceil_mode)


def _adaptive_size(input: Tensor, output_size: OptionalSize) -> list[int]:
    size = expand("output_size", output_size)
    for axis in range(3):
        if size[axis] is None:
            size[axis] = spatial_size(input)[axis]
    return integers("output_size", size)


@overload
def adaptive_max_pool3d(
    input: Tensor, output_size: OptionalSize, return_indices: Literal[False] = ...
) -> Tensor: ...
@overload
def adaptive_max_pool3d(
    input: Tensor, output_size: OptionalSize, return_indices: Literal[True]
) -> WithIndices: ...
@overload
def adaptive_max_pool3d(
    input: Tensor, output_size: OptionalSize, return_indices: bool = ...
) -> Tensor | WithIndices: ...
@fx_leaf
def adaptive_max_pool3d(
    input: Tensor, output_size: OptionalSize, return_indices: bool = False
) -> Tensor | WithIndices:
    """Max pooling to a given size.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        output_size: one int or (D, H, W). None keeps an axis as it is.
        return_indices: also return each maximum's flat index in D * H * W, as int64.

    Returns:
        The input's leading dimensions, then `output_size`.

    Example:
        >>> torch_volops.adaptive_max_pool3d(torch.randn(2, 4, 9, 16, 16), (None, 7, 7)).shape
        torch.Size([2, 4, 9, 7, 7])
    """
    op = volops.adaptive_max_pool3d_with_indices if return_indices else volops.adaptive_max_pool3d
    return call(op.default, input, _adaptive_size(input, output_size))


@fx_leaf
def adaptive_avg_pool3d(input: Tensor, output_size: OptionalSize) -> Tensor:
    """Average pooling to a given size.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        output_size: one int or (D, H, W). None keeps an axis as it is.

    Returns:
        The input's leading dimensions, then `output_size`.

    Example:
        >>> torch_volops.adaptive_avg_pool3d(torch.arange(8.0).view(2, 2, 2), 1)
        tensor([[[3.5000]]])
    """
    return call(volops.adaptive_avg_pool3d.default, input, _adaptive_size(input, output_size))


@fx_leaf
def avg_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        kernel_size: the window, as one int or as (D, H, W).
        stride: the step between windows. The default is `kernel_size`.
        padding: zeros on both sides, at most half of `kernel_size`.
        ceil_mode: keep a last window that hangs over the end.
        count_include_pad: count the zeros of `padding` in the mean.
        divisor_override: divide each sum by this instead.

    Returns:
        The input's leading dimensions, and along each axis
        floor((n + 2 * padding - kernel_size) / stride) + 1 voxels.

    Example:
        >>> torch_volops.avg_pool3d(torch.randn(2, 4, 8, 16, 16), 2).shape
        torch.Size([2, 4, 4, 8, 8])
    """
    kernel = integers("kernel_size", kernel_size)
    if divisor_override is not None:
        divisor_override = integer("divisor_override", divisor_override, "an int or None")
    return call(
        volops.avg_pool3d.default,
        input,
        kernel,
        strides(stride, kernel),
        integers("padding", padding),
        flag("ceil_mode", ceil_mode),
        flag("count_include_pad", count_include_pad),
        divisor_override,
    )


@fx_leaf
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Size = 0,
    output_size: Sequence[int] | None = None,
    *,
    dilation: Size = 1,
) -> Tensor:
    """Puts values back at their indices, among zeros. The last repeat wins and -1 is skipped.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        indices: int64, of the input's shape, as `max_pool3d` returns them.
        kernel_size, stride, padding, dilation: those of the pooling.
        output_size: the pooling's input size, which may be less than one stride from the default.

    Returns:
        The input's leading dimensions, and by default along each axis
        (n - 1) * stride + dilation * (kernel_size - 1) + 1 - 2 * padding voxels.

    Example:
        >>> x = torch.tensor([[[1, 5, 7, 2]]])
        >>> pooled, indices = torch_volops.max_pool3d(x, (1, 1, 2), return_indices=True)
        >>> torch_volops.max_unpool3d(pooled, indices, (1, 1, 2))
        tensor([[[0, 5, 7, 0]]])
    """
    kernel = shapes.per_axis("kernel_size", integers("kernel_size", kernel_size))
    steps = shapes.per_axis("stride", strides(stride, kernel))
    gaps = shapes.per_axis("dilation", integers("dilation", dilation))
    pads, size = integers("padding", padding), spatial_size(input)
    for a in range(3):
        size[a] = (size[a] - 1) * steps[a] + gaps[a] * (kernel[a] - 1) + 1 - 2 * pads[a]
    if output_size is not None:
        if not is_sequence(output_size) or len(output_size) not in (3, 5, input.dim()):
            refuse(
                ValueError,
                f"output_size must have 3 or {input.dim()} values, got {shown(output_size)}",
            )
        wanted = integers("output_size", output_size[-3:])
        for out, n, step in zip(wanted, size, steps, strict=True):
            if not isinstance(n, Tensor) and (out <= n - step or out >= n + step):
                refuse(
                    ValueError,
                    f"output_size must be less than one stride from {size}, got {wanted}",
                )
        size = wanted
    for n in size:
        shapes.require(n >= 0, "padding may remove at most a whole axis", padding)
    return call(volops.max_unpool3d.default, input, tensor("indices", indices), size, steps, pads)
