"""The samplers under Spacing, RandAffine and the elastic transforms, and their Gaussian.

MONAI's rounding of a coordinate decides which voxel is nearest, and whether a zero stays one. So
the grids here come from its own arithmetic, and only their copies and conversions are spared.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import affine_grid

from .._native.ops import correlate, grid_sample_as_torch
from .._patching.operands import plain_tensor
from .._patching.plateaus import leave_plateaus
from .._patching.tally import require

_FLOATS = (torch.float32, torch.float64)
_POINTS_IN_CACHE = 1 << 17

Rules = tuple[str, str, bool]


def _rules(mode: Any, padding_mode: Any, align_corners: Any) -> Rules:
    is_ours = str(padding_mode) in ("zeros", "border", "reflection")
    require(
        is_ours and str(mode) in ("bilinear", "nearest"),
        "we have no kernel for this interpolation or padding mode",
    )
    return str(mode), str(padding_mode), bool(align_corners)


def _lines(theta: Tensor, size: Sequence[int], align_corners: bool) -> list[Tensor]:
    """The coordinates along D, H and W, of a map that keeps the axes apart."""
    lines = []
    for axis, length in enumerate(size):
        thin = [length if a == axis else 2 for a in range(3)]
        grid = affine_grid(theta, [1, 1, *thin], align_corners)[0, ..., 2 - axis]
        lines.append(grid.movedim(axis, 0)[:, 0, 0])
    return lines


def _nearest_along_axes(x: Tensor, lines: list[Tensor], rules: Rules) -> Tensor:
    """A ramp along each axis shows which voxels are chosen."""
    for axis in sorted(range(3), key=lambda a: len(lines[a]) / x.shape[2 + a]):
        ramp = torch.arange(1, x.shape[2 + axis] + 1, dtype=x.dtype).view(1, 1, 1, 1, -1)
        grid = torch.nn.functional.pad(lines[axis].reshape(1, 1, 1, -1, 1), (0, 2))
        voxels = grid_sample_as_torch(ramp, grid, *rules).view(-1).long() - 1
        x = torch.from_numpy(x.numpy().take(voxels.numpy(), 2 + axis, mode="clip"))
        x.index_fill_(2 + axis, (voxels < 0).nonzero()[:, 0], 0)
    return x


def _linear_along_axes(x: Tensor, lines: list[Tensor], rules: Rules) -> Tensor:
    """One slab of the grid serves again and again, with other coordinates along D."""
    depths, rows, columns = lines
    result = x.new_empty(*x.shape[:2], *map(len, lines))
    thickness = min(max(_POINTS_IN_CACHE // (len(rows) * len(columns)), 1), len(depths))
    grid = x.new_empty(3, thickness, len(rows), len(columns))
    grid[0], grid[1] = columns, rows[:, None]
    for part, slab in zip(depths.split(thickness), result.split(thickness, 2), strict=True):
        grid[2, : len(part)] = part[:, None, None]
        points = grid[:, : len(part)].movedim(0, -1).expand(len(x), -1, -1, -1, -1)
        slab.copy_(grid_sample_as_torch(x, points, *rules))
    return result


def affine_transform(
    original: Any, self: Any, src: Any, theta: Any, spatial_size: Any = None
) -> Tensor:
    from monai.networks.utils import to_norm_affine
    from monai.utils import convert_to_dst_type, ensure_tuple

    require(
        isinstance(src, Tensor) and isinstance(theta, Tensor),
        "the image and the matrix must be tensors",
    )
    x, given = plain_tensor(src, 5), self.spatial_size if spatial_size is None else spatial_size
    size = [int(n) for n in (x.shape[2:] if given is None else ensure_tuple(given))]
    in_voxels = self.reverse_indexing and not self.normalized and not self.zero_centered
    require(
        in_voxels and theta.shape in ((4, 4), (1, 4, 4)),
        "only one 4x4 matrix with normalized=False is served",
    )
    require(
        theta.is_cpu and not theta.requires_grad,
        "it needs a gradient. If none is wanted, use torch.no_grad()",
    )
    require(
        x.dtype in _FLOATS and theta.dtype == x.dtype,
        "we have no kernel for this dtype. Use float32, or for labels uint8",
    )
    require(
        len(size) == 3 and min(*size, *x.shape[2:]) > 1,
        "the volume and the result need two voxels or more along each axis",
    )
    require(not torch.is_autocast_enabled("cpu"), "it is under autocast. Call it outside that")
    rules = _rules(self.mode, self.padding_mode, self.align_corners)
    theta = to_norm_affine(theta.as_subclass(Tensor).reshape(1, 4, 4), x.shape[2:], size, rules[2])
    theta = theta[:, [2, 1, 0]][..., [2, 1, 0, 3]]
    if torch.equal(theta[0, :, :3], theta[0].diagonal().diag()):
        along_axes = _nearest_along_axes if rules[0] == "nearest" else _linear_along_axes
        result = along_axes(x.contiguous(), _lines(theta, size, rules[2]), rules)
    else:
        grid = affine_grid(theta, [1, 1, *size], rules[2]).expand(len(x), -1, -1, -1, -1)
        result = grid_sample_as_torch(x.contiguous(), grid, *rules)
    return convert_to_dst_type(result, src)[0]


def resample(
    original: Any,
    self: Any,
    img: Any,
    grid: Any = None,
    mode: Any = None,
    padding_mode: Any = None,
    dtype: Any = None,
    align_corners: Any = None,
) -> Any:
    """The grid holds voxels from the centre, in D, H, W order."""
    from monai.config import USE_COMPILED
    from monai.data import get_track_meta
    from monai.utils import convert_to_dst_type, convert_to_tensor, get_equivalent_dtype

    x, points = plain_tensor(img, 4), plain_tensor(grid, 4)
    require(
        self.norm_coords and len(points) >= 3 and not USE_COMPILED,
        "only grids with norm_coords=True are served",
    )
    working = get_equivalent_dtype(dtype or self.dtype or x.dtype, Tensor)
    require(
        working in _FLOATS and points.dtype in _FLOATS,
        "we have no kernel for this dtype. Use float32, or for labels uint8",
    )
    require(
        min(x.shape[1:]) > 1, "the volume and the result need two voxels or more along each axis"
    )
    align_corners = self.align_corners if align_corners is None else align_corners
    rules = _rules(
        self.mode if mode is None else mode,
        self.padding_mode if padding_mode is None else padding_mode,
        align_corners != "none" and align_corners,
    )
    scaled = points.new_empty((3, *points.shape[1:]), dtype=working)
    for axis, length in enumerate(x.shape[1:]):
        scaled[2 - axis].copy_(points[axis]).mul_(2.0 / length)
    x = x.float() if x.dtype == torch.float32 or x.itemsize < 4 else x.to(working)
    result = grid_sample_as_torch(x[None], scaled.movedim(0, -1)[None], *rules)[0]
    like = convert_to_tensor(img, track_meta=get_track_meta())
    return convert_to_dst_type(result, like, dtype=torch.float32)[0]


def separable_filtering(original: Any, x: Any, kernels: Any, mode: str = "zeros") -> Any:
    from monai.utils import convert_to_dst_type

    require(
        isinstance(x, Tensor) and mode in ("zeros", "replicate"),
        "we have no kernel for this interpolation or padding mode",
    )
    result, kernels = plain_tensor(x, 5), [kernels] * 3 if isinstance(kernels, Tensor) else kernels
    require(
        result.dtype in _FLOATS and result.is_contiguous(),
        "the input must be contiguous float32 or float64",
    )
    require(not torch.is_autocast_enabled("cpu"), "it is under autocast. Call it outside that")
    require(
        len(kernels) == 3 and not any(k.requires_grad for k in kernels),
        "it needs a gradient. If none is wanted, use torch.no_grad()",
    )
    for kernel in kernels:
        require(
            kernel.dim() == 1 and len(kernel) in range(1, 512, 2),
            "each kernel must have an odd length of under 512",
        )
        require(torch.equal(kernel, kernel.flip(0)), "each kernel must be symmetric")
    leave_plateaus(result)
    for axis, kernel in enumerate(kernels):
        outwards = kernel[len(kernel) // 2 :].to(result.dtype).tolist()
        result = correlate(result, outwards, axis, mode)
    return convert_to_dst_type(result, x)[0]
