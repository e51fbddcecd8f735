"""The back end for NumPy's arrays. `backend.Backend` says what each function does."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import backend, binding
from .backend import Pads
from .dtypes import BOOL, Dtype

Array = Any

backend.arrays = sys.modules[__name__]


def is_readable(x: Array) -> bool:
    """Whether the kernels, and torch, can use its memory as it is."""
    if x.flags.carray and x.dtype.isnative:  # the usual case, sooner
        return True
    whole_steps = all(step >= 0 and step % x.itemsize == 0 for step in x.strides)
    return whole_steps and x.dtype.isnative and x.flags.aligned


def readable(x: Array) -> Array:
    return x if is_readable(x) else x.astype(x.dtype.newbyteorder("="))


def owning(result: Array, shape: Sequence[int]) -> Array:
    """A fresh result, or a view of one, as an ordinary array in C order that owns its memory."""
    owner = result if result.base is None else result.base
    is_all_of_it = (owner.nbytes, owner.dtype) == (result.nbytes, result.dtype)
    if not (is_all_of_it and result.flags.c_contiguous and owner.flags.c_contiguous):
        owner = np.empty(result.shape, result.dtype)
        assign(owner, result)
    owner.resize(shape, refcheck=False)  # at the same size, its memory stays
    return owner


def _is_worth_threads(x: Array) -> bool:
    return x.ndim in (3, 4) and x.nbytes >= 1 << 21 and is_readable(x)


def assign(target: Array, x: Array) -> None:
    """They must have one shape."""
    is_plain_copy = x.dtype == target.dtype and not np.may_share_memory(x, target)
    if is_plain_copy and _is_worth_threads(x) and target.flags.carray:
        binding.run("replication_pad3d", x, [0] * 6, into=target)
    else:
        with np.errstate(all="ignore"):
            np.copyto(target, x, "unsafe")


def is_same_view(a: Array, b: Array) -> bool:
    return (a.ctypes.data, a.strides, a.itemsize) == (b.ctypes.data, b.strides, b.itemsize)


def add_to(total: Array, term: Array) -> None:
    if _is_worth_threads(total) and total.dtype == np.float32 and total.flags.c_contiguous:
        binding.run("_accumulate3d", term, total, [], None)
    else:
        total += term


def _is_interleaved(volumes: Array) -> bool:
    return len(volumes) > 1 and volumes.strides[0] < min(volumes.strides[1:])


def apart(volumes: Array) -> Array:
    """Copies a stack if its volumes share their cache lines."""
    if not _is_interleaved(volumes):
        return volumes
    assign(copied := np.empty(volumes.shape, volumes.dtype), volumes)
    return copied


def assign_each(targets: Array, volumes: Sequence[Array]) -> None:
    if _is_interleaved(targets) and len(volumes) > 4:
        return assign(targets, np.stack(volumes))
    for target, volume in zip(targets, volumes, strict=True):
        assign(target, volume)


def run(op: str, x: Array, *args: Any) -> Any:
    operands = (readable(arg) if isinstance(arg, np.ndarray) else arg for arg in (x, *args))
    return binding.run(op, *operands)


def beside(value: Any, x: Array) -> Array:
    return readable(np.asarray(value))


def to_numpy(x: Array) -> Any:
    return np.asarray(x)


def to_cpu(x: Array) -> Array:
    return x


def cast(x: Array, dtype: Dtype) -> Array:
    if x.dtype == dtype.name:
        return x
    if dtype == BOOL and x.ndim == 3 and _is_worth_threads(x) and x.flags.forc:
        is_c = x.flags.c_contiguous
        return binding.run("_nonzero3d", x) if is_c else binding.run("_nonzero3d", x.T).T
    with np.errstate(all="ignore"):
        return x.astype(dtype.name)


def copy(x: Array) -> Array:
    return x.copy("K")


def is_contiguous(x: Array) -> bool:
    return x.flags.c_contiguous


def equal(a: Array, b: Array) -> bool:
    return np.array_equal(a, b)


def full_like(x: Array, value: float, dtype: Dtype) -> Array:
    return np.full_like(x, value, dtype.name)


def empty(shape: Sequence[int], dtype: Dtype) -> Array:
    return np.empty(shape, dtype.name)


def permute(x: Array, order: Sequence[int]) -> Array:
    return x.transpose(order)


def linear(function: Callable[..., Array], adjoint: Callable[..., Array], x: Array) -> Array:
    return function(x)


def concatenate(parts: Sequence[Array], axis: int) -> Array:
    return np.concatenate(parts, axis)


def moveaxis(x: Array, source: int, destination: int) -> Array:
    return np.moveaxis(x, source, destination)


def take(x: Array, indices: Any, axis: int) -> Array:
    return x.take(indices, axis)


def pad(x: Array, pads: Pads, value: float) -> Array:
    everywhere = [(0, 0)] * (x.ndim - len(pads)) + list(pads)
    return np.pad(x, everywhere, constant_values=np.array(value, x.dtype))


def extreme(a: Array, b: Array, minimum: bool) -> Array:
    return (np.minimum if minimum else np.maximum)(a, b, out=a)


def needs_derivative(x: Array) -> bool:
    return False


def can_be_read(x: Array) -> bool:
    return True


def is_on_cpu(x: Array) -> bool:
    return True
