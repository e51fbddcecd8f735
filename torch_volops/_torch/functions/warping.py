"""Sampling a volume at any points."""

from math import dist, inf
from typing import Any

import torch
from torch import Tensor

from ..._native.errors import refuse
from ..core import torch_internals as internals
from ..core.affines import without_stale_affine
from ..core.arguments import Size, flag, fx_leaf, integers, name_of, numbers, real, spatial_size
from ..core.call import call
from ..core.errors import warn
from ..core.records import Role
from ..core.registration import define
from ..core.shapes import require
from ..families import Warp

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


def _for_each_sample(name: str, given: Any, dims: int, input: Tensor, form: str) -> Tensor:
    """Coordinates without N serve every sample."""
    value = numbers(name, given)
    require(
        value.dim() in (dims - 1, dims), f"{name} must be {form}, with or without N", value.shape
    )
    if name != "grid" and not value.is_floating_point() and not value.is_complex():
        value = value.double()
    if value.device != input.device and (name == "matrix" or value is not given):
        value = value.to(input.device)
    if value.dim() == dims:
        return value
    return value.expand(input.shape[0] if input.dim() == 5 else 1, *value.shape)


def _affine_rows(given: Any, input: Tensor) -> Tensor:
    matrix = numbers("matrix", given)
    rows, columns = (0, 0, *matrix.shape)[-2:]
    for fits in (rows >= 3, rows <= 4, columns == 4):
        require(fits, "matrix must be 3x4 or 4x4", matrix.shape)
    if matrix.is_cpu and internals.can_be_read(matrix) and rows == 4:
        for row in matrix[..., 3, :].reshape(-1, 4).tolist():
            if dist(row, (0, 0, 0, 1)) > 1e-5:
                warn("the last row of matrix is ignored, and is not (0, 0, 0, 1)")
    return _for_each_sample("matrix", matrix, 3, input, "(N, 3, 4) or (N, 4, 4)")[:, :3]


def _displacement(given: Any, input: Tensor) -> Tensor:
    field = _for_each_sample("displacement", given, 5, input, "(N, 3, D, H, W)")
    require(
        field.shape[1] == 3,
        "displacement must be (N, 3, D, H, W) or (3, D, H, W), with its components before the axes",
        getattr(given, "shape", field.shape),
    )
    return field


def _border(padding_mode: str, fill: Any, input: Tensor) -> tuple[str, float]:
    number = real("fill", fill)
    if type(fill) is not float and 2**53 <= abs(number) < inf:
        exact = fill.item() if hasattr(fill, "item") else fill
        if exact != number:
            refuse(ValueError, f"fill must be a number that float64 holds exactly, got {exact}")
    if name_of("padding_mode", padding_mode) != "zeros":
        if number != 0:
            warn(f'fill is ignored under padding_mode "{padding_mode}"')
    elif number and input.is_floating_point() and torch.finfo(input.dtype).max < abs(number) < inf:
        warn(f"fill overflows {input.dtype}")
    return padding_mode, number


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
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        grid: (N, D', H', W', 3) points as (x, y, z), from -1 to 1 across the input, of any
            floating dtype. Without N it applies to every sample.
        mode: "bilinear", or any of `warp3d`'s.
        padding_mode: as in `warp3d`. "reflection" is about whatever the corners are aligned with.
        align_corners: -1 and 1 are the centres of the corner voxels, not their outer edges.
        fill: the value beyond the border under "zeros".

    Returns:
        The input's leading dimensions, then (D', H', W').

    Example:
        >>> points = torch.tensor([[[[0.0, 0.0, 0.0], [9.0, 0.0, 0.0]]]])
        >>> torch_volops.grid_sample3d(torch.tensor([[[2.0, 4.0]]]), points, fill=-1)
        tensor([[[ 3., -1.]]])
    """
    padding_mode, fill = _border(padding_mode, fill, input)
    result = call(
        volops.grid_sample3d.default,
        _batched(input),
        _for_each_sample("grid", grid, 5, input, "(N, D, H, W, 3)"),
        name_of("mode", mode),
        padding_mode,
        flag("align_corners", align_corners),
        fill,
    )
    return without_stale_affine(internals.without_leading(result, input.dim()), input)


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
        input: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        matrix: 3x4 or 4x4, with or without N, as any array-like. The default is the identity.
        displacement: (N, 3, *size), with or without N.
        size: the output's. The default is the displacement's, or else the input's.
        mode: "linear", "nearest", "cubic" (torch's "bicubic", on three axes), "spline" (SciPy's
            order 3), or "labels" to vote as `resize_labels3d` does.
        padding_mode: "zeros", "replicate" (or "border"), "reflect" or "symmetric" (or
            "reflection"), which are SciPy's "grid-constant", "nearest", "mirror" and "reflect".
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
        matrix = _affine_rows(matrix, input)
    if displacement is not None:
        displacement = _displacement(displacement, input)
    if size is None:
        size = spatial_size(input if displacement is None else displacement)
    result = call(
        volops.warp3d.default,
        _batched(input),
        matrix,
        displacement,
        integers("size", size),
        name_of("mode", mode),
        *_border(padding_mode, fill, input),
    )
    return without_stale_affine(internals.without_leading(result, input.dim()), input)
