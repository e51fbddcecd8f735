"""nnU-Net's default resampling of images, labels and logits, with the bits of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._patching.scipy_arithmetic import STARTS_SPLINES_EXACTLY
from .._patching.tally import require
from .._torch.core.arguments import tensor
from .._torch.functions.pooling import max_pool3d, min_pool3d

_ORDERS = {0, 1, 3}


def _nearest_voxels(length: int, out: int) -> Tensor:
    """SciPy's choice, in float64. It differs from float32's where an output lies on an edge."""
    centres = (torch.arange(out, dtype=torch.float64) + 0.5) * (length / out) - 0.5
    return (centres + 0.5).floor().long().clamp(0, length - 1)


def with_nearest(x: Tensor, size: Sequence[int], axes: Sequence[int]) -> Tensor:
    for axis in axes:
        if x.shape[axis + 1] != size[axis]:
            voxels = _nearest_voxels(x.shape[axis + 1], size[axis])
            x = x.index_select(axis + 1, voxels)
    return x


def kept(size: Sequence[int], x: Tensor, axis: int | None) -> list[int]:
    """The size after resampling within slices, if `axis` is resampled apart from the others."""
    return [x.shape[1 + a] if a == axis else int(length) for a, length in enumerate(size)]


def _scales(x: Tensor, size: Sequence[int]) -> list[float]:
    return [length / out for length, out in zip(x.shape, size, strict=True)]


def zoom(x: Tensor, size: Sequence[int], dims: int, order: int, dtype: torch.dtype) -> Tensor:
    """SciPy's, with `grid_mode`, along the last `dims` axes."""
    rule = dims, order, "replicate", 0.0, STARTS_SPLINES_EXACTLY, dtype
    return torch.ops.volops._spline_zoom3d(x, size, _scales(x, size), [0.0] * 3, True, *rule)


def _resize(x: Tensor, size: Sequence[int], dims: int, order: int, dtype: torch.dtype) -> Tensor:
    """scikit-image's, which clips each volume, or each slice, to its own range."""
    result = zoom(x, size, dims, order, dtype)
    if order == 3 or dtype == torch.float64:  # rounding undoes a linear sum's excess
        whole = [1] * (3 - dims) + list(x.shape[-dims:])
        lowest, highest = min_pool3d(x, whole), max_pool3d(x, whole)
        require(lowest.isfinite().all() & highest.isfinite().all(), "a value is not finite")
        result.clamp_(lowest.to(dtype), highest.to(dtype))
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
    require(data.ndim == 4 and len(size) == 3 and data.size > 0, "it is not three-dimensional")
    require(list(data.shape[1:]) != size, "the size stays")
    require(axis in range(3) or not do_separate_z, "the separate axis is not named")
    x, order_z = tensor("data", data), order_z if do_separate_z else 0
    first, dims = (0, 3) if axis is None else (int(axis), 2)
    within = kept(size, x, axis)
    order_z *= within != size
    order *= within != list(x.shape[1:])  # SciPy then copies
    if is_seg:
        require(order in (0, 1) and order_z == 0, "the order is not one of ours")
        require(not x.is_floating_point() or torch.equal(x.round(), x), "a label is no integer")
    require({order, order_z} <= _ORDERS, "the order is not one of ours")
    # nnU-Net computes in float64, and casts once.
    is_last_cast = x.is_floating_point() and dtype_out is None and not order_z
    dtype = x.dtype if is_last_cast else torch.float64
    slices = [within[first], *within[:first], *within[first + 1 :]]

    def resampled(volume: Tensor) -> Tensor:
        if order:
            volume = volume.movedim(first, 0)
            if is_seg:
                volume = torch.ops.volops._zoom_labels3d(
                    volume, slices, _scales(volume, slices), dims
                )
            else:
                volume = _resize(volume, slices, dims, order, dtype)
            volume = volume.movedim(0, first)
        volume = with_nearest(volume[None], within if order_z else size, range(3))[0]
        return zoom(volume, size, 3, order_z, torch.float64) if order_z else volume

    if len(x) == 1:
        return resampled(x[0])[None].numpy().astype(dtype_out or data.dtype, "C", copy=False)
    result = np.empty((len(x), *size), dtype_out or data.dtype)
    for channel, volume in zip(result, x, strict=True):
        channel[...] = resampled(volume).numpy()
    return result
