"""The samplers under Spacing, RandAffine and the elastic transforms, and their Gaussian.

MONAI's rounding of a coordinate decides which voxel is nearest, and whether a zero stays one. So
the grids here come from its own arithmetic, and only their copies and conversions are spared.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import affine_grid

from .._native.ops import correlate, grid_sample_as_torch
from .._patching.gains import require_gain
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


def _slabs(size: Sequence[int]) -> list[slice]:
    """Of the result's planes. A slab's temporaries stay in the cache, and need no fresh pages."""
    thickness = max(_POINTS_IN_CACHE // (size[1] * size[2]), 1)
    return [slice(first, min(first + thickness, size[0])) for first in range(0, size[0], thickness)]


def _nearest_along_axes(x: Tensor, lines: list[Tensor], rules: Rules) -> Tensor:
    def chosen(line: Tensor, length: int) -> Any:
        """A ramp shows which voxels those are, with -1 for the padding."""
        ramp = torch.arange(1, length + 1, dtype=x.dtype).view(1, 1, 1, 1, -1)
        grid = torch.nn.functional.pad(line.reshape(1, 1, 1, -1, 1), (0, 2))
        return grid_sample_as_torch(ramp, grid, *rules).view(-1).long().numpy() - 1

    depths, rows, columns = voxels = [*map(chosen, lines, x.shape[2:])]
    result, in_plane = (
        x.new_empty(*x.shape[:2], *map(len, lines)),
        rows[:, None] * x.shape[4] + columns,
    )
    for source, target in zip(
        x.flatten(0, 1).flatten(2).numpy(), result.flatten(0, 1).numpy(), strict=True
    ):
        for slab in _slabs(target.shape):
            source[depths[slab]].take(in_plane, 1, target[slab], "clip")
        for axis, along in enumerate(voxels):
            target.swapaxes(0, axis)[along < 0] = 0
    return result


def _sample_in_slabs(
    x: Tensor, size: Sequence[int], grid_of: Callable[[slice], Tensor], rules: Rules
) -> Tensor:
    """`grid_of` gives a slab's coordinates along W, H and D, stacked along its first axis."""
    result = x.new_empty(*x.shape[:2], *size)
    for slab in _slabs(size):
        points = grid_of(slab).movedim(0, -1).expand(len(x), -1, -1, -1, -1)
        result[:, :, slab] = grid_sample_as_torch(x, points, *rules)
    return result


def _linear_along_axes(x: Tensor, lines: list[Tensor], rules: Rules) -> Tensor:
    """One slab of the grid serves again and again, with other coordinates along D."""

    def grid_of(slab: slice) -> Tensor:
        part = grid[:, : slab.stop - slab.start]
        part[2] = lines[0][slab, None, None]
        return part

    size = [*map(len, lines)]
    grid = x.new_empty(3, _slabs(size)[0].stop, *size[1:])
    grid[0], grid[1] = lines[2], lines[1][:, None]
    return _sample_in_slabs(x, size, grid_of, rules)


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
        "only one 4x4 matrix with normalized=False is supported",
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
    require_gain(prod(size) >= 1 << 15)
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
        "only grids with norm_coords=True are supported",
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
    size = points.shape[1:]
    grid = points.new_empty((3, _slabs(size)[0].stop, *size[1:]), dtype=working)

    def grid_of(slab: slice) -> Tensor:
        part = grid[:, : slab.stop - slab.start]
        for axis, length in enumerate(x.shape[1:]):
            part[2 - axis].copy_(points[axis, slab]).mul_(2.0 / length)
        return part

    x = x.float() if x.dtype == torch.float32 or x.itemsize < 4 else x.to(working)
    result = _sample_in_slabs(x[None], size, grid_of, rules)[0]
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
