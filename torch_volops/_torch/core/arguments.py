"""Turns the argument forms that torch's functions accept into plain values for our ops.

An integer leaves here as an int, or as a symbol that follows the input's size: a SymInt under
torch.compile and torch.export, and a 0-d tensor under torch.jit.trace.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from itertools import chain
from math import inf
from typing import Any, TypeVar, cast

import torch
from torch import SymFloat, SymInt, Tensor
from torch.compiler import is_dynamo_compiling
from torch.fx import Proxy

from ..._native.errors import refuse
from .arrays import from_array, is_array, to_arrays
from .errors import warn

Size = int | Sequence[int]
OptionalSize = int | Sequence[int | None] | None
Ratio = float | Sequence[float]
Function = TypeVar("Function", bound=Callable[..., Any])
_BEYOND = 2**63


def public(function: Function) -> Function:
    """Has pickles and fx graphs name a function or a class by the package, where it will stay."""
    function.__module__ = "torch_volops"
    return function


def fx_leaf(function: Function) -> Function:
    """Makes a public function of one that takes a tensor first.

    torch.fx records the call instead of tracing code that looks at shapes. An array gives arrays.
    """
    first = function.__code__.co_varnames[0]

    @wraps(function)
    def traceable(*args: Any, **kwargs: Any) -> Any:
        input = args[0] if args else kwargs.get(first)
        if type(input) is not Tensor:
            if isinstance(input, Proxy):
                return input.tracer.create_proxy("call_function", traceable, args, kwargs)
            if not isinstance(input, Tensor):
                kwargs.pop(first, None)
                return to_arrays(function(tensor(first, input), *args[1:], **kwargs))
        return function(*args, **kwargs)

    return cast(Function, traceable if function.__name__.startswith("_") else public(traceable))


def shown(value: Any) -> str:
    """For an error's message, on one line."""
    if getattr(value, "ndim", 0) > 0:
        return f"an array of shape {list(value.shape)}"
    return f"{' '.join(repr(value).split()):.80}"


def tensor(name: str, value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if not is_array(value):
        refuse(TypeError, f"{name} must be a tensor or an array, got {shown(value)}")
    return from_array(name, value)


def numbers(name: str, value: Any) -> Tensor:
    """A small operand, which may also be nested lists."""
    if isinstance(value, list | tuple):
        try:
            return torch.tensor(value, dtype=torch.float64, device="cpu")
        except (TypeError, ValueError) as error:
            refuse(TypeError, f"{name} must be a regular array of numbers ({error})")
    return tensor(name, value)


def is_sequence(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def expand(name: str, value: Any, count: int = 3) -> list[Any]:
    """`count` values, from that many or from one."""
    kind = type(value)
    if kind is int or (kind is not tuple and kind is not list and not is_sequence(value)):
        return [value] * count
    if getattr(value, "ndim", 1) > 1 and value.shape[1:] != (1,) * (value.ndim - 1):
        refuse(RuntimeError, f"{name} must have 1 or {count} values, got {shown(value)}")
    values = list(value)
    if len(values) == count:
        return values
    if len(values) != 1:
        refuse(RuntimeError, f"{name} must have 1 or {count} values, got {shown(value)}")
    return values * count


def integer(name: str, value: Any, allowed: str = "an int") -> int:
    if type(value) is not int:
        if isinstance(value, SymInt) or (
            isinstance(value, Tensor) and torch.jit.is_tracing() and not value.is_floating_point()
        ):
            return cast(int, value)
        try:
            whole = operator.index(value)
        except TypeError:
            whole = None
        if whole is None:
            refuse(TypeError, f"{name} must be {allowed}, got {shown(value)}")
        value = whole
    # Dynamo's symbols pass for ints, and a comparison would narrow their range.
    if not is_dynamo_compiling() and not -_BEYOND <= value < _BEYOND:
        refuse(ValueError, f"{name} must fit in 64 bits, got {value}")
    return value


def integers(name: str, value: Any, count: int = 3) -> list[int]:
    if type(value) is int:
        return [integer(name, value)] * count
    allowed = f"an int or {count} ints"
    return [integer(name, item, allowed) for item in expand(name, value, count)]


def reals(name: str, value: Any, count: int = 3) -> list[float]:
    return [real(name, item) for item in expand(name, value, count)]


def real(name: str, value: Any) -> float:
    if not isinstance(value, (int, float, SymFloat)) and not hasattr(value, "__float__"):
        refuse(TypeError, f"{name} must be a number, got {shown(value)}")
    if isinstance(value, Tensor) and value.requires_grad:
        if torch.is_grad_enabled():
            warn(f"{name} is read as a plain number, and gets no gradient")
        value = value.detach()
    return float(value)


def name_of(name: str, value: Any) -> str:
    if not isinstance(value, str):
        refuse(TypeError, f"{name} must be a string, got {shown(value)}")
    return value


def flag(name: str, value: Any) -> bool:
    if type(value) is not bool and (isinstance(value, str) or is_sequence(value)):
        refuse(TypeError, f"{name} must be True or False, got {shown(value)}")
    return bool(value)


def voxel_size(spacing: Any) -> list[float]:
    steps = reals("spacing", spacing)
    if not all(0 < step < inf for step in steps):
        refuse(ValueError, f"spacing must be positive and finite, got {steps}")
    return steps


def is_box(footprint: Any) -> bool:
    """As opposed to an array of its voxels."""
    if isinstance(footprint, list | tuple):
        return not any(map(is_sequence, footprint))
    return getattr(footprint, "ndim", 0) <= 1


def footprint_mask(name: str, footprint: Any) -> Tensor:
    mask = numbers(name, footprint).cpu()
    is_list = isinstance(footprint, list | tuple)  # an exporter cannot read the tensor made of one
    if mask.dim() != 3 or not (any(map(any, chain(*footprint))) if is_list else mask.any()):
        refuse(
            ValueError,
            f"{name} must be 1 or 3 ints, or a 3D array that is not all zeros, "
            f"got one of shape {list(mask.shape)}",
        )
    return mask


def strides(stride: Size | None, kernel: list[int]) -> list[int]:
    if stride is None or (isinstance(stride, (tuple, list)) and not stride):
        return kernel
    return integers("stride", stride)


def spatial_size(input: Tensor) -> list[int]:
    shape = list(input.shape)
    if not 3 <= len(shape) <= 5:
        refuse(
            RuntimeError,
            f"input must be (N, C, D, H, W), (C, D, H, W) or (D, H, W), got shape {shape}",
        )
    return shape[-3:]
