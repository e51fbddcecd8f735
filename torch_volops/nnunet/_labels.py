"""Scores and components, in one pass for all labels."""

from functools import reduce
from operator import ior
from typing import Any

import numpy as np

from .._native import ops
from .._patching.gains import require_gain, require_rows
from .._patching.operands import CONNECTIVITIES, plain_array
from .._patching.tally import require

_MOST_LABELS = 1024  # the confusion matrix has a row for each pair


def _as_labels(x: Any) -> Any:
    with np.errstate(invalid="ignore"):
        labels = x.astype(np.uint16)
    require(np.array_equal(labels, x), "a label is negative, too large, or no integer")
    return labels


def _confusion(reference: Any, prediction: Any) -> Any:
    require(reference.shape == prediction.shape, "the operands differ in shape or dtype")
    maps = [_as_labels(plain_array(x[0], 3, least=1)) for x in (reference, prediction)]
    count = int(max(x.max() for x in maps)) + 1
    require(count <= _MOST_LABELS, "a label is too large. Number the labels from 0 on")
    pairs = np.multiply(maps[0], count, dtype=np.int32)
    pairs += maps[1]
    return ops.statistics(pairs, count**2).sizes.reshape(count, count)


def compute_metrics(
    original: Any,
    reference_file: str,
    prediction_file: str,
    image_reader_writer: Any,
    labels_or_regions: Any,
    ignore_label: Any = None,
) -> Any:
    require_gain(len(labels_or_regions) >= 3, "with one or two labels the original is as quick")
    files = reference_file, prediction_file
    confusion = _confusion(*(image_reader_writer.read_seg(file)[0] for file in files))
    labels = np.arange(len(confusion))
    confusion[labels == ignore_label] = 0
    metrics = {}
    for region in labels_or_regions:
        inside = np.isin(labels, region)
        true, predicted = confusion[inside].sum(), confusion[:, inside].sum()
        both = confusion[inside][:, inside].sum()
        either = true + predicted - both
        metrics[region] = {
            "Dice": 2 * both / (true + predicted) if either else np.nan,
            "IoU": both / either if either else np.nan,
            "FP": predicted - both,
            "TP": both,
            "FN": true - both,
            "TN": confusion.sum() - either,
            "n_pred": predicted,
            "n_ref": true,
        }
    return {"reference_file": files[0], "prediction_file": files[1], "metrics": metrics}


def keep_largest(
    original: Any, segmentation: Any, labels_or_regions: Any, background_label: Any = 0
) -> Any:
    """All that tie for the largest, found within the labels' box."""
    require(isinstance(segmentation, np.ndarray), "the input must be a NumPy array")
    plain_array(segmentation, 3)
    regions = labels_or_regions if isinstance(labels_or_regions, list) else [labels_or_regions]
    labels = [label for region in regions for label in np.ravel(region).tolist()]
    require(labels, "its list of labels is empty")
    mask = reduce(ior, (segmentation == label for label in labels))
    table, result = ops.statistics(mask, 2), np.copy(segmentation)
    if table.sizes[1]:
        box = table.box(1)
        size = int(np.count_nonzero(ops.keep_largest(mask[box], 26)))
        result[box][mask[box] != ops.remove_small(mask[box], size, 26)] = background_label
    return result


def label_with_sizes(original: Any, binary_image: Any, connectivity: Any = None) -> Any:
    mask = plain_array(binary_image, 3)
    require(mask.dtype == bool, "the input must be bool")
    require(connectivity in CONNECTIVITIES, "connectivity must be None, 1, 2 or 3")
    require_rows(mask.shape)
    components, count = ops.components(mask, CONNECTIVITIES[connectivity])
    sizes = ops.statistics(components, count + 1).sizes
    return components, dict(enumerate(sizes[1:], 1))
