"""The steps of batchgeneratorsv2 that nnU-Net's loader waits for."""

import sys
from math import prod
from typing import Any

import numpy as np

from .._native import ops
from .._native.backend import Volume, backend_of
from .._native.dtypes import FLOAT32, dtype_of
from .._native.morphology import under_structure
from .._patching.gains import require_gain, require_many_rows, require_runs
from .._patching.operands import plain_array, plain_tensor
from .._patching.plateaus import leave_plateaus
from .._patching.tally import require

_MOST_LABELS = 2**15

# Whether each of an operator's stages dilates.
OPERATORS = {
    "binary_dilation_torch": [True],
    "binary_erosion_torch": [False],
    "binary_opening_torch": [False, True],
    "binary_closing_torch": [True, False],
}


def _warp(transform: Any, x: Volume, grid: Any, mode: str, border: str, fill: float = 0) -> Volume:
    require(grid is not None, "it only crops, which needs no kernel")
    require_gain(grid.numel() >= 1 << 13)
    require(x.is_cpu and x.dim() in (3, 4) and mode != "bicubic", "we have no kernel for this mode")
    rules = mode, transform._get_grid_sample_padding_mode(border), transform.align_corners, fill
    if x.dim() == 4:
        return ops.grid_sample_as_torch(x[None], grid[None], *rules)[0]
    # The loader makes thick slices channels.
    points = backend_of(grid).pad(grid, [(0, 1)], 0)[None, None]
    return ops.grid_sample_as_torch(x[None, :, None], points, *rules)[0, :, 0]


def warp_image(original: Any, self: Any, img: Volume, **params: Any) -> Volume:
    """As the original, it moves the padding's value to 0 and back."""
    require(
        params["grid"] is not None and img.is_floating_point(),
        "it only crops, which needs no kernel",
    )
    if img.dim() == 3 and img.is_cpu:  # torch's 2D kernel rounds as suits the processor
        leave_plateaus(img)
    level = float(self.padding_value_image) if self.padding_mode_image == "constant" else 0
    x = img - level if level else img
    result = _warp(self, x, params["grid"], self.mode_image, self.padding_mode_image)
    return result.add_(level) if level else result


def warp_labels(original: Any, self: Any, segmentation: Volume, **params: Any) -> Volume:
    require(self.seg_tiebreak == "nearest", "only seg_tiebreak='nearest' is supported")
    require(
        self.padding_value_seg >= 0 or segmentation.is_signed(),
        "the padding label is negative, but the labels are unsigned",
    )
    mode = "labels" if self.mode_seg == "bilinear" else self.mode_seg
    fill = self.padding_value_seg if self.border_mode_seg == "constant" else 0
    return _warp(self, segmentation.contiguous(), params["grid"], mode, self.border_mode_seg, fill)


def _blurred(module: Any, img: Any, sigma: Any, axis: Any, truncate: float = 6) -> Volume:
    x, length = plain_tensor(img, 4), module._compute_kernel_size(sigma, truncate)
    require(dtype_of(x) == FLOAT32 and sigma > 0, "the image must be float32, and sigma positive")
    require(
        axis in range(3) and length // 2 < x.shape[1 + axis],
        "the kernel reaches beyond the whole axis",
    )
    require_many_rows(x.shape)
    sigmas = [float(sigma) * (a == axis) for a in range(3)]
    return ops.gaussian(x, sigmas, length // 2 / float(sigma), "reflect")


def blur(
    original: Any,
    img: Volume,
    sigma: float,
    dim_to_blur: int,
    force_use_fft: Any = None,
    truncate: float = 6,
) -> Volume:
    require_gain(prod(img.shape) >= 1 << 17)
    leave_plateaus(plain_tensor(img, 4))
    return _blurred(sys.modules[original.__module__], img, sigma, dim_to_blur, truncate)


def blur_without_trials(original: Any, self: Any, img: Any, sigma: Any, dim_to_blur: Any) -> Volume:
    """The original races a convolution against an FFT, so even its own last bits are not fixed."""
    return _blurred(sys.modules[original.__module__], img, sigma, dim_to_blur)


def _operate(stages: list[bool], mask: Any, structure: Any) -> Any:
    """Every stage correlates, with an even structure's odd voxel at the end."""
    centred = np.pad(structure, (1 - len(structure) % 2, 0))
    for dilates in stages:
        oriented = np.flip(centred) if dilates else centred
        mask = under_structure(mask, oriented, not dilates, not dilates)
    return mask


def apply_operators(original: Any, self: Any, img: Volume, **params: Any) -> Any:
    """Within each channel's box, which matters most in taking new voxels from all the others."""
    channels, module = plain_array(img, 4), sys.modules[original.__module__]
    require(
        channels.dtype == np.float32,
        "we have no kernel for this dtype. Use float32, or for labels uint8",
    )
    stages = {getattr(module, name): stages for name, stages in OPERATORS.items()}
    require(
        all(operator in stages for operator in params["operators"]),
        "only the usual dilation, erosion, opening and closing are supported",
    )
    require(min(params["strel_size"], default=1) >= 1, "a radius is under 1")
    choices = (params[key] for key in ("apply_to_channels", "operators", "strel_size"))
    for channel, operator, radius in zip(*choices, strict=True):
        mask, structure = channels[channel] != 0, module.ball(radius, dtype=bool)
        margin = 2 * (len(structure) // 2)  # a closing looks twice as far as the structure
        box = ops.statistics(mask, 2).box(1, margin)
        result = _operate(stages[operator], mask[box], structure)
        added = np.nonzero(result > mask[box])
        for other in self.channel_idx:
            channels[other][box][added] = 0
        channels[channel][box] = result
    return img


def labels_to_channels(original: Any, self: Any, data_dict: Any, **params: Any) -> Any:
    """Only each label's box is written, in memory that starts as zeros."""
    image = plain_array(data_dict["image"], 4)
    maps = plain_tensor(data_dict["segmentation"], 4)
    require(
        image.dtype == np.float32 and not maps.is_floating_point(),
        "the image must be float32, and the labels integers",
    )
    require(image.shape[1:] == maps.shape[1:], "the operands differ in shape or dtype")
    require(
        all(label in range(_MOST_LABELS) for label in self.all_labels),
        "each label must be a small int, from 0 on",
    )
    labels = maps[self.source_channel_idx].numpy()
    require_gain(len(self.all_labels) >= 4, "with under four labels the original is as quick")
    require_runs(labels)
    table = ops.statistics(labels, int(max(self.all_labels, default=0)) + 1)
    channels = np.zeros((len(image) + len(self.all_labels), *labels.shape), np.float32)
    channels[: len(image)] = image
    for channel, label in zip(channels[len(image) :], map(int, self.all_labels), strict=True):
        box = table.box(label)
        channel[box] = labels[box] == label
    data_dict["image"] = backend_of(maps).beside(channels, maps)
    if self.remove_channel_from_source:
        data_dict["segmentation"] = maps[
            [i for i in range(len(maps)) if i != self.source_channel_idx]
        ]
    return data_dict
