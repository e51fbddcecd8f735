"""scikit-image's images as volumes."""

from typing import Any

import numpy as np

from .._native import arrays
from .._patching.operands import plain_array
from .._patching.tally import LEAST_VOXELS, require


def volume_of(image: Any, least: int = LEAST_VOXELS) -> Any:
    """A 2D image is one plane."""
    require(isinstance(image, np.ndarray), "each operand must be a NumPy array")
    require(image.ndim in (2, 3), "only images of two and three dimensions are supported")
    x = plain_array(image[(None,) * (3 - image.ndim)], 3, least)
    return arrays.readable(x)


def labels_of(image: Any) -> Any:
    x = volume_of(image)
    require(x.dtype.kind in "biu", "the labels are not integers")
    return x
