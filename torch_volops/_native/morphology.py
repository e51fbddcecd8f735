"""The erosion and dilation of masks that the adapters share."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._torch.functions.morphology import dilate3d, erode3d

_MOST_TAPS, _LONGEST_REACH = 512, 7  # as in csrc/geometry/morphology.h


def fits_a_stencil(structure: NDArray[np.bool_]) -> bool:
    return bool(structure.sum() <= _MOST_TAPS and max(structure.shape) // 2 <= _LONGEST_REACH)


def morph(mask: Tensor, structure: NDArray[np.bool_], erodes: bool, beyond: bool) -> Tensor:
    """By a structure of odd sizes, which a dilation mirrors. `beyond` lies outside the volume."""
    taps = (np.argwhere(structure) - np.array(structure.shape) // 2) * (1 if erodes else -1)
    if fits_a_stencil(structure):
        return torch.ops.volops._stencil3d(mask, taps.ravel().tolist(), erodes, beyond)
    result = (erode3d if erodes else dilate3d)(mask, torch.from_numpy(structure))
    if beyond != erodes:  # it wins wherever the structure reaches it
        for axis, (low, high) in enumerate(zip(taps.min(0), taps.max(0), strict=True)):
            planes = result.movedim(axis, 0)
            planes[: max(-low, 0)] = planes[max(len(planes) - high, 0) :] = beyond
    return result
