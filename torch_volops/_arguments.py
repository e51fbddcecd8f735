"""Turns the argument forms that torch's functions accept into lists for our ops."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

from torch import Tensor
from torch.fx import Proxy

Size = int | Sequence[int]
OptionalSize = int | Sequence[int | None] | None
Ratio = float | Sequence[float]
Function = TypeVar("Function", bound=Callable[..., Any])


def fx_leaf(function: Function) -> Function:
    """Has torch.fx record the call instead of tracing code that looks at shapes."""

    @wraps(function)
    def traceable(input: Tensor, *args: Any, **kwargs: Any) -> Any:
        if type(input) is not Tensor and isinstance(input, Proxy):
            return input.tracer.create_proxy("call_function", traceable, (input, *args), kwargs)
        return function(input, *args, **kwargs)

    return cast(Function, traceable)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def expand(name: str, value: Any, axes: int = 3) -> list[Any]:
    """One value per axis."""
    kind = type(value)
    if kind is int or (kind is not tuple and kind is not list and not _is_sequence(value)):
        return [value] * axes
    values = list(value)
    if len(values) == axes:
        return values
    if len(values) != 1:
        raise RuntimeError(f"torch_volops: {name} must have 1 or {axes} values, got {values}")
    return values * axes


def strides(stride: Size | None, kernel: list[int]) -> list[int]:
    if stride is None or (isinstance(stride, (tuple, list)) and not stride):
        return kernel
    return expand("stride", stride)


def spatial_size(input: Tensor, axes: int = 3) -> list[int]:
    shape = list(input.shape)
    if len(shape) - axes not in (1, 2):
        raise RuntimeError(
            f"torch_volops: input must have {axes + 1} or {axes + 2} dimensions, got shape {shape}"
        )
    return shape[-axes:]
