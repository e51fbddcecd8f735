"""What the adapters share: another library's operands as volumes, and its labels."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from .._native import arrays, backend, ops
from .._native.backend import Volume
from .._native.dtypes import as_dtype
from .tally import LEAST_VOXELS, require

CONNECTIVITIES = {None: 26, 1: 6, 2: 18, 3: 26}  # from scikit-image's


def _plain(value: Any, dims: int, least: int = LEAST_VOXELS) -> Volume:
    """An array, or a tensor of any subclass, as a plain one that shares its memory."""
    x: Any = value
    if backend.tensors and backend.tensors.holds(value):
        x = backend.tensors.plain(value)
        require(x is not None, "a tensor is sparse, nested, traced or of a special subclass")
        require(x.is_cpu, "a tensor is not on the CPU")
        require(
            not backend.tensors.needs_derivative(value),
            "it needs a gradient. If none is wanted, use torch.no_grad()",
        )
    else:
        require(
            type(value) in (np.ndarray, np.memmap), "each operand must be a plain array or a tensor"
        )
        x = arrays.to_numpy(value)
    require(as_dtype(x.dtype), "we have no kernel for this dtype. Use float32, or for labels uint8")
    require(x.ndim == dims, "only three-dimensional volumes are supported")
    require(
        prod(x.shape) >= max(least, 1),
        "the input has under 32,768 voxels, so there is nothing to gain",
    )
    return x


def plain_tensor(value: Any, dims: int) -> Any:
    """For a step that its library does in torch."""
    x = _plain(value, dims)
    assert backend.tensors
    return x if backend.is_tensor(x) else backend.tensors.from_numpy(x)


def plain_array(value: Any, dims: int, least: int = LEAST_VOXELS) -> Any:
    """For a step that its library does in NumPy. Torch's threads would hang after a fork."""
    x = _plain(value, dims, least)
    require(
        "bfloat" not in str(x.dtype),
        "we have no kernel for this dtype. Use float32, or for labels uint8",
    )
    return x.numpy() if backend.is_tensor(x) else x


def statistics_of_all(labels: Any, most: int) -> ops.Statistics:
    """For one array, if every value is a label from 0 to `most`."""
    largest = ops.largest(labels)
    require(0 <= largest <= most, "a label is negative or too large. Number the labels from 0 on")
    table = ops.statistics(labels, int(largest) + 1)
    require(table.sizes.sum() == labels.size, "a label is negative, or no integer")
    return table


def erase_lost(labels: Any, kept: Any, applied: Sequence[int] | None) -> None:
    """Zeroes the voxels that `kept` lacks in an array, for the `applied` labels or for all."""
    lost = labels != kept
    values = labels[lost]
    lost[lost] = ~np.isnan(values) if applied is None else np.isin(values, applied)
    labels[lost] = 0
