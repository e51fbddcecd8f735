"""Tells the calls on the CPU on which torch is as quick. `--suites losses` looks for others."""

from math import prod
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..._patching import gains
from ..core.torch_internals import needs_derivative

if TYPE_CHECKING:
    from .routes import Route

_LEAST_WORK = 1 << 17  # elements
_VECTOR = 8  # floats
# Torch is quick at these, so they need this many times the usual work.
_QUICK = {"max_unpool3d": 16, "adaptive_max_pool3d": 4, "fractional_max_pool2d": 4}


def _has_vectors(input: Tensor) -> bool:
    """Whether our lanes would be full: along the channels, or else along W."""
    *leading, height, width = input.shape
    strides, volumes = input.stride(), prod(leading[:2] if input.dim() == 5 else leading[:1])
    if volumes > 1 and strides[-1] > strides[-2] and height > 1:
        return False  # in Fortran order, the volumes lie within each other
    if strides[1] == 1 and leading[1:] and leading[1] >= _VECTOR:
        return True
    return min(height, width) > 4 and (width > 2 * _VECTOR or volumes >= _VECTOR)


def obstacle(route: "Route", input: Tensor, *args: Any) -> str:
    """Why the call stays with torch, or "". It comes before all other checks, to cost little."""
    work, least = input.numel(), _LEAST_WORK * _QUICK.get(route.name, 1)
    if not gains.IS_ON or input.is_nested or input.dim() not in route.dims:
        return ""
    size = prod(route.size((input, *args)))
    if route.size_place is not None:
        outputs = size * prod(input.shape[:-3])
        work = outputs if route.reads_points else work + outputs
    is_refused = route.refused == "always" and torch.are_deterministic_algorithms_enabled()
    if type(work) is not int or is_refused or route.where == "decomposition":
        return ""
    if work < least:
        # Torch would pass such a call on to another op, and so to us again.
        is_quicker_here = route.where == "composite" and work < 256 and not needs_derivative(input)
        return "" if is_quicker_here else gains.LITTLE_WORK
    if route.name == "adaptive_max_pool3d" and size == 1:
        return "torch is as quick at the maximum of a whole volume"
    return "" if _has_vectors(input) else "the volumes are thin, or lie in Fortran order"
