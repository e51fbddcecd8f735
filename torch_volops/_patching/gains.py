"""Leaves the calls that we could serve, but no sooner than the original.

`--suites losses` looks for calls that these rules let through and that lose.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

from .tally import LEAST_VOXELS, require

IS_ON = LEAST_VOXELS > 0  # tests turn the rules off, to reach our kernels with small inputs
LITTLE_WORK = "it is so little work that the original is as quick"
THIN = "the input is one line, or its last axis is short. Move a long axis last"
SHORT_ROW = 16


def require_gain(condition: Any, otherwise: str = LITTLE_WORK) -> None:
    require(condition or not IS_ON, otherwise)


def is_line(shape: Sequence[int]) -> bool:
    return sum(length > 1 for length in shape) <= 1


def require_rows(shape: Sequence[int]) -> None:
    """Our vectors lie along the last axis."""
    require_gain(shape[-1] >= SHORT_ROW and not is_line(shape), THIN)


def require_many_rows(shape: Sequence[int]) -> None:
    """A filter along the last axis has a row in each lane."""
    require_gain(prod(shape[:-1]) >= SHORT_ROW, "it has under 16 rows")


def share_of_changes(x: Any) -> float:
    """Between neighbours, in a row through the middle."""
    row = x[tuple(length // 2 for length in x.shape[:-1])][:1024]
    return int((row[1:] != row[:-1]).sum()) / len(row)


def require_runs(labels: Any) -> None:
    """Our measurements take a run of one label at a time."""
    require_rows(labels.shape)
    require_gain(labels.size >= 1 << 17)
    require_gain(share_of_changes(labels) < 1 / 3, "the labels change every few voxels")
