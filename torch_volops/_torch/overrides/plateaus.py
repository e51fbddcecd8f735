"""Tells the inputs on which a user would notice the last bit of a weighted sum.

Whole numbers get cast back, and flat regions get compared with their value. Where the original's
rounding depends on its build and its processor, we cannot match it, so such calls stay with it.
"""

import torch
from torch import Tensor

from ..._patching.tally import require
from ..functions.pooling import max_pool3d, min_pool3d

_RUN = 4
_STEPS = 3, 5, _RUN  # a fifteenth of the rows


def has_plateaus(x: Tensor) -> bool:
    """Whether a sample of its rows has only whole numbers, or a run of one value other than 0."""
    run = 1, 1, min(_RUN, x.shape[-1])
    highest, lowest = (pool(x.detach(), run, _STEPS) for pool in (max_pool3d, min_pool3d))
    return torch.equal(highest, highest.round()) or bool(highest[highest == lowest].any())


def leave_plateaus(x: Tensor) -> None:
    require(not has_plateaus(x), "it has flat regions or whole numbers, where rounding would show")
