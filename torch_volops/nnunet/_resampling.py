"""nnU-Net's default resampling of images, labels and logits, with the bits of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._native import arrays, ops
from .._native.arrays import Array
from .._native.dtypes import FLOAT64, Dtype, as_dtype, dtype_of
from .._patching.scipy_arithmetic import PREFILTER
from .._patching.tally import require

_ORDERS = {0, 1, 3}


def kept(size: Sequence[int], x: Array, axis: int | None) -> list[int]:
    """The size after resampling within slices, if `axis` is resampled apart from the others."""
    return [x.shape[1 + a] if a == axis else int(length) for a, length in enumerate(size)]


def _scales(x: Array, size: Sequence[int]) -> list[float]:
    return [length / out for length, out in zip(x.shape, size, strict=True)]


def with_nearest(x: Array, size: Sequence[int]) -> Array:
    """SciPy's choice, in float64. It differs from float32's where an output lies on an edge."""
    if list(x.shape) == list(size):
        return x
    return ops.resample_axes(x, size, _scales(x, size), [0.0] * 3, 0, True, "replicate")


def zoom(x: Array, size: Sequence[int], dims: int, order: int, dtype: Dtype) -> Array:
    """SciPy's, with `grid_mode`, along the last `dims` axes."""
    spline = ops.Spline(dims, order, "replicate", 0.0, PREFILTER, dtype)
    return ops.spline_zoom(x, size, _scales(x, size), [0.0] * 3, True, spline)


def _resize(x: Array, size: Sequence[int], dims: int, order: int, dtype: Dtype) -> Array:
    """scikit-image's, which clips each volume, or each slice, to its own range."""
    result = zoom(x, size, dims, order, dtype)
    if order == 3 or dtype == FLOAT64:  # rounding undoes a linear sum's excess
        whole = [1] * (3 - dims) + list(x.shape[-dims:])
        lowest, highest = (ops.pool(x, minimum, whole, (), whole) for minimum in (True, False))
        require(
            np.isfinite([lowest, highest]).all(),
            "the input holds a NaN or an infinity. Replace those first",
        )
        np.maximum(result, arrays.cast(lowest, dtype), out=result)
        np.minimum(result, arrays.cast(highest, dtype), out=result)
    return result


def resample(
    original: Any,
    data: Any,
    new_shape: Sequence[int],
    is_seg: bool = False,
    axis: int | None = None,
    order: int = 3,
    do_separate_z: bool = False,
    order_z: int = 0,
    dtype_out: Any = None,
) -> Any:
    size, axis = [int(length) for length in new_shape], axis if do_separate_z else None
    require(
        data.ndim == 4 and len(size) == 3 and data.size > 0,
        "only three-dimensional volumes are supported",
    )
    require(list(data.shape[1:]) != size, "the size does not change, so there is nothing to do")
    require(axis in range(3) or not do_separate_z, "do_separate_z needs an axis")
    require(
        as_dtype(data.dtype), "we have no kernel for this dtype. Use float32, or for labels uint8"
    )
    x, order_z = np.asarray(data), order_z if do_separate_z else 0
    first, dims = (0, 3) if axis is None else (int(axis), 2)
    within = kept(size, x, axis)
    order_z *= within != size
    order *= within != list(x.shape[1:])  # SciPy then copies
    if is_seg:
        require(
            order in (0, 1) and order_z == 0, "we have no kernel for this order of interpolation"
        )
        require(x.dtype.kind != "f" or np.array_equal(x.round(), x), "a label is no integer")
    require({order, order_z} <= _ORDERS, "we have no kernel for this order of interpolation")
    # nnU-Net computes in float64, and casts once.
    is_last_cast = x.dtype.kind == "f" and dtype_out is None and not order_z
    dtype = dtype_of(x) if is_last_cast else FLOAT64
    slices = [within[first], *within[:first], *within[first + 1 :]]

    def resampled(volume: Array) -> Array:
        if order:
            volume = np.moveaxis(volume, first, 0)
            if is_seg:
                volume = ops.zoom_labels(volume, slices, _scales(volume, slices), dims)
            else:
                volume = _resize(volume, slices, dims, order, dtype)
            volume = np.moveaxis(volume, 0, first)
        volume = with_nearest(volume, within if order_z else size)
        return zoom(volume, size, 3, order_z, FLOAT64) if order_z else volume

    if len(x) == 1:
        only = resampled(x[0]).astype(dtype_out or data.dtype, "C", copy=False)
        return arrays.owning(only, [1, *size])
    result = np.empty((len(x), *size), dtype_out or data.dtype)
    for channel, volume in zip(result, x, strict=True):
        channel[...] = resampled(volume)
    return result
