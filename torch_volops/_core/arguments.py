"""Turns the argument forms that torch's functions accept into plain values for our ops.

An integer leaves here as an int, or as a symbol that follows the input's size: a SymInt under
torch.compile and torch.export, and a 0-d tensor under torch.jit.trace.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import SymFloat, SymInt, Tensor
from torch.fx import Proxy

from .errors import refuse

Size = int | Sequence[int]
OptionalSize = int | Sequence[int | None] | None
Ratio = float | Sequence[float]
Function = TypeVar("Function", bound=Callable[..., Any])


def fx_leaf(function: Function) -> Function:
    """Has torch.fx record the call instead of tracing code that looks at shapes."""

    first = function.__code__.co_varnames[0]

    @wraps(function)
    def traceable(*args: Any, **kwargs: Any) -> Any:
        input = args[0] if args else kwargs.get(first)
        if type(input) is not Tensor:
            if isinstance(input, Proxy):
                return input.tracer.create_proxy("call_function", traceable, args, kwargs)
            tensor(first, input)
        return function(*args, **kwargs)

    if not function.__name__.startswith("_"):
        traceable.__module__ = "torch_volops"  # so that pickles and fx graphs name the public place
    return cast(Function, traceable)


def tensor(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        refuse(TypeError, f"{name} must be a tensor, got {value!r:.80}")
    return value


def is_sequence(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def expand(name: str, value: Any, count: int = 3) -> list[Any]:
    """`count` values, from that many or from one."""
    kind = type(value)
    if kind is int or (kind is not tuple and kind is not list and not is_sequence(value)):
        return [value] * count
    values = list(value)
    if len(values) == count:
        return values
    if len(values) != 1:
        refuse(RuntimeError, f"{name} must have 1 or {count} values, got {values}")
    return values * count


def integer(name: str, value: Any, allowed: str = "an int") -> int:
    if type(value) is int or isinstance(value, SymInt):
        return cast(int, value)
    if isinstance(value, Tensor) and torch.jit.is_tracing() and not value.is_floating_point():
        return cast(int, value)
    try:
        return operator.index(value)
    except TypeError:
        pass
    refuse(TypeError, f"{name} must be {allowed}, got {value!r}")


def integers(name: str, value: Any, count: int = 3) -> list[int]:
    if type(value) is int:
        return [value] * count
    values = expand(name, value, count)
    for place, item in enumerate(values):
        if type(item) is not int:
            values[place] = integer(name, item, f"an int or {count} ints")
    return values


def reals(name: str, value: Any, count: int = 3) -> list[float]:
    return [real(name, item) for item in expand(name, value, count)]


def real(name: str, value: Any) -> float:
    if not isinstance(value, (int, float, SymFloat)) and not hasattr(value, "__float__"):
        refuse(TypeError, f"{name} must be a number, got {value!r}")
    return float(value)


def name_of(name: str, value: Any) -> str:
    if not isinstance(value, str):
        refuse(TypeError, f"{name} must be a string, got {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    if type(value) is not bool and (isinstance(value, str) or is_sequence(value)):
        refuse(TypeError, f"{name} must be True or False, got {value!r}")
    return bool(value)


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
