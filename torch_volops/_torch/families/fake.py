"""What fake kernels share. They give shapes, dtypes and strides to compilers and meta tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..core.arguments import spatial_size
from ..core.shapes import Ints, is_channels_last, per_axis, require

# (the input's D, H and W, then the op's arguments) -> the output's
SizeRule = Callable[..., list[int]]


def empty(
    like: Tensor, size: Ints, channels_last: bool, dtype: torch.dtype | None = None
) -> Tensor:
    shape = (*like.shape[:-3], *size)
    order = (0, 2, 3, 4, 1) if channels_last and like.dim() == 5 else tuple(range(len(shape)))
    return torch.empty_permuted(shape, order, dtype=dtype or like.dtype, device=like.device)


def output(size: SizeRule, input: Tensor, *args: Any) -> Tensor:
    lengths = spatial_size(input)
    for length in input.shape[-4:]:
        require(length > 0, "input must not be empty along C, D, H or W", input.shape)
    return empty(input, size(lengths, *args), is_channels_last(input))


def output_past_operand(size: SizeRule, input: Tensor, operand: Any, *args: Any) -> Tensor:
    return output(size, input, *args)


def gradient(grad: Tensor, size: Ints, channels_last: bool, *args: Any) -> Tensor:
    return empty(grad, per_axis("input_size", size), channels_last)


def gradient_past_operand(grad: Tensor, operand: Tensor, *args: Any) -> Tensor:
    return gradient(grad, *args)
