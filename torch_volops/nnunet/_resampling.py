"""nnU-Net's default resampling of images, labels and logits."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._api.pooling import max_pool3d, min_pool3d
from .._api.resizing import resize3d, resize_labels3d
from .._core.arguments import tensor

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
    if (
        data.ndim != 4
        or len(size) != 3
        or data.size == 0
        or list(data.shape[1:]) == size
        or (do_separate_z and axis is None)
    ):
        return NotImplemented
    x = tensor("data", data)
    if is_seg:
        if (
            order > 1
            or (do_separate_z and order_z > 0)
            or (x.is_floating_point() and not torch.equal(x.round(), x))
        ):
            return NotImplemented
        result = resize_labels3d(x, kept(size, x, axis)) if order else x
        result = with_nearest(result, size, range(3))
    else:
        # Integer images are truncated by nnU-Net, where rounding in float32 would show.
        if (
            order not in _MODES
            or (do_separate_z and order_z not in _MODES)
            or not x.is_floating_point()
        ):
            return NotImplemented
        result = resample_image(
            x.float() if x.itemsize == 2 and order == 3 else x, size, order, axis, order_z
        )
    return result.numpy().astype(dtype_out or data.dtype, copy=False)
