"""The back end for tensors. `_native.backend.TensorBackend` says what each function does."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._native.backend import Pads
from .._native.dtypes import Dtype
from .core import torch_internals as internals
from .core.arrays import from_array
from .core.call import call
from .core.records import OPS
from .core.torch_internals import can_be_read, is_watched, needs_derivative  # noqa: F401
from .networks import pool

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


def holds(value: Any) -> bool:
    return isinstance(value, Tensor)


def from_numpy(array: Any) -> Tensor:
    return from_array("array", array)


def release_memory() -> None:
    pool.release()


def plain(x: Tensor) -> Tensor | None:
    is_ordinary = x.layout is torch.strided and internals.can_be_read(x)
    return x.as_subclass(Tensor).detach() if is_ordinary else None


def run(op: str, x: Tensor, *args: Any) -> Any:
    overload = getattr(torch.ops.volops, op).default
    rest = [getattr(torch, arg.name) if isinstance(arg, Dtype) else arg for arg in args]
    # Those that only the CPU has are never differentiated or traced, and so have no record.
    return call(overload, x, *rest) if op in OPS else overload(x, *rest)


def beside(value: Any, x: Tensor) -> Tensor:
    return (value if isinstance(value, Tensor) else from_numpy(value)).to(x.device)


def to_numpy(x: Tensor) -> Any:
    return x.numpy(force=True)


def to_cpu(x: Tensor) -> Tensor:
    return x.detach().cpu()


def cast(x: Tensor, dtype: Dtype) -> Tensor:
    return x.to(getattr(torch, dtype.name))


def copy(x: Tensor) -> Tensor:
    return x.clone()


def is_contiguous(x: Tensor) -> bool:
    return x.is_contiguous()


def equal(a: Tensor, b: Tensor) -> bool:
    return torch.equal(a, b)


def full_like(x: Tensor, value: float, dtype: Dtype) -> Tensor:
    return torch.full_like(x, value, dtype=getattr(torch, dtype.name))


def empty(shape: Sequence[int], dtype: Dtype) -> Tensor:
    return torch.empty(shape, dtype=getattr(torch, dtype.name), device="cpu")


def permute(x: Tensor, order: Sequence[int]) -> Tensor:
    return x.permute(*order)


class _Linear(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(function: Any, adjoint: Any, x: Tensor) -> Tensor:
        return function(x)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.function, ctx.adjoint, _ = inputs

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return None, None, linear(ctx.adjoint, ctx.function, grad)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        return linear(ctx.function, ctx.adjoint, tangents[-1])


def linear(function: Callable[..., Tensor], adjoint: Callable[..., Tensor], x: Tensor) -> Tensor:
    return _Linear.apply(function, adjoint, x)


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    return torch.cat(list(parts), axis)


def moveaxis(x: Tensor, source: int, destination: int) -> Tensor:
    return x.movedim(source, destination)


def take(x: Tensor, indices: Any, axis: int) -> Tensor:
    if x.dtype in _SIGNED:  # torch cannot index these
        return take(x.view(_SIGNED[x.dtype]), indices, axis).view(x.dtype)
    return x.index_select(axis, beside(indices, x))


def pad(x: Tensor, pads: Pads, value: float) -> Tensor:
    return torch.constant_pad_nd(x, [amount for pair in reversed(pads) for amount in pair], value)


def extreme(a: Tensor, b: Tensor, minimum: bool) -> Tensor:
    # torch.maximum is quicker than a pooling, but in floats it has no one rule for ties.
    if not (a.is_floating_point() or a.dtype in _SIGNED):
        return torch.minimum(a, b) if minimum else torch.maximum(a, b)
    pairs = [2, 1, 1], [1], [0], [a.shape[-3], 1, 1], False
    return run("min_pool3d" if minimum else "max_pool3d", torch.cat([a, b], -3), *pairs)


def is_on_cpu(x: Tensor) -> bool:
    return x.is_cpu
