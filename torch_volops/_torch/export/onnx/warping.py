"""Stand-ins for warping."""

import torch
from torch import Tensor
from torch.nn import functional

from ...core.errors import warn
from ...core.shapes import Ints, per_axis
from .values import constant, counting, require_floats, unsupported


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str,
    padding_mode: str,
    align_corners: bool,
    fill: float,
) -> Tensor:
    if mode == "labels" or input.dtype in (torch.int32, torch.int64, torch.uint32, torch.uint64):
        unsupported("warping labels, or integers of over 16 bits")
    if mode in ("cubic", "bicubic", "spline") or padding_mode == "_bounded":
        unsupported("cubic and spline warping, or SciPy's constant mode")
    if mode != "nearest":
        require_floats(input)
    warn("warping needs ONNX opset 20 or later, whose GridSample is the first to take volumes")
    values = input if input.dtype == torch.float64 else input.float()
    grid = grid.to(values.dtype)
    # ONNX reflects about whatever the corners are aligned with.
    aligned = {"reflect": True, "symmetric": False}.get(padding_mode, align_corners)
    if aligned != align_corners:
        lengths = torch.stack([constant(n, input, values.dtype) for n in input.shape[:1:-1]])
        grid = grid * (lengths / (lengths - 1).clamp(min=1) if aligned else (lengths - 1) / lengths)
    border = {"zeros": "zeros", "border": "border", "replicate": "border"}
    sampler = "nearest" if mode == "nearest" else "bilinear"
    args = grid, sampler, border.get(padding_mode, "reflection"), aligned
    result = functional.grid_sample(values, *args)
    if fill != 0 and padding_mode == "zeros":
        outside = 1 - functional.grid_sample(torch.ones_like(values[:, :1]), *args)
        result = torch.where(outside > 1e-6, result + outside * fill, result)
    return result.to(input.dtype)


def warp(
    input: Tensor,
    matrix: Tensor | None,
    displacement: Tensor | None,
    size: Ints,
    mode: str,
    padding_mode: str,
    fill: float,
) -> Tensor:
    real = torch.float64 if input.dtype == torch.float64 else torch.float32
    d, h, w = (counting(out, input).to(real) for out in per_axis("size", size))
    zeros = 0 * (d[:, None, None] + h[:, None] + w + input[:, 0, :1, :1, :1].isnan().to(real))
    indices, grid = (d[:, None, None], h[:, None], w), []
    for axis in (2, 1, 0):
        x = zeros + indices[axis]
        if matrix is not None:
            row = matrix[:, axis, :, None, None, None].to(real)
            x = row[:, 0] * indices[0] + row[:, 1] * indices[1] + row[:, 3] + row[:, 2] * indices[2]
        if displacement is not None:
            x = x + displacement[:, axis].to(real)
        x = (x + 0.5).floor() if mode == "nearest" else x
        grid.append((2 * x + 1) / constant(input.shape[2 + axis], input, real) - 1)
    return grid_sample(input, torch.stack(grid, -1), mode, padding_mode, False, fill)
