"""Decides who runs a call: our translation of it, or SciPy."""

import pkgutil
from collections.abc import Callable
from functools import cache, partial
from inspect import signature
from typing import Any

import numpy as np

from .._native.backend import is_tensor, is_watched
from .._native.dtypes import BOOL
from .._patching.adapter import standing_in_for
from .._patching.gains import require_gain
from .._patching.tally import LEAST_VOXELS, Unserved, require, serve_or_leave
from ._arguments import Image, is_array
from ._complex import LINEAR, serve_complex
from ._gains import leave_losses
from ._series import serve_series

Function = Callable[..., Any]

SERVED: dict[str, Function] = {}

_TAKE_MASKS = "binary_", "label", "distance_"  # and so only ask whether a byte is 0


def served(function: Function, name: str = "") -> Function:
    """Registers a function with the name and signature of SciPy's, whose input is an Image.

    It raises Unserved, before it writes anything, for whatever SciPy must compute or refuse.
    """
    SERVED[name or function.__name__] = function
    return function


@cache
def _fits(name: str, positional: int, *keywords: str) -> bool:
    try:
        signature(SERVED[name]).bind(*range(positional), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


_signature = cache(signature)


@cache
def _names(name: str) -> tuple[str, ...]:
    return tuple(signature(SERVED[name]).parameters)


def _by_name(name: str, args: Any, kwargs: Any) -> dict[str, Any]:
    """With the defaults."""
    bound = _signature(SERVED[name]).bind(*args, **kwargs)
    bound.apply_defaults()
    given = dict(bound.arguments)
    further = given.pop("kwargs", {})
    return given | further


def _call(name: str, least: int, /, input: Any, *args: Any, **kwargs: Any) -> Any:
    weights: Any = args[0] if args else kwargs.get("weights")
    has_weights = name.startswith(("correlate", "convolve")) and not is_tensor(weights)
    if (
        name in LINEAR
        and not is_tensor(input)
        and (np.iscomplexobj(input) or (has_weights and np.iscomplexobj(weights)))
    ):
        given = _by_name(name, (input, *args), kwargs)
        return serve_complex(
            name, lambda x, **new: _call(name, least, **given | new | {"input": x}), given
        )
    image = Image(input, least)
    if image.dtype == BOOL and not image.is_tensor and not name.startswith(_TAKE_MASKS):
        require(
            image.x.view(np.uint8).max() <= 1,
            "SciPy reads the bytes of this bool array as numbers, and some are over 1",
        )
    if image.ndim > 3:
        return serve_series(name, SERVED[name], _by_name(name, (image, *args), kwargs))
    return SERVED[name](image, *args, **kwargs)


def _ours(name: str, least: int | None, args: Any, kwargs: Any) -> Any:
    """With a `least` size it stands in for SciPy, where even a tensor is only an array."""
    given = args[0] if args else kwargs.get("input")
    try:
        require(name in SERVED, "we have no kernel for this function")
        if least is not None:
            require(is_array(given), "the input must be a NumPy array")
            given = np.asarray(given)
            require(
                given.size >= least,
                "the input has under 32,768 voxels, so there is nothing to gain",
            )
            if least and given.ndim > 3 and not (name in LINEAR and name.endswith("1d")):
                require_gain(given.size >= 1 << 17)
            elif least:
                leave_losses(name, given, dict(zip(_names(name), args, strict=False), **kwargs))
        require(_fits(name, len(args), *kwargs), "the arguments are not SciPy's")
        others = {keyword: value for keyword, value in kwargs.items() if keyword != "input"}
        return _call(name, least or 0, given, *args[1:], **others)
    except Unserved as reason:
        if least is None and is_tensor(given):
            raise NotImplementedError(
                f"torch_volops.ndimage.{name} cannot take this call on tensors, since {reason}. "
                "With NumPy arrays it runs SciPy's function."
            ) from None
        raise


def _run(original: Function, least: int | None, args: Any, kwargs: Any) -> Any:
    name = original.__name__
    return serve_or_leave(
        f"ndimage.{name}",
        partial(_ours, name, least, args, kwargs),
        partial(original, *args, **kwargs),
    )


def standalone(original: Function) -> Function:
    """What torch_volops.ndimage has under SciPy's name."""

    @standing_in_for(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        return _run(original, None, args, kwargs)

    function.__module__ = "torch_volops.ndimage"
    return function


def _is_lazy(value: Any) -> bool:
    """As nibabel's `dataobj` and Zarr's arrays are. SciPy may keep the others in their own kind."""
    has_its_own_kind = is_tensor(value) or hasattr(value, "__array_namespace__")
    return hasattr(value, "__array__") and not has_its_own_kind


class Replacement:
    """What enable() puts in SciPy's place. It equals the original, for tables keyed by that."""

    is_on = False

    def __init__(self, original: Function) -> None:
        standing_in_for(original)(self)
        self.original = original

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.is_on or is_watched():
            return self.original(*args, **kwargs)
        if (
            args and type(args[0]) is not np.ndarray and _is_lazy(args[0])
        ):  # SciPy would read it too, and once is enough
            args = np.asarray(args[0]), *args[1:]
        return _run(self.original, LEAST_VOXELS, args, kwargs)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.original

    def __hash__(self) -> int:
        return hash(self.original)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets whatever it has under that name."""
        return pkgutil.resolve_name, (f"scipy.ndimage:{self.original.__name__}",)
