"""Which of torch's convolutions are ours, and how each is run."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

from ..._patching.tally import require
from ..core.arguments import expand
from . import internals
from .deferred import UNUSUAL, Deferred
from .features import Features, Kernel
from .gains import TOO_SMALL, Work, obstacle_in

PerAxis = int | Sequence[int]


def is_plain(tensor: object) -> bool:
    return (
        type(tensor) in (Tensor, torch.nn.Parameter, Deferred)
        and isinstance(tensor, Tensor)
        and tensor.dtype == torch.float32
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_neg())
    )


def are_operands(*tensors: object) -> bool:
    """Whether each is absent, or is plain and has its values."""
    return all(t is None or (is_plain(t) and type(t) is not Deferred) for t in tensors)


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: PerAxis,
    padding: PerAxis | str,
    dilation: PerAxis,
    transposed: bool,
    output_padding: PerAxis,
    groups: int,
    *,
    defers: bool = True,
    leads_on: bool = False,
) -> Tensor:
    """`leads_on` says that later layers would gain from a deferred result."""
    require(is_plain(input) and are_operands(weight, bias), "its tensors are not plain float32")
    require(input.dim() == weight.dim() == 5, "its input is no batch of volumes")
    require(input.numel() and weight.numel(), "it is empty")
    taps, strides, extra = (
        weight.shape[2:],
        expand("stride", stride),
        expand("output_padding", output_padding),
    )
    obstacle = obstacle_in(taps, strides, expand("dilation", dilation), groups)
    require(not obstacle, obstacle)
    outputs = weight.shape[int(transposed)]
    samples, inputs, *lengths = input.shape
    work = Work(samples, lengths, inputs, outputs, prod(taps), prod(strides), transposed)
    stays = isinstance(input, Deferred) or (leads_on and work.taps > 1)
    require(work.saves_products() or (stays and work.is_large()), TOO_SMALL)
    if padding == "same" and strides == [1, 1, 1] and 2 not in taps:
        padding = [n // 2 for n in taps]
    pads = expand("padding", 0 if padding == "valid" else padding)
    arguments = bias, strides, pads, [1, 1, 1], transposed, extra, 1
    layout = internals.convolution_format(input, weight, *arguments)
    size = tuple(
        (n - 1) * step - 2 * pad + tap + more if transposed else (n + 2 * pad - tap) // step + 1
        for n, tap, step, pad, more in zip(lengths, taps, strides, pads, extra, strict=True)
    )
    is_usual = all(p < t and m < s for p, t, m, s in zip(pads, taps, extra, strides, strict=True))
    require(layout and is_usual and min(size) > 0, UNUSUAL)

    matrix = (weight.transpose(0, 1) if transposed else weight).flatten(2)
    kernel = Kernel(matrix, taps, strides, pads, transposed)
    if isinstance(input, Deferred):
        source = input.features
    else:
        source = Features.view_of(input)
        if inputs > 8 and not transposed:
            source = source.plus()  # Winograd reads blocks four times as fast

    channels_last = layout == torch.channels_last_3d
    # With one channel or voxel, later ops would each make something else of channels-last strides.
    if not defers or (channels_last and 1 in (outputs, prod(size))):
        return source.convolved_tensor(kernel, size, bias, channels_last)
    is_cheap = all(tap <= step for tap, step in zip(taps, strides, strict=True))
    result = source.convolved(kernel, size, later=is_cheap and isinstance(input, Deferred))
    return Deferred(result if bias is None else result.scaled(None, bias), channels_last)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis | str = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    **options: Any,
) -> Tensor:
    arguments = bias, stride, padding, dilation, False, 0, groups
    return convolution(input, weight, *arguments, **options)


def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    **options: Any,
) -> Tensor:
    require(not isinstance(padding, str), UNUSUAL)
    arguments = bias, stride, padding, dilation, True, output_padding, groups
    return convolution(input, weight, *arguments, **options)
