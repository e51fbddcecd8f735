"""Tables with a row for each label: statistics of one map, and scores of one against another."""

from math import inf
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._native.errors import refuse
from ..._native.library import LIMITS
from ..core.arguments import (
    Ratio,
    fx_leaf,
    integer,
    is_sequence,
    numbers,
    public,
    real,
    reals,
    shown,
    tensor,
    voxel_size,
)
from ..core.call import call
from ..core.registration import define
from ..families import Regions, regions
from .pooling import adaptive_max_pool3d

volops = torch.ops.volops

define("label_statistics3d", Regions(regions.statistics))
define("surface_metrics3d", Regions(regions.metrics))


@public
class LabelStatistics(NamedTuple):
    count: Tensor  # type: ignore[assignment]  # it hides tuple.count
    start: Tensor
    stop: Tensor
    centroid: Tensor
    mean: Tensor | None
    std: Tensor | None
    min: Tensor | None
    max: Tensor | None


@public
class SurfaceMetrics(NamedTuple):
    dice: Tensor
    hausdorff: Tensor
    hausdorff_percentile: Tensor
    average_distance: Tensor
    surface_dice: Tensor


def _largest_label(labels: Tensor) -> float:
    if labels.numel() == 0:
        return 0
    largest = adaptive_max_pool3d(labels.detach(), 1).double().max().item()
    return largest if largest == largest else _largest_label(labels.nan_to_num(0, inf))


def _rows(num_labels: int | None, *maps: Tensor) -> int:
    if num_labels is not None:
        return integer("num_labels", num_labels, "an int or None")
    largest = max(0, *map(_largest_label, maps))
    if largest >= LIMITS.table_rows:
        refuse(
            ValueError,
            f"the largest label must be under {LIMITS.table_rows} for a table with a row for "
            f"each, got {largest:.0f}. Give num_labels to ignore it",
        )
    return int(largest) + 1


@fx_leaf
def label_statistics3d(
    labels: Tensor,
    image: Tensor | None = None,
    *,
    num_labels: int | None = None,
    spacing: Ratio = 1,
) -> LabelStatistics:
    """The size, box and centre of each label, and the image's values within it.

    Args:
        labels: (N, C, D, H, W), (C, D, H, W) or (D, H, W), of any real, integer or bool dtype.
        image: of the same shape, and any such dtype.
        spacing: the size of a voxel, as one number or as (D, H, W). It gives `centroid` its
            units. `count`, `start` and `stop` stay in voxels.
        num_labels: rows are labels 0 to `num_labels - 1`, and other values are ignored. The default
            goes through the largest label, which synchronises a GPU.

    Returns:
        A named tuple of tensors with the leading dimensions, then the rows. `count`, `start` and
        `stop` are int64, and the rest float64. `start`, `stop` and `centroid` end in (D, H, W).
        `mean`, `std` (of the population), `min` and `max` are None without an image. An absent
        label has zeros and NaN.

    Example:
        >>> table = torch_volops.label_statistics3d(torch.tensor([[[0, 2, 2, 2]]]))
        >>> table.count, table.centroid[2].tolist()
        (tensor([1, 0, 3]), [0.0, 0.0, 2.0])
    """
    if image is not None:
        image = tensor("image", image)
    table = call(volops.label_statistics3d.default, labels, image, _rows(num_labels, labels))
    if (steps := voxel_size(spacing)) != [1, 1, 1]:
        table = (*table[:3], table[3] * table[3].new_tensor(steps), *table[4:])
    if image is None:
        table = (*table[:4], None, None, None, None)
    return LabelStatistics(*table)


@fx_leaf
def surface_metrics3d(
    prediction: Tensor,
    target: Tensor,
    spacing: Ratio = 1,
    *,
    num_labels: int | None = None,
    percentile: float = 95,
    tolerance: Ratio | Tensor = 1,
) -> SurfaceMetrics:
    """Five scores for each label, by MONAI's definitions, with no one-hot copy.

    A label's surface is its voxels with a face on another value or on the border.

    Args:
        prediction, target: label maps of one shape, as in `label_statistics3d`.
        spacing: the size of a voxel, as one number or as (D, H, W).
        num_labels: as in `label_statistics3d`.
        percentile: from 0 to 100, for `hausdorff_percentile`: the larger of the two directions'.
        tolerance: the distance within which a surface voxel counts for `surface_dice`. It is one
            number, or one for each row, the background's first.

    Returns:
        A named tuple of float64 tensors with the leading dimensions, then a row for each label:
        `dice`, `hausdorff`, `hausdorff_percentile`, `average_distance` and `surface_dice`. The last
        two pool both directions. A label that one side lacks gets 0, inf, inf, inf and 0. One that
        both lack gets NaN, as does row 0.

    Example:
        >>> prediction, target = torch.tensor([[[1, 1, 1, 0]]]), torch.tensor([[[1, 0, 0, 0]]])
        >>> scores = torch_volops.surface_metrics3d(prediction, target)
        >>> scores.dice[1].item(), scores.hausdorff[1].item()
        (0.5, 2.0)
    """
    op, target = volops.surface_metrics3d.default, tensor("target", target)
    if is_sequence(tolerance):
        op, each = volops._surface_metrics_by_label3d.default, numbers("tolerance", tolerance)
        rows = _rows(num_labels, prediction, target)
        rows = max(rows, len(each)) if num_labels is None else rows
        if each.shape != (rows,) or not (each >= 0).all():
            refuse(
                ValueError,
                f"tolerance must be a number from 0 on, or one for each of the {rows} rows, "
                f"got {shown(tolerance)}",
            )
        within: Any = each.to(prediction.device, torch.float32).expand(
            *[1, 1, *prediction.shape[:-3]][-2:], -1
        )
    else:
        rows, within = _rows(num_labels, prediction, target), real("tolerance", tolerance)
    options = reals("spacing", spacing), rows, real("percentile", percentile), within
    return SurfaceMetrics(*call(op, prediction, target, *options))
