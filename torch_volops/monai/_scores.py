"""The steps of Dice, the surface metrics and HausdorffDTLoss that pass over a volume."""

from math import inf, prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._native import ops
from .._native.morphology import under_structure
from .._patching.gains import require_gain, require_rows
from .._patching.operands import plain_array, plain_tensor
from .._patching.tally import require
from .._torch.functions.regions import distance_transform3d

_CROSS = (np.indices((3, 3, 3)) != 1).sum(0) <= 1
# MONAI's k-d tree takes about 1 us for a surface voxel, in which we measure this many of the box.
_MOST_VOXELS_A_POINT = 200


def dice(original: Any, self: Any, y_pred: Any, y: Any, mask: Any = None) -> Any:
    require_gain(prod(np.shape(y)) >= 1 << 20)
    require(mask is None, "scores within a mask are not supported")
    predicted, truth = plain_tensor(y_pred, 3), plain_tensor(y, 3)
    require(
        predicted.dtype == torch.bool and predicted.shape == truth.shape,
        "the operands differ in shape or dtype",
    )
    require(
        truth.dtype in (torch.bool, torch.float32),
        "we have no kernel for this dtype. Use float32, or for labels uint8",
    )
    require(truth.numpy().any(), "the truth is empty")
    table = ops.label_sums(predicted, truth, 0, 2)
    dtype = torch.float32 if y.is_floating_point() else torch.int64
    counts, sums = table[:, 0].long(), table[:, 1]
    require(sums.sum() > 0, "the truth is negative")
    return y.new_full(
        (), 2.0 * sums[1].to(dtype) / (sums.sum().to(dtype) + counts[1]), dtype=torch.float32
    )


def mask_edges(
    original: Any,
    seg_pred: Any,
    seg_gt: Any,
    label_idx: Any = 1,
    crop: bool = True,
    spacing: Any = None,
    always_return_as_numpy: Any = None,
) -> Any:
    """Both surfaces, in their common box with a margin of 1."""
    is_usual = crop and spacing is None and always_return_as_numpy is None
    require(
        is_usual and isinstance(seg_pred, Tensor),
        "only cropped edges of tensors, without areas, are supported",
    )
    maps = plain_array(seg_pred, 3), plain_array(seg_gt, 3)
    require(maps[0].shape == maps[1].shape, "the operands differ in shape or dtype")
    require(type(label_idx) is int, "label_idx must be an int")
    masks = [x if x.dtype == bool else x == label_idx for x in maps]
    table = ops.statistics(masks[0] | masks[1], 2)
    require(table.sizes[1], "both masks are empty")
    padded = (np.pad(mask[table.box(1)], 1) for mask in masks)
    return tuple(torch.from_numpy(under_structure(m, _CROSS, True, False) ^ m) for m in padded)


def surface_distance(
    original: Any,
    seg_pred: Any,
    seg_gt: Any,
    distance_metric: str = "euclidean",
    spacing: Any = None,
) -> Any:
    """In float64, since surface Dice compares distances with thresholds that they often equal."""
    require(
        type(seg_pred) is Tensor and distance_metric == "euclidean",
        "only Euclidean distances between plain tensors are supported",
    )
    sources, targets = plain_array(seg_pred, 3), plain_array(seg_gt, 3)
    require(sources.dtype == targets.dtype == bool, "both operands must be bool")
    require(sources.shape == targets.shape, "the operands differ in shape or dtype")
    require_rows(sources.shape)
    counts = [np.count_nonzero(mask) for mask in (sources, targets)]
    require(min(counts) > 0, "a surface is empty")
    require(
        sources.size <= _MOST_VOXELS_A_POINT * sum(counts),
        "the surfaces are so sparse that MONAI is as quick",
    )
    steps = np.broadcast_to(np.asarray(1 if spacing is None else spacing, float), 3).tolist()
    distances = ops.distances_in_float64(~targets, steps)
    return torch.from_numpy(distances[sources]).float()


def distance_field(original: Any, self: Any, img: Any) -> Any:
    from monai.utils import convert_to_dst_type

    x = plain_tensor(img.detach(), 5)
    require(
        x.shape[1] == 1 and x.dtype == torch.float32, "the input must be one channel of float32"
    )
    field = distance_transform3d(x > 0.5, signed=True).abs_()
    for sample in field:
        if sample[0, 0, 0, 0] == inf:  # it is all foreground, or all background
            sample.zero_()
    return convert_to_dst_type(field, img)[0]
