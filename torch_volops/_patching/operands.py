"""What the adapters share: another library's operands as volumes, and its labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._torch.core import torch_internals as internals
from .._torch.core.arrays import from_array
from .._torch.functions.measures import LabelStatistics, label_statistics3d
from .._torch.functions.pooling import adaptive_max_pool3d
from .tally import require

# A call costs up to 0.2 ms before its kernels, in which the originals do about this many voxels.
LEAST_VOXELS = 1 << 15
CONNECTIVITIES = {None: 26, 1: 6, 2: 18, 3: 26}  # from scikit-image's


def plain(value: Any, dims: int) -> Tensor:
    """An array or a tensor of any subclass as a plain tensor, which may share its memory."""
    if type(value) in (np.ndarray, np.memmap):
        require(value.dtype.kind in "biuf" and value.itemsize <= 8, "the dtype is not one of ours")
        value = from_array("array", value)
    require(isinstance(value, Tensor), "an operand is no array or tensor")
    is_ordinary = value.layout is torch.strided and internals.can_be_read(value)
    require(is_ordinary, "a tensor is not an ordinary one")
    x = value.as_subclass(Tensor)
    require(x.is_cpu, "a tensor is not on the CPU")
    require(not internals.needs_derivative(x), "it needs a gradient")
    require(x.dim() == dims, "it is not three-dimensional")
    require(x.numel() >= LEAST_VOXELS, "the input is small")
    return x.detach()


def statistics_of_all(labels: Tensor, most: int) -> LabelStatistics:
    """For one volume, if every value is a label from 0 to `most`."""
    largest = adaptive_max_pool3d(labels, 1).item()
    require(0 <= largest <= most, "a label is out of range")
    table = label_statistics3d(labels, num_labels=int(largest) + 1)
    require(table.count.sum() == labels.numel(), "a label is negative, or no integer")
    return table


def box_of(start: Tensor, stop: Tensor) -> tuple[slice, ...]:
    return tuple(map(slice, start.tolist(), stop.tolist()))


def erase_lost(labels: Any, kept: Tensor, applied: Sequence[int] | None) -> None:
    """Zeroes the voxels that `kept` lacks in an array, for the `applied` labels or for all."""
    lost = labels != kept.numpy()
    values = labels[lost]
    lost[lost] = ~np.isnan(values) if applied is None else np.isin(values, applied)
    labels[lost] = 0
