"""The steps of batchgeneratorsv2 that nnU-Net's loader waits for."""

import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._api.filters import gaussian_blur3d
from .._api.measures import label_statistics3d
from .._api.warping import grid_sample3d
from .._routing.masks import morph
from .._routing.tally import require
from .._routing.volumes import box_of, plain

_MOST_LABELS = 2**15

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
    x = plain(img, 4)
    length = sys.modules[original.__module__]._compute_kernel_size(sigma, truncate)
    require(x.dtype == torch.float32 and sigma > 0, "it is not float32, or sigma is not positive")
    require(dim_to_blur in range(3) and length // 2 < x.shape[1 + dim_to_blur], "an axis is short")
    sigmas = [float(sigma) * (axis == dim_to_blur) for axis in range(3)]
    return gaussian_blur3d(x, sigmas, truncate=length // 2 / float(sigma), padding_mode="reflect")


def blur_without_trials(original: Any, self: Any, img: Any, sigma: Any, dim_to_blur: Any) -> Tensor:
    """The original first races a convolution against an FFT, and here both would be ours."""
    return blur(original, img, sigma, dim_to_blur)


def _operate(stages: list[bool], mask: Any, structure: Any) -> Any:
    """Every stage correlates, with an even structure's odd voxel at the end."""
    centred = np.pad(structure, (1 - len(structure) % 2, 0))
    result = torch.from_numpy(mask)
    for dilates in stages:
        oriented = np.flip(centred).copy() if dilates else centred
        result = morph(result, oriented, not dilates, not dilates)
    return result.numpy()


def apply_operators(original: Any, self: Any, img: Tensor, **params: Any) -> Any:
    """Within each channel's box, which matters most in taking new voxels from all the others."""
    require(plain(img, 4).dtype == torch.float32, "the dtype is not one of ours")
    channels, module = img.numpy(), sys.modules[original.__module__]
    stages = {getattr(module, name): stages for name, stages in OPERATORS.items()}
    require(all(operator in stages for operator in params["operators"]), "an operator is not ours")
    require(min(params["strel_size"], default=1) >= 1, "a radius is under 1")
    choices = (params[key] for key in ("apply_to_channels", "operators", "strel_size"))
    for channel, operator, radius in zip(*choices, strict=True):
        mask, structure = channels[channel] != 0, module.ball(radius, dtype=bool)
        table = label_statistics3d(torch.from_numpy(mask), num_labels=2)
        margin = 2 * (len(structure) // 2)  # a closing looks twice as far as the structure
        box = box_of((table.start[1] - margin).clamp(min=0), table.stop[1] + margin)
        result = _operate(stages[operator], mask[box], structure)
        added = np.nonzero(result > mask[box])
        for other in self.channel_idx:
            channels[other][box][added] = 0
        channels[channel][box] = result
    return img


def labels_to_channels(original: Any, self: Any, data_dict: Any, **params: Any) -> Any:
    """Only each label's box is written, in memory that starts as zeros."""
    image, maps = plain(data_dict["image"], 4), plain(data_dict["segmentation"], 4)
    require(image.dtype == torch.float32 and not maps.is_floating_point(), "a dtype is not ours")
    require(image.shape[1:] == maps.shape[1:], "the operands differ")
    require(all(label in range(_MOST_LABELS) for label in self.all_labels), "a label is not ours")
    labels = maps[self.source_channel_idx]
    table = label_statistics3d(labels, num_labels=int(max(self.all_labels, default=0)) + 1)
    channels = np.zeros((len(image) + len(self.all_labels), *labels.shape), np.float32)
    channels[: len(image)] = image.numpy()
    for channel, label in zip(channels[len(image) :], map(int, self.all_labels), strict=True):
        box = box_of(table.start[label], table.stop[label])
        channel[box] = labels.numpy()[box] == label
    data_dict["image"] = torch.from_numpy(channels)
    if self.remove_channel_from_source:
        data_dict["segmentation"] = maps[
            [i for i in range(len(maps)) if i != self.source_channel_idx]
        ]
    return data_dict
