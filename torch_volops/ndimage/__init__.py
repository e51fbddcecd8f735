"""`scipy.ndimage` on our kernels: `from torch_volops import ndimage`, or `ndimage.enable()`.

It has every public name of SciPy's. Calls that our kernels do not support run SciPy's own code.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

try:
    import scipy.ndimage as _scipys
except ImportError as error:
    raise ImportError("torch_volops.ndimage needs SciPy, from the `ndimage` extra") from error

from .._patching.adapter import swap_in_modules
from .._patching.releases import announce_unknown
from . import (  # noqa: F401
    _binary,
    _correlation,
    _edges,
    _grey,
    _interpolation,
    _linear,
    _measurements,
    _ranks,
    _regions,
    _splines,
)
from ._serving import SERVED, Replacement, standalone

__all__ = [*_scipys.__all__, "enable", "disable"]

_ORIGINALS = {name: getattr(_scipys, name) for name in _scipys.__all__}
_REPLACEMENTS = [Replacement(_ORIGINALS[name]) for name in SERVED]


def __getattr__(name: str) -> Callable[..., Any]:
    """Makes each function on first use, since a launched script needs none of them."""
    if name not in _ORIGINALS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, standalone(_ORIGINALS[name]))


def _older_namespace(theirs: ModuleType, name: str) -> ModuleType:
    def look_up(key: str) -> Any:
        value = getattr(theirs, key)  # which warns
        return __getattr__(key) if key in _ORIGINALS else value

    module = sys.modules[f"{__name__}.{name}"] = ModuleType(f"{__name__}.{name}")
    vars(module).update(__getattr__=look_up, __dir__=theirs.__dir__, __all__=theirs.__all__)
    return module


globals().update(
    (name, _older_namespace(getattr(_scipys, name), name))
    for name in ("filters", "fourier", "interpolation", "measurements", "morphology")
    if hasattr(_scipys, name)
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def enable() -> None:
    """Swaps our functions into `scipy.ndimage`, and into every module that imported them by name.

    They take and give what SciPy's do, so a tensor gives an array. Small arrays stay with SciPy,
    as does everything under a release of SciPy that has not been tested.
    """
    # A program may hold an original, which pickles only while SciPy's own modules hold it too.
    _swap_in(spared=("scipy.ndimage._",))


def _enable_from_the_start() -> None:
    """Nothing holds an original yet, so a pickled one, as from a Dask client, can load as ours."""
    _swap_in(spared=())


def _swap_in(spared: tuple[str, ...]) -> None:
    if not announce_unknown(["scipy"]):
        Replacement.is_on = True
        swap_in_modules(((ours.original, ours) for ours in _REPLACEMENTS), spared)


def disable() -> None:
    """Puts SciPy's functions back."""
    Replacement.is_on = False
    swap_in_modules((ours, ours.original) for ours in _REPLACEMENTS)
