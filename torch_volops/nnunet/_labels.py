"""Scores and components, in one pass for all labels."""

from functools import reduce
from operator import ior
from typing import Any

import numpy as np
import torch

from .._patching.operands import CONNECTIVITIES, box_of, plain, statistics_of_all
from .._patching.tally import require
from .._torch.functions.measures import label_statistics3d
from .._torch.functions.regions import connected_components3d, keep_largest3d, remove_small3d

_MOST_LABELS = 1023  # the confusion matrix has a row for each pair


def _confusion(reference: Any, prediction: Any) -> Any:
    require(reference.shape == prediction.shape, "the operands differ")
    maps = plain(reference[0], 3), plain(prediction[0], 3)
    count = max(len(statistics_of_all(x, _MOST_LABELS).count) for x in maps)
    pairs = torch.add(maps[1].float(), maps[0].float(), alpha=count)
    return label_statistics3d(pairs, num_labels=count**2).count.view(count, count).numpy()


def compute_metrics(
    original: Any,
    reference_file: str,
    prediction_file: str,
    image_reader_writer: Any,
    labels_or_regions: Any,
    ignore_label: Any = None,
) -> Any:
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
    require(isinstance(segmentation, np.ndarray), "the input is no array")
    plain(segmentation, 3)
    regions = labels_or_regions if isinstance(labels_or_regions, list) else [labels_or_regions]
    labels = [label for region in regions for label in np.ravel(region).tolist()]
    require(labels, "it names no label")
    mask = torch.from_numpy(reduce(ior, (segmentation == label for label in labels)))
    table, result = label_statistics3d(mask, num_labels=2), np.copy(segmentation)
    if table.count[1]:
        box = box_of(table.start[1], table.stop[1])
        size = int(np.count_nonzero(keep_largest3d(mask[box]).numpy()))
        result[box][mask[box].numpy() != remove_small3d(mask[box], size).numpy()] = background_label
    return result


def label_with_sizes(original: Any, binary_image: Any, connectivity: Any = None) -> Any:
    mask = plain(binary_image, 3)
    require(mask.dtype == torch.bool, "the input is no mask")
    require(connectivity in CONNECTIVITIES, "the connectivity is not a usual one")
    components, count = connected_components3d(mask, CONNECTIVITIES[connectivity])
    sizes = label_statistics3d(components, num_labels=int(count) + 1).count
    return components.numpy(), dict(enumerate(sizes[1:].numpy(), 1))
