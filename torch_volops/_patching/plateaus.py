"""Tells the inputs on which a user would notice the last bit of a weighted sum.

Whole numbers get cast back, and flat regions get compared with their value. Where the original's
rounding depends on its build and its processor, we cannot match it, so such calls stay with it.
"""

from .._native import ops
from .._native.backend import Volume, backend_of
from .tally import require

_RUN = 4
_STEPS = 3, 5, _RUN  # a fifteenth of the rows


def has_plateaus(x: Volume) -> bool:
    """Whether a sample of its rows has only whole numbers, or a run of one value other than 0."""
    run = 1, 1, min(_RUN, x.shape[-1])
    backend = backend_of(x)
    highest, lowest = (ops.pool(backend.to_cpu(x), low, run, (), _STEPS) for low in (False, True))
    return backend.equal(highest, highest.round()) or bool(highest[highest == lowest].any())


def leave_plateaus(x: Volume) -> None:
    require(not has_plateaus(x), "it has flat regions or whole numbers, where rounding would show")
