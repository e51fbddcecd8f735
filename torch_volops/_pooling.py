"""The pooling functions."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from ._arguments import OptionalSize, Ratio, Size, expand, fx_leaf, spatial_size, strides
from ._autograd import call

Padding = int | Sequence[int | Sequence[int]] | Literal["same", "valid"]

volops = torch.ops.volops


def _same_padding(input: Tensor, kernel: list[int], steps: list[int], gaps: list[int]) -> list[int]:
    if min(*kernel, *steps, *gaps) < 1:
        return [0]  # the op names the bad argument
    pads = []
    for n, k, step, gap in zip(spatial_size(input), kernel, steps, gaps, strict=True):
        total = torch.sym_max(gap * (k - 1) - (n - 1) % step, 0)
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
    kernel, gaps = expand("kernel_size", kernel_size), expand("dilation", dilation)
    steps = strides(stride, kernel)
    pads: Sequence[Any]
    if isinstance(padding, str):
        if padding not in ("same", "valid"):
            raise ValueError(
                f'torch_volops: padding must be "same", "valid" or sizes, got {padding!r}'
            )
        if padding == "same" and ceil_mode:
            raise ValueError('torch_volops: padding="same" needs ceil_mode=False, got True')
        pads = _same_padding(input, kernel, steps, gaps) if padding == "same" else [0]
    elif isinstance(padding, int):
        pads = [padding]
    elif isinstance(padding, (tuple, list)) and len(padding) == 6:
        pads = padding
    else:
        pads = expand("padding", padding)
        if not type(pads[0]) is type(pads[1]) is type(pads[2]) is int:
            pads = [side for pad in pads for side in expand("padding", pad, 2)]
    return input, kernel, steps, pads, gaps, ceil_mode


@fx_leaf
def max_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window, and with `return_indices` its flat index in D * H * W.

    Beyond torch's forms, `padding` takes "same" and three (before, after) pairs.
    """
    op = volops.max_pool3d_with_indices if return_indices else volops.max_pool3d
    return call(
        op.default, *_pool_arguments(input, kernel_size, stride, padding, dilation, ceil_mode)
    )


@fx_leaf
def min_pool3d(
    input: Tensor,
    kernel_size: Size,
    stride: Size | None = None,
    padding: Padding = 0,
    dilation: Size = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The mirror image of `max_pool3d`: the first minimum wins, or the last NaN."""
    op = volops.min_pool3d_with_indices if return_indices else volops.min_pool3d
    return call(
        op.default, *_pool_arguments(input, kernel_size, stride, padding, dilation, ceil_mode)
    )


def _fractional_size(input: Tensor, size: Size | None, ratio: Ratio | None, axes: int) -> list[int]:
    lengths = spatial_size(input, axes)
    if size is not None:
        return expand("output_size", size, axes)
    if ratio is None:
        raise ValueError("torch_volops: fractional pooling needs output_size or output_ratio")
    return [
        torch.sym_int(n * r)
        for n, r in zip(lengths, expand("output_ratio", ratio, axes), strict=True)
    ]


def _draw_samples(input: Tensor, axes: int) -> Tensor:
    shape = (input.shape[0] if input.dim() == axes + 2 else 1, input.shape[-axes - 1], axes)
    # Going through the input gives a DTensor for a DTensor.
    return torch.rand_like(
        input.new_empty(shape, dtype=input.dtype if input.is_floating_point() else torch.float32)
    )


@fx_leaf
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Max pooling over randomly spaced windows. The same seed gives torch's windows."""
    size = _fractional_size(input, output_size, output_ratio, 3)
    samples = _draw_samples(input, 3) if _random_samples is None else _random_samples
    op = (
        volops.fractional_max_pool3d_with_indices
        if return_indices
        else volops.fractional_max_pool3d
    )
    return call(op.default, input, expand("kernel_size", kernel_size), size, samples)


@fx_leaf
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Size,
    output_size: Size | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """`fractional_max_pool3d` on images. As in torch, the columns of the samples are (W, H)."""
    size = _fractional_size(input, output_size, output_ratio, 2)
    samples = _draw_samples(input, 2) if _random_samples is None else _random_samples
    if samples.dim() != 3 or samples.shape[2] != 2:
        raise RuntimeError(
            f"torch_volops: _random_samples must have shape [N, C, 2], got {list(samples.shape)}"
        )
    width, height = samples[..., :1], samples[..., 1:]
    kernel = [1, *expand("kernel_size", kernel_size, 2)]
    result = fractional_max_pool3d(
        input.unsqueeze(-3),
        kernel,
        [1, *size],
        None,
        return_indices,
        torch.cat([height, height, width], 2),
    )
    return (result[0].squeeze(-3), result[1].squeeze(-3)) if return_indices else result.squeeze(-3)


def _adaptive_size(input: Tensor, output_size: OptionalSize) -> list[int]:
    size = expand("output_size", output_size)
    for axis in range(3):
        if size[axis] is None:
            size[axis] = spatial_size(input)[axis]
    return size


@fx_leaf
def adaptive_max_pool3d(
    input: Tensor, output_size: OptionalSize, return_indices: bool = False
) -> Any:
    """Max pooling to a given size. None keeps an axis as it is."""
    op = volops.adaptive_max_pool3d_with_indices if return_indices else volops.adaptive_max_pool3d
    return call(op.default, input, _adaptive_size(input, output_size))


@fx_leaf
def adaptive_avg_pool3d(input: Tensor, output_size: OptionalSize) -> Tensor:
    """Average pooling to a given size. None keeps an axis as it is."""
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
    """The mean of each window."""
    kernel = expand("kernel_size", kernel_size)
    return call(
        volops.avg_pool3d.default,
        input,
        kernel,
        strides(stride, kernel),
        expand("padding", padding),
        ceil_mode,
        count_include_pad,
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
    """Puts values back at their indices, among zeros. The last repeat wins and -1 is skipped."""
    kernel, pads, gaps = (
        expand("kernel_size", kernel_size),
        expand("padding", padding),
        expand("dilation", dilation),
    )
    steps = strides(stride, kernel)
    if min(*kernel, *steps, *gaps) < 1:
        raise RuntimeError(
            "torch_volops: kernel_size, stride and dilation must be at least 1, "
            f"got {kernel}, {steps} and {gaps}"
        )
    size = spatial_size(input)
    for a in range(3):
        size[a] = (size[a] - 1) * steps[a] + gaps[a] * (kernel[a] - 1) + 1 - 2 * pads[a]
    if output_size is not None:
        if len(output_size) not in (3, 5, input.dim()):
            raise ValueError(
                f"torch_volops: output_size must have 3 or {input.dim()} values, got {output_size}"
            )
        wanted = list(output_size[-3:])
        if any(
            out <= n - step or out >= n + step
            for out, n, step in zip(wanted, size, steps, strict=True)
        ):
            raise ValueError(
                f"torch_volops: output_size must be less than one stride from {size}, got {wanted}"
            )
        size = wanted
    return call(volops.max_unpool3d.default, input, indices, size, steps, pads)
