"""A tensor that has its sizes and strides, but keeps its values as Features until they are read."""

import threading
import weakref
from collections.abc import Callable, Iterable
from math import prod
from typing import Any

import torch
from torch import Tensor

from ..._patching import tally
from . import internals
from .features import Features, Size

# Each gets the arguments of one of torch's functions, and may raise Unserved. rules.py has them.
RULES: dict[Callable[..., Any], Callable[..., Any]] = {}
UNUSUAL = "it has an option, a dtype or strides that we do not cover"

_PROPERTIES = ["shape", "ndim", "dtype", "device", "layout", "itemsize", "requires_grad"]
_PROPERTIES += ["is_cpu", "is_cuda", "is_meta", "is_nested", "is_quantized", "is_sparse"]
_METHODS = ["dim", "ndimension", "size", "numel", "__len__", "stride", "is_contiguous"]
_METHODS += ["is_floating_point", "is_complex", "element_size"]
_NEED_NO_VALUES = {getattr(Tensor, name).__get__ for name in _PROPERTIES}
_NEED_NO_VALUES |= {getattr(Tensor, name) for name in _METHODS}


class _Thread(threading.local):
    def __init__(self) -> None:
        self.alive = weakref.WeakValueDictionary[int, "Deferred"]()


thread = _Thread()


def strides_of(shape: Size, channels_last: bool) -> Size:
    _, channels, *size = shape
    spatial = [prod(size[axis + 1 :]) * (channels if channels_last else 1) for axis in range(3)]
    return prod(shape[1:]), 1 if channels_last else prod(size), *spatial


class Deferred(Tensor):
    features: Features  # an in-place op replaces them
    channels_last: bool  # as torch's own result would be

    @staticmethod
    def __new__(cls, features: Features, channels_last: bool) -> "Deferred":  # noqa: ANN001
        strides = strides_of(features.shape, channels_last)
        self = internals.make_wrapper(
            cls, features.shape, strides, dtype=torch.float32, device="cpu"
        )
        self.features, self.channels_last = features, channels_last
        thread.alive[id(self)] = self
        return self

    def settle(self) -> None:
        """Makes this very object an ordinary tensor, so that all who hold it agree."""
        start = tally.clock()
        ordinary = self.features.tensor(self.channels_last)
        tally.record("network.output", "", start)
        thread.alive.pop(id(self), None)
        torch.utils.swap_tensors(self, ordinary)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function in _NEED_NO_VALUES:
            with internals.SubclassesOff():
                return function(*args, **(kwargs or {}))
        return apply(function, args, kwargs or {})

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, op: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        """Only constructors such as `torch.tensor` come this far, and they only read."""
        copies = [a.features.tensor(a.channels_last) if type(a) is cls else a for a in args]
        return op(*copies, **(kwargs or {}))


def _settle_within(values: Iterable[Any]) -> None:
    for value in values:
        if type(value) is Deferred:
            value.settle()
        elif isinstance(value, list | tuple):
            _settle_within(value)


def settle_all() -> None:
    _settle_within(list(thread.alive.values()))


def attempt(rule: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """What a rule fails on is left to torch, which may take it or has its own error."""
    try:
        with internals.SubclassesOff():
            return rule(*args, **kwargs)
    except (TypeError, ValueError, IndexError, RuntimeError):
        raise tally.Unserved(UNUSUAL) from None


def apply(function: Any, args: Any, kwargs: dict[str, Any], **options: bool) -> Any:
    """Calls the function's rule, or else the function itself on ordinary tensors."""

    name = getattr(function, "__name__", "")

    def ours() -> Any:
        tally.require(function in RULES, f"we have no kernel for {name}, so its input is copied")
        return attempt(RULES[function], *args, **kwargs, **options)

    def original() -> Any:
        _settle_within([args, list(kwargs.values())])
        return function(*args, **kwargs)

    return tally.serve_or_leave(f"network.{name}", ours, original)
