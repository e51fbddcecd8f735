"""Sampling a volume at any points."""

from typing import Any

import torch
from torch import Tensor

from .._core import torch_internals as internals
from .._core.arguments import Size, flag, fx_leaf, integers, name_of, real, spatial_size, tensor
from .._core.call import call
from .._core.errors import refuse
from .._core.records import Role
from .._core.registration import define
from .._core.shapes import require
from .._families import Warp

volops = torch.ops.volops

define("grid_sample3d", Warp(takes_grid=True), shards_by_channel=False, grid=Role.PER_SAMPLE)
define(
    "warp3d",
    Warp(takes_grid=False),
    shards_by_channel=False,
    matrix=Role.PER_SAMPLE,
    displacement=Role.PER_SAMPLE,
)


def _batched(input: Tensor) -> Tensor:
    spatial_size(input)
    return input if input.dim() == 5 else input[(None,) * (5 - input.dim())]


def _for_each_sample(name: str, value: Any, dims: int, input: Tensor, form: str) -> Tensor:
    """Coordinates without N serve every sample."""
    value = tensor(name, value)
    require(
        value.dim() in (dims - 1, dims), f"{name} must be {form}, with or without N", value.shape
    )
    if value.dim() == dims:
        return value
    return value.expand(input.shape[0] if input.dim() == 5 else 1, *value.shape)


def _fill(value: Any) -> float:
    number = real("fill", value)
    if type(value) is int and abs(value) > 2**53 and int(number) != value:
        refuse(ValueError, f"fill must be a number that float64 holds exactly, got {value}")
    return number


@fx_leaf
def grid_sample3d(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = False,
    *,
    fill: float = 0,
) -> Tensor:
    """`grid_sample` on volumes, with gradients that are the same on every run.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W). Linear sampling needs a floating dtype.
        grid: (N, D', H', W', 3) points as (x, y, z), from -1 to 1 across the input, of any
            floating dtype. Without N it serves every sample.
        mode: "bilinear" or "linear", "nearest", or "labels" to vote as `resize_labels3d` does.
        padding_mode: "zeros", "border" or "reflection".
        align_corners: -1 and 1 are the centres of the corner voxels, not their outer edges.
        fill: the value beyond the border under "zeros".

    Returns:
        The input's leading dimensions, then (D', H', W').

    Example:
        >>> points = torch.tensor([[[[0.0, 0.0, 0.0], [9.0, 0.0, 0.0]]]])
        >>> torch_volops.grid_sample3d(torch.tensor([[[2.0, 4.0]]]), points, fill=-1)
        tensor([[[ 3., -1.]]])
    """
    result = call(
        volops.grid_sample3d.default,
        _batched(input),
        _for_each_sample("grid", grid, 5, input, "(N, D, H, W, 3)"),
        name_of("mode", mode),
        name_of("padding_mode", padding_mode),
        flag("align_corners", align_corners),
        _fill(fill),
    )
    return internals.without_leading(result, input.dim())


@fx_leaf
def warp3d(
    input: Tensor,
    matrix: Tensor | None = None,
    displacement: Tensor | None = None,
    size: Size | None = None,
    *,
    mode: str = "linear",
    padding_mode: str = "zeros",
    fill: float = 0,
) -> Tensor:
    """Output voxel `o` reads the input at `matrix @ (o, 1) + displacement[:, o]`, with no grid.

    Coordinates are voxel indices in D, H, W order, as in SciPy's `affine_transform`.

    Args:
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W). Linear sampling needs a floating dtype.
        matrix: 3x4 or 4x4, with or without N. The default is the identity. A fourth row is ignored.
        displacement: (N, 3, *size), with or without N.
        size: the output's. The default is the displacement's, or else the input's.
        mode: "linear", "nearest", or "labels" to vote as `resize_labels3d` does.
        padding_mode: "zeros", "border" or "reflection", which are SciPy's "grid-constant",
            "nearest" and "reflect".
        fill: the value beyond the border under "zeros".

    Returns:
        The input's leading dimensions, then `size`.

    Example:
        >>> shift = torch.eye(4)
        >>> shift[2, 3] = 0.5
        >>> torch_volops.warp3d(torch.tensor([[[2.0, 4.0, 8.0]]]), shift, padding_mode="border")
        tensor([[[3., 6., 8.]]])
    """
    if matrix is not None:
        matrix = _for_each_sample("matrix", matrix, 3, input, "(N, 3, 4) or (N, 4, 4)")
        rows, columns = matrix.shape[1:]
        require(
            (rows >= 3) & (rows <= 4) & (columns == 4), "matrix must be 3x4 or 4x4", matrix.shape
        )
        matrix = matrix[:, :3]
    if displacement is not None:
        displacement = _for_each_sample("displacement", displacement, 5, input, "(N, 3, D, H, W)")
    if size is None:
        size = spatial_size(input if displacement is None else displacement)
    result = call(
        volops.warp3d.default,
        _batched(input),
        matrix,
        displacement,
        integers("size", size),
        name_of("mode", mode),
        name_of("padding_mode", padding_mode),
        _fill(fill),
    )
    return internals.without_leading(result, input.dim())
