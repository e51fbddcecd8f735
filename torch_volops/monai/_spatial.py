"""The samplers under Spacing, RandAffine and the elastic transforms, and their Gaussian."""

from typing import Any

import torch
from torch import Tensor

from .._api.warping import warp3d
from .._routing.tally import require
from .._routing.volumes import plain

_MODES = {"bilinear": "linear", "nearest": "nearest"}
_FLOATS = (torch.float32, torch.float64)


def _rules(mode: Any, padding_mode: Any, align_corners: Any) -> dict[str, Any]:
    reflection = "reflect" if align_corners else "symmetric"
    borders = {"zeros": "zeros", "border": "replicate", "reflection": reflection}
    require(str(mode) in _MODES and str(padding_mode) in borders, "a mode is not one of ours")
    return {"mode": _MODES[str(mode)], "padding_mode": borders[str(padding_mode)]}


def _leave_if_ties_abound(points: Tensor) -> None:
    """As after a shift by half a voxel. MONAI's rounding errors then choose a whole axis."""
    ties = ((points % 1 - 0.5).abs() < 1e-4).double().mean(1)
    require(ties.max() < 0.05, "many points lie midway between voxels")


def _nearest_along_axes(original: Any, self: Any, x: Tensor, theta: Tensor, size: Any) -> Tensor:
    """Spacing's ratios make ties common, so MONAI itself chooses the voxels, on thin ramps."""
    for axis in sorted(range(3), key=lambda a: size[a] / x.shape[2 + a]):
        thin, along = torch.eye(4, dtype=x.dtype), [2, 2, 2]
        thin[axis], along[axis] = theta[axis], size[axis]
        ramp = torch.arange(1, x.shape[2 + axis] + 1, dtype=x.dtype).expand(1, 1, 2, 2, -1)
        chosen = original(self, ramp.movedim(4, 2 + axis), thin, along).movedim(2 + axis, 4)
        voxels = chosen[0, 0, 0, 0].long() - 1
        x = torch.from_numpy(x.numpy().take(voxels.numpy(), 2 + axis, mode="clip"))
        x.index_fill_(2 + axis, (voxels < 0).nonzero()[:, 0], 0)
    return x


def affine_transform(
    original: Any, self: Any, src: Any, theta: Any, spatial_size: Any = None
) -> Tensor:
    from monai.utils import convert_to_dst_type, ensure_tuple

    require(isinstance(src, Tensor) and isinstance(theta, Tensor), "an operand is no tensor")
    x, given = plain(src, 5), self.spatial_size if spatial_size is None else spatial_size
    size = [int(n) for n in (x.shape[2:] if given is None else ensure_tuple(given))]
    in_voxels = self.reverse_indexing and not self.normalized and not self.zero_centered
    require(in_voxels and theta.shape in ((4, 4), (1, 4, 4)), "the matrix is not 4x4 in voxels")
    require(theta.is_cpu and not theta.requires_grad, "it needs a gradient")
    require(x.dtype in _FLOATS and theta.dtype == x.dtype, "the dtype is not one of ours")
    require(len(size) == 3 and min(*size, *x.shape[2:]) > 1, "an axis has one voxel")
    theta = theta.as_subclass(Tensor).reshape(4, 4)
    rules = _rules(self.mode, self.padding_mode, self.align_corners)
    require(theta[3].tolist() == [0, 0, 0, 1] and theta.isfinite().all(), "the map is not affine")
    is_nearest = rules["mode"] == "nearest"
    if is_nearest and torch.equal(theta[:3, :3], theta.diagonal()[:3].diag()):
        return convert_to_dst_type(_nearest_along_axes(original, self, x, theta, size), src)[0]
    if is_nearest:
        some = torch.cartesian_prod(*[torch.arange(5, dtype=x.dtype)] * 3)
        _leave_if_ties_abound(theta[:3, :3] @ some.T + theta[:3, 3:])
    return convert_to_dst_type(warp3d(x.contiguous(), theta, size=size, **rules), src)[0]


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
    """The grid holds voxels from the centre, so it is a displacement."""
    from monai.config import USE_COMPILED
    from monai.data import get_track_meta
    from monai.utils import convert_to_dst_type, convert_to_tensor, get_equivalent_dtype

    x, points = plain(img, 4), plain(grid, 4)[:3]
    align_corners = self.align_corners if align_corners is None else align_corners
    is_usual = self.norm_coords and align_corners in (False, "none") and not USE_COMPILED
    require(is_usual, "the grid has another scale")
    working = get_equivalent_dtype(dtype or self.dtype or x.dtype, Tensor)
    require(working in _FLOATS and points.dtype in _FLOATS, "the dtype is not one of ours")
    require(min(x.shape[1:]) > 1, "an axis has one voxel")
    rules = _rules(
        self.mode if mode is None else mode,
        self.padding_mode if padding_mode is None else padding_mode,
        False,
    )
    matrix = points.new_zeros(3, 4)
    matrix[:, 3] = (torch.tensor(x.shape[1:]) - 1) / 2
    if rules["mode"] == "nearest":
        _leave_if_ties_abound(points[:, ::7, ::7, ::7].flatten(1) + matrix[:, 3:])
    result = warp3d(x if x.dtype in _FLOATS else x.float(), matrix, points, **rules)
    like = convert_to_tensor(img, track_meta=get_track_meta())
    return convert_to_dst_type(result, like, dtype=torch.float32)[0]


def separable_filtering(original: Any, x: Any, kernels: Any, mode: str = "zeros") -> Any:
    from monai.utils import convert_to_dst_type

    require(isinstance(x, Tensor) and mode in ("zeros", "replicate"), "a mode is not one of ours")
    result, kernels = plain(x, 5), [kernels] * 3 if isinstance(kernels, Tensor) else kernels
    require(result.dtype in _FLOATS and result.is_contiguous(), "the dtype or layout is not ours")
    require(not torch.is_autocast_enabled("cpu"), "it is under autocast")
    require(len(kernels) == 3 and not any(k.requires_grad for k in kernels), "it needs a gradient")
    for kernel in kernels:
        require(
            kernel.dim() == 1 and len(kernel) in range(1, 512, 2), "a kernel's length is not ours"
        )
        require(torch.equal(kernel, kernel.flip(0)), "a kernel is not symmetric")
    for axis, kernel in enumerate(kernels):
        outwards = kernel[len(kernel) // 2 :].to(result.dtype).tolist()
        result = torch.ops.volops._correlate3d(result, outwards, axis, mode, 0.0)
    return convert_to_dst_type(result, x)[0]
