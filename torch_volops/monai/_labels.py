"""From logits to clean labels. As in MONAI, the cleaning changes its input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._native import ops
from .._patching.gains import require_rows
from .._patching.operands import CONNECTIVITIES, plain_array, plain_tensor, statistics_of_all
from .._patching.tally import require
from .._torch.functions.resizing import resize_argmax3d

_MOST_LABELS = 2**16
_VOXELS_IN_CACHE = 2**16


def as_discrete(
    original: Any, self: Any, img: Any, argmax: Any = None, *args: Any, **kwargs: Any
) -> Any:
    from monai.data import get_track_meta
    from monai.utils import convert_to_dst_type, convert_to_tensor

    require(
        self.argmax if argmax is None else argmax,
        "it takes no argmax, which is the only step that we speed up",
    )
    x = plain_tensor(img, 4)
    is_over_channels = self.kwargs.get("dim", 0) == 0 and self.kwargs.get("keepdim", True)
    require(
        is_over_channels and x.is_floating_point(),
        "only an argmax over the channels of floats is supported",
    )
    labels = resize_argmax3d(x, x.shape[1:], dtype=torch.int64)
    like = convert_to_tensor(img, track_meta=get_track_meta())
    return original(self, convert_to_dst_type(labels, like, torch.int64)[0], False, *args, **kwargs)


def _connectivity(given: Any) -> int:
    require(given in CONNECTIVITIES, "connectivity must be None, 1, 2 or 3")
    return CONNECTIVITIES[given]


def _erase_smaller(
    array: Any, labels: Any, applied: Sequence[int] | None, count: int, connectivity: int
) -> None:
    """Among equal components, NumPy's unstable sort of one label's sizes chooses, as in MONAI."""
    components, total = ops.components(labels, connectivity)
    table = ops.statistics(components, total + 1, labels)
    sizes, owners = table.sizes, table.max[1:]
    by_label = np.argsort(owners, kind="stable")
    present, starts = np.unique(owners[by_label], return_index=True)
    is_lost = np.zeros(len(sizes), bool)
    for label, numbers in zip(present, np.split(by_label + 1, starts)[1:], strict=True):
        if len(numbers) > count and (applied is None or label in applied):
            ranking = np.argsort(np.r_[0, sizes[numbers]])[::-1]
            is_lost[np.r_[0, numbers][ranking[count:]]] = True
    is_lost[0] = False
    if is_lost.any():
        slabs = (np.array_split(x, 1 + x.size // _VOXELS_IN_CACHE) for x in (array, components))
        for slab, numbers in zip(*slabs, strict=True):
            slab[is_lost.take(numbers)] = 0


def keep_largest(original: Any, self: Any, img: Any) -> Any:
    from monai.data import get_track_meta
    from monai.utils import convert_to_dst_type, convert_to_tensor

    channels, applied = len(plain_array(img, 4)), self.applied_labels
    is_one_hot = channels > 1 if self.is_onehot is None else self.is_onehot
    require(self.independent, "only independent=True is supported")
    require(is_one_hot or channels == 1, "the labels must be one channel, or one-hot")
    require(
        applied is None or all(isinstance(i, int) and i > 0 for i in applied),
        "applied_labels must be ints over 0",
    )
    require(
        not is_one_hot or max(applied or [0]) < channels,
        "applied_labels names a channel that the input lacks",
    )
    require(
        isinstance(self.num_components, int) and self.num_components > 0,
        "num_components must be a positive int",
    )
    require_rows(img.shape)
    options = self.num_components, _connectivity(self.connectivity)
    img = convert_to_tensor(img, track_meta=get_track_meta())
    x = plain_tensor(img, 4)
    if is_one_hot:
        for i in (i for i in range(1, channels) if x[i].sum() > 0) if applied is None else applied:
            _erase_smaller(x[i].numpy(), x[i].numpy() > 0, None, *options)
    else:
        _erase_smaller(x[0].numpy(), x[0].numpy(), applied, *options)
    return convert_to_dst_type(x, img)[0]


def fill_holes(
    original: Any, img_arr: Any, applied_labels: Any = None, connectivity: Any = None
) -> Any:
    """Label by label in MONAI's order, since each covers what it encloses, but within its box."""
    require(isinstance(img_arr, np.ndarray), "the input must be a NumPy array")
    x, connectivity = plain_array(img_arr, 4), _connectivity(connectivity or None)
    require(
        isinstance(applied_labels, tuple | list | None),
        "applied_labels must be a list, a tuple or None",
    )
    is_one_hot = len(x) > 1
    if is_one_hot:
        present = [i for i, channel in enumerate(img_arr) if channel.sum() > 0]
    else:
        table = statistics_of_all(x[0], _MOST_LABELS)
        present = table.sizes.nonzero()[0].tolist()
    labels = set(present if applied_labels is None else applied_labels)
    labels.discard(0)
    rows = range(len(x) if is_one_hot else _MOST_LABELS)
    require(
        all(isinstance(i, int) and i in rows for i in labels),
        "a label is negative or too large. Number the labels from 0 on",
    )
    for label in labels:
        if is_one_hot:
            img_arr[label] = ops.fill_holes(x[label] != 0, connectivity)
        elif label in present:
            box = img_arr[0][table.box(label)]
            mask = box == label
            box[ops.fill_holes(mask, connectivity) != mask] = label
    return img_arr
