"""nnU-Net's default resampling of images, labels and logits."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._api.pooling import max_pool3d, min_pool3d
from .._api.resizing import resize3d, resize_labels3d
from .._core.arguments import tensor
from .._routing.tally import require

_MODES = {0: "nearest-exact", 1: "linear", 3: "spline"}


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


def resample_image(
    x: Tensor, size: Sequence[int], order: int, axis: int | None, order_z: int
) -> Tensor:
    if order == 0:
        result = with_nearest(x, size, [a for a in range(3) if a != axis])
    else:
        result = resize3d(x, kept(size, x, axis), mode=_MODES[order])
    if order == 3 and result.shape != x.shape:
        # A spline overshoots, so each channel, or each slice, is clipped to its own range.
        whole = [1 if a == axis else length for a, length in enumerate(x.shape[1:])]
        result.clamp_(min_pool3d(x, whole), max_pool3d(x, whole))
    if axis is None:
        return result
    return (
        resize3d(result, size, mode=_MODES[order_z])
        if order_z
        else with_nearest(result, size, [axis])
    )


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
    require(axis is not None or not do_separate_z, "the separate axis is not named")
    x, orders = tensor("data", data), (order, order_z if do_separate_z else 0)
    if is_seg:
        require(orders[0] <= 1 and orders[1] <= 0, "the order is not one of ours")
        require(not x.is_floating_point() or torch.equal(x.round(), x), "a label is no integer")
        result = resize_labels3d(x, kept(size, x, axis)) if order else x
        result = with_nearest(result, size, range(3))
    else:
        require(set(orders) <= set(_MODES), "the order is not one of ours")
        # nnU-Net truncates integers, where rounding in float32 would show.
        require(x.is_floating_point(), "the image is of integers")
        result = resample_image(
            x.float() if x.itemsize == 2 and order == 3 else x, size, order, axis, order_z
        )
    return result.numpy().astype(dtype_out or data.dtype, copy=False)
