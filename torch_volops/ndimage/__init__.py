"""`scipy.ndimage` on our kernels: `from torch_volops import ndimage`, or `ndimage.enable()`.

It has every public name of SciPy's. What our kernels do not serve runs SciPy's own function.
"""

from collections.abc import Callable
from typing import Any

try:
    import scipy.ndimage as _scipys
except ImportError as error:
    raise ImportError("torch_volops.ndimage needs SciPy, from the `ndimage` extra") from error

from .._patching.adapter import swap_in_modules
from .._patching.releases import announce_unknown
from . import _binary, _filters, _grey, _interpolation, _measurements  # noqa: F401
from ._serving import SERVED, Replacement, standalone

__all__ = [*_scipys.__all__, "enable", "disable"]

_ORIGINALS = {name: getattr(_scipys, name) for name in _scipys.__all__}
_REPLACEMENTS = [Replacement(_ORIGINALS[name]) for name in SERVED]


def __getattr__(name: str) -> Callable[..., Any]:
    """Makes each function on first use, since a launched script needs none of them."""
    if name not in _ORIGINALS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, standalone(_ORIGINALS[name]))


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
