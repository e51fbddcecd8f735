"""The steps of batchgeneratorsv2 that nnU-Net's loader waits for."""

import sys
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._api.filters import gaussian_blur3d
from .._api.morphology import dilate3d, erode3d
from .._api.warping import grid_sample3d
from .._routing.tally import require
from .._routing.volumes import plain

# Whether each of an operator's stages dilates.
OPERATORS = {
    "binary_dilation_torch": [True],
    "binary_erosion_torch": [False],
    "binary_opening_torch": [False, True],
    "binary_closing_torch": [True, False],
}


def _warp(transform: Any, x: Tensor, grid: Any, mode: str, border: str, value: float) -> Tensor:
    require(grid is not None, "it only crops")
    require(x.dim() in (3, 4) and mode != "bicubic", "the mode is not one of ours")
    is_flat = x.dim() == 3  # as with thick slices, which the loader makes channels
    result = grid_sample3d(
        x[:, None] if is_flat else x,
        torch.nn.functional.pad(grid, (0, 1))[None] if is_flat else grid,
        mode,
        transform._get_grid_sample_padding_mode(border),
        transform.align_corners,
        fill=value if border == "constant" else 0,
    )
    return result[:, 0] if is_flat else result


def warp_image(original: Any, self: Any, img: Tensor, **params: Any) -> Tensor:
    border = self.padding_mode_image, self.padding_value_image
    return _warp(self, img, params["grid"], self.mode_image, *border)


def warp_labels(original: Any, self: Any, segmentation: Tensor, **params: Any) -> Tensor:
    require(self.seg_tiebreak == "nearest", "ties follow another rule")
    require(self.padding_value_seg >= 0 or segmentation.is_signed(), "the padding is negative")
    mode = "labels" if self.mode_seg == "bilinear" else self.mode_seg
    border = self.border_mode_seg, self.padding_value_seg
    return _warp(self, segmentation.contiguous(), params["grid"], mode, *border)


def blur(
    original: Any,
    img: Tensor,
    sigma: float,
    dim_to_blur: int,
    force_use_fft: Any = None,
    truncate: float = 6,
) -> Tensor:
    x, length = (
        plain(img, 4),
        sys.modules[original.__module__]._compute_kernel_size(sigma, truncate),
    )
    require(x.dtype == torch.float32 and sigma > 0, "it is not float32, or sigma is not positive")
    require(dim_to_blur in range(3) and length // 2 < x.shape[1 + dim_to_blur], "an axis is short")
    sigmas = [float(sigma) * (axis == dim_to_blur) for axis in range(3)]
    return gaussian_blur3d(x, sigmas, truncate=length // 2 / float(sigma), padding_mode="reflect")


def _operate(stages: list[bool], mask: Tensor, structure: Tensor) -> Tensor:
    """Every stage correlates, with an even structure's odd voxel at the end."""
    centred = torch.nn.functional.pad(structure, [1 - len(structure) % 2, 0] * 3)
    for dilates in stages:
        mask = dilate3d(mask, centred.flip(0, 1, 2)) if dilates else erode3d(mask, centred)
    return mask


def apply_operators(original: Any, self: Any, img: Tensor, **params: Any) -> Any:
    """Changes the arguments, since the transform's defaults and pickles hold the operators."""
    plain(img, 4)
    module = sys.modules[original.__module__]
    stages = {getattr(module, name): stages for name, stages in OPERATORS.items()}
    require(all(operator in stages for operator in params["operators"]), "an operator is not ours")
    require(min(params["strel_size"], default=1) >= 1, "a radius is under 1")
    ours = [partial(_operate, stages[operator]) for operator in params["operators"]]
    return original(self, img, **params | {"operators": ours})
