"""Resizing of images, logits and labels."""

from collections.abc import Sequence
from math import inf
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ..._native.errors import refuse
from ..core import shapes
from ..core.affines import with_resized_affine
from ..core.arguments import (
    Ratio,
    Size,
    expand,
    flag,
    fx_leaf,
    integers,
    name_of,
    reals,
    shown,
    spatial_size,
)
from ..core.arrays import dtype_of
from ..core.call import call
from ..core.errors import warn
from ..core.registration import define
from ..core.torch_internals import OpOverload
from ..families import LabelResize, Linear

Mode = str | Sequence[str]

volops = torch.ops.volops

define("upsample_nearest3d", Linear(shapes.given_size))
define("upsample_trilinear3d", Linear(shapes.given_size))
define("resize3d", Linear(shapes.given_size))
define("resize_argmax3d", LabelResize(among_channels=True), shards_by_channel=False)
define("resize_labels3d", LabelResize(among_channels=False))


def _out_of_range(lengths: list[int]) -> bool:
    """The op checks this too, but knows neither `size` nor `scale_factor`."""
    return not is_dynamo_compiling() and any(
        type(length) is int and not 1 <= length <= 2**48 for length in lengths
    )


def size_and_scales(
    input: Tensor, size: Size | None, scale_factor: Ratio | None
) -> tuple[list[int], list[float] | None]:
    if (size is None) == (scale_factor is None):
        refuse(
            ValueError,
            f"give exactly one of size and scale_factor, "
            f"got {shown(size)} and {shown(scale_factor)}",
        )
    if size is not None:
        lengths = integers("size", size)
        if _out_of_range(lengths):
            refuse(RuntimeError, f"size must be from 1 to 2^48, got {shown(size)}")
        return lengths, None
    lengths, scales = spatial_size(input), reals("scale_factor", scale_factor)
    for axis, scale in enumerate(scales):
        if not 0 < scale < inf:
            refuse(
                ValueError, f"scale_factor must be positive and finite, got {shown(scale_factor)}"
            )
        lengths[axis] = shapes.scaled(lengths[axis], scale)
    if _out_of_range(lengths):
        refuse(
            RuntimeError,
            f"scale_factor must leave 1 to 2^48 voxels along each axis, got {scales}, "
            f"which gives {lengths}",
        )
    return lengths, scales


def _resized(
    op: OpOverload,
    input: Tensor,
    size: Size | None,
    scale_factor: Ratio | None,
    *options: Any,
    aligned: bool = False,
    modes: str = "",
) -> Tensor:
    lengths, scales = size_and_scales(input, size, scale_factor)
    result = call(op, input, lengths, scales, *options)
    return with_resized_affine(result, input, scales, aligned, modes)


@fx_leaf
def upsample_nearest3d(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    *,
    exact: bool = False,
) -> Tensor:
    """`interpolate` with mode "nearest", for any dtype. It also shrinks.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        size: the output's size, as one int or as (D, H, W).
        scale_factor: instead of `size`, for floor(n * scale_factor) voxels along each axis.
        exact: sample at voxel centres, as mode "nearest-exact" does.

    Returns:
        The input's leading dimensions, then the new size.

    Example:
        >>> torch_volops.upsample_nearest3d(torch.tensor([[[3, 7]]]), scale_factor=(1, 1, 2))
        tensor([[[3, 3, 7, 7]]])
    """
    op = volops.upsample_nearest3d.default
    return _resized(op, input, size, scale_factor, flag("exact", exact))


@fx_leaf
def upsample_trilinear3d(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    align_corners: bool = False,
) -> Tensor:
    """`interpolate` with mode "trilinear". It also shrinks.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        size: the output's size, as one int or as (D, H, W).
        scale_factor: instead of `size`, for floor(n * scale_factor) voxels along each axis.
        align_corners: match the centres of the corner voxels, not their outer edges.

    Returns:
        The input's leading dimensions, then the new size.

    Example:
        >>> torch_volops.upsample_trilinear3d(torch.tensor([[[0.0, 4.0]]]), (1, 1, 4))
        tensor([[[0., 1., 3., 4.]]])
    """
    op, aligned = volops.upsample_trilinear3d.default, flag("align_corners", align_corners)
    return _resized(op, input, size, scale_factor, aligned, aligned=aligned)


def _modes(mode: Mode) -> str:
    if type(mode) is str:
        return mode
    return ",".join([name_of("mode", one) for one in expand("mode", mode)])


@fx_leaf
def resize3d(
    input: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    *,
    mode: Mode = "linear",
    align_corners: bool = False,
    antialias: bool = False,
) -> Tensor:
    """Resizes each axis by a mode of its own, with `interpolate`'s sizes and coordinates.

    An axis that keeps its length is copied.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
            Integers are rounded half to even, and saturate.
        size: the output's size, as one int or as (D, H, W).
        scale_factor: instead of `size`, for floor(n * scale_factor) voxels along each axis.
        mode: one name, or three for D, H and W: "nearest", "nearest-exact", "linear", "area",
            "cubic" (torch's bicubic) or "spline" (SciPy's `zoom` of order 3, with no clipping).
        align_corners: match the centres of the corner voxels. The nearest modes are then SciPy's
            `zoom` of order 0. Area ignores it.
        antialias: widen the kernel where an axis shrinks. Other modes than "linear" and "cubic"
            ignore it, but one axis must take it.

    Returns:
        The input's leading dimensions, then the new size.

    Example:
        >>> scan = torch.randn(1, 1, 10, 64, 64)
        >>> torch_volops.resize3d(scan, (25, 48, 48), mode=("nearest", "spline", "spline")).shape
        torch.Size([1, 1, 25, 48, 48])
    """
    modes = _modes(mode)
    if flag("align_corners", align_corners) and modes in ("area", "area,area,area"):
        warn('align_corners is ignored by mode "area"')
    options = modes, bool(align_corners), flag("antialias", antialias)
    op = volops.resize3d.default
    return _resized(op, input, size, scale_factor, *options, aligned=options[1], modes=modes)


@fx_leaf
def resize_argmax3d(
    logits: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    *,
    mode: Mode = "linear",
    align_corners: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """The class with the largest resized logit, without ever holding the resized logits.

    A tie goes to the lowest class, and the first NaN beats everything, as in `argmax`.

    Args:
        logits: (N, classes, D, H, W), (classes, D, H, W) or (D, H, W), of any real dtype.
        size, scale_factor, align_corners: as in `resize3d`.
        mode: "linear", "nearest" or "nearest-exact", or three of those for D, H and W.
        dtype: of the result. The default is uint8 up to 256 classes, then int16, then int32.

    Returns:
        The leading dimensions with 1 for the classes, then the new size.

    Example:
        >>> logits = torch.tensor([[[[1.0, 0.0]]], [[[0.0, 4.0]]]])
        >>> torch_volops.resize_argmax3d(logits, (1, 1, 4))
        tensor([[[[0, 1, 1, 1]]]], dtype=torch.uint8)
    """
    if not logits.is_floating_point() and not logits.is_complex():
        logits = logits.to(torch.float64 if logits.dtype.itemsize >= 4 else torch.float32)
    op, aligned = volops.resize_argmax3d.default, flag("align_corners", align_corners)
    options = _modes(mode), aligned, None if dtype is None else dtype_of("dtype", dtype)
    return _resized(op, logits, size, scale_factor, *options, aligned=aligned)


@fx_leaf
def resize_labels3d(
    labels: Tensor,
    size: Size | None = None,
    scale_factor: Ratio | None = None,
    *,
    mode: Mode = "linear",
    align_corners: bool = False,
) -> Tensor:
    """The label whose interpolated indicator is largest, at a cost that ignores their number.

    A tie goes to the nearest voxel's label if that is among the tied, or else to the lowest.

    Args:
        labels: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any dtype and value. Each
            channel is a map of its own.
        size, scale_factor, align_corners: as in `resize3d`.
        mode: "linear", "nearest" or "nearest-exact", or three of those for D, H and W.

    Returns:
        The leading dimensions, then the new size.

    Example:
        >>> torch_volops.resize_labels3d(torch.tensor([[[7, 500]]]), (1, 1, 4))
        tensor([[[  7,   7, 500, 500]]])
    """
    op, aligned = volops.resize_labels3d.default, flag("align_corners", align_corners)
    return _resized(op, labels, size, scale_factor, _modes(mode), aligned, aligned=aligned)
