"""The Hessian's eigenvalues, and local maxima."""

from math import inf, isfinite, prod
from numbers import Integral
from typing import Any

import numpy as np

from .._native import ops
from .._patching.gains import require_rows
from .._patching.tally import LEAST_VOXELS, require
from ._operands import volume_of

# Clearing so many voxels takes as long as scikit-image takes for a few points.
_MOST_COVERED = 1 << 20


def eigenvalues(original: Any, S_elems: Any) -> Any:
    require(len(S_elems) == 6, "only the matrices of a volume are slow")
    entries = [*map(volume_of, S_elems)]
    first = S_elems[0]
    require(
        first.ndim == 3
        and first.dtype.char in "fd"
        and all((one.shape, one.dtype) == (first.shape, first.dtype) for one in S_elems),
        "the entries must be volumes of one shape, all float32 or all float64",
    )
    values = ops.eigenvalues(entries)
    require(isfinite(values.sum()), "the image holds a NaN or an infinity. Replace those first")
    return values


def peak_mask(original: Any, image: Any, footprint: Any, threshold: Any, mask: Any = None) -> Any:
    """It is called on the box of each label, so it serves small images too."""
    x = volume_of(image, least=2)
    is_box = footprint.ndim == image.ndim and footprint.size > 1 and footprint.all()
    require(is_box and all(n % 2 for n in footprint.shape), "footprint must be a box of odd sizes")
    is_scipys = x.dtype.char in "fd" or (x.dtype.kind != "f" and x.itemsize < 8)
    require(is_scipys, "SciPy refuses float16, and rounds 64-bit integers. Use float32 or int32")
    if x.size >= LEAST_VOXELS:
        require_rows(x.shape)
    window = (1,) * (3 - image.ndim) + footprint.shape
    highest = ops.pool(x, False, window, [(n // 2, n // 2) for n in window]).reshape(image.shape)
    require(not np.isnan(highest.max()), "the image holds a NaN. Replace those first")
    is_peak = image == highest
    if (is_peak if mask is None else is_peak[mask]).all():
        require(mask is None, "the label is flat")
        return ~is_peak
    is_peak &= image > threshold
    return is_peak


def spaced(
    original: Any,
    coords: Any,
    spacing: Any = 1,
    p_norm: Any = inf,
    min_split_size: Any = 50,
    max_out: Any = None,
    **others: Any,
) -> Any:
    """Keeps each point that no earlier one has covered, and covers the cube around it."""
    is_table = isinstance(coords, np.ndarray) and coords.ndim == 2 and coords.dtype.kind == "i"
    require(is_table and coords.size and not others, "the points must be rows of integers")
    require(
        p_norm == inf and isinstance(spacing, Integral) and int(spacing) > 0,
        "only whole distances are supported, with p_norm=inf",
    )
    require(max_out is None or max_out > 0, "no peak is asked for")
    places, reach, kept = coords.astype(int) - coords.min(0), int(spacing) - 1, []
    size = (places.max(0) + 1).tolist()
    require(prod(size) <= _MOST_COVERED + 1000 * len(coords), "the peaks are few and far apart")
    is_covered = np.zeros(size, bool)
    for number, place in enumerate(map(tuple, places.tolist())):
        if not is_covered[place]:
            is_covered[tuple(slice(max(at - reach, 0), at + reach + 1) for at in place)] = True
            kept.append(number)
            if len(kept) == max_out:
                break
    return coords[kept]
