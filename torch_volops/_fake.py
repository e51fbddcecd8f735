"""Fake kernels: shapes, dtypes and strides for torch.compile, torch.export and meta tensors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from . import _ops, _shapes
from ._arguments import spatial_size
from ._library import registry
from ._shapes import Ints
from ._torch_internals import with_defaults


def _empty(
    like: Tensor, size: Ints, channels_last: bool, dtype: torch.dtype | None = None
) -> Tensor:
    layout = (
        torch.channels_last_3d if channels_last and like.dim() == 5 else torch.contiguous_format
    )
    shape = (*like.shape[:-3], *size)
    return torch.empty(shape, dtype=dtype or like.dtype, device=like.device, memory_format=layout)


def _output(size: _ops.SizeRule, input: Tensor, *args: Any) -> Tensor:
    lengths = spatial_size(input)
    for length in input.shape[-4:]:
        _shapes.require(length > 0, "input must not be empty along C, D, H or W", input.shape)
    return _empty(input, size(lengths, *args), _shapes.is_channels_last(input))


def _output_past_operand(size: _ops.SizeRule, input: Tensor, operand: Tensor, *args: Any) -> Tensor:
    return _output(size, input, *args)


def _with_indices(op: _ops.Select, input: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
    output = _output(op.size, input, *args)
    return output, output.new_empty_strided(output.shape, output.stride(), dtype=torch.int64)


def _with_offsets(op: _ops.Select, input: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
    output = _output(op.size, input, *args)
    dtype = _shapes.offset_dtype(op.window(input.shape[-3:], *args))
    return output, output.new_empty_strided(output.shape, output.stride(), dtype=dtype)


def _indices(
    output: Tensor, offsets: Tensor, size: Ints, channels_last: bool, *args: Any
) -> Tensor:
    return _empty(output, offsets.shape[-3:], channels_last, torch.int64)


def _gradient(grad: Tensor, size: Ints, channels_last: bool, *args: Any) -> Tensor:
    return _empty(grad, size, channels_last)


def _gradient_past_operand(grad: Tensor, operand: Tensor, *args: Any) -> Tensor:
    return _gradient(grad, *args)


def _argmax(op: _ops.Vote, *given: Any) -> Tensor:
    logits, *args, dtype, _ = with_defaults(op.forward, given)
    resized = _output(op.size, logits, *args)
    if logits.dim() == 3:
        return resized.to(dtype or torch.uint8)
    dtype = dtype or _shapes.label_dtype(logits.shape[-4])
    return _empty(
        logits.narrow(-4, 0, 1), resized.shape[-3:], _shapes.is_channels_last(logits), dtype
    )


def _slopes(op: _ops.Warp, input: Tensor, grad: Tensor, axes: int, *args: Any) -> Tensor:
    in_double = any(isinstance(t, Tensor) and t.dtype == torch.float64 for t in (input, *args))
    batch, _, *size = grad.shape
    shape = (batch, *size, 3) if op.takes_grid else (batch, 3, *size)
    return grad.new_empty(shape, dtype=torch.float64 if in_double else torch.float32)


def _register(overload: OpOverload, kernel: Callable[..., Any]) -> None:
    def on_one_device(*args: Any) -> Any:
        # One meta tensor brings a call here, whatever the others are.
        devices = [arg.device for arg in args if isinstance(arg, Tensor)]
        _shapes.require(len(set(devices)) == 1, "tensors must be on the same device", devices)
        return kernel(*args)

    torch.library.register_fake(overload, on_one_device, lib=registry)


for _op in _ops.OPS:
    if isinstance(_op, _ops.Select):
        _register(_op.values, partial(_output, _op.size))
        _register(_op.with_indices, partial(_with_indices, _op))
        _register(_op.with_offsets, partial(_with_offsets, _op))
        _register(_op.backward, _gradient_past_operand)
        _register(_op.gather, partial(_output_past_operand, _op.size))
        _register(_op.indices, _indices)
    elif isinstance(_op, _ops.Linear):
        _register(_op.forward, partial(_output, _op.size))
        _register(_op.backward, _gradient)
    elif isinstance(_op, _ops.Scatter):
        _register(_op.forward, partial(_output_past_operand, _op.size))
        _register(_op.sum, partial(_output_past_operand, _op.size))
        _register(_op.backward, _gradient_past_operand)
    elif isinstance(_op, _ops.Vote):
        _register(
            _op.forward,
            partial(_output, _op.size) if _op.shards_by_channel else partial(_argmax, _op),
        )
    elif isinstance(_op, _ops.Warp):
        _register(_op.forward, partial(_output, _op.size))
        _register(_op.derivative, partial(_output_past_operand, _op.size))
        _register(_op.backward, _gradient)
        _register(_op.slopes, partial(_slopes, _op))
