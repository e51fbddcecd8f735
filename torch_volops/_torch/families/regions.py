"""The regions family. Its ops take masks and label maps, and have no derivative."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import torch
from torch import Tensor

from ..core import shapes
from ..core.records import Overload, find_ops
from . import fake
from .batching import fold_into_batch


def _volume(input: Tensor, dtype: torch.dtype) -> Tensor:
    return fake.empty(input, input.shape[-3:], shapes.is_channels_last(input), dtype)


def _table(input: Tensor, dtype: torch.dtype, *tail: int) -> Tensor:
    return input.new_empty((*input.shape[:-3], *tail), dtype=dtype)


def cleaned(input: Tensor, *_: Any) -> Tensor:
    return _volume(input, input.dtype)


def distances(input: Tensor, *_: Any) -> Tensor:
    return _volume(input, torch.float32)


def distances_with_indices(input: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return distances(input), _volume(input, torch.int64)


def double_distances(input: Tensor, *_: Any) -> Tensor:
    return _volume(input, torch.float64)


def double_distances_with_indices(input: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return double_distances(input), _volume(input, torch.int64)


def components(input: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    dtype = torch.int32 if prod(input.shape[-3:]) < 2**31 else torch.int64
    return _volume(input, dtype), _table(input, torch.int64)


def statistics(labels: Tensor, image: Tensor | None, rows: int) -> tuple[Tensor, ...]:
    return (
        _table(labels, torch.int64, rows),
        *(_table(labels, dtype, rows, 3) for dtype in (torch.int64, torch.int64, torch.float64)),
        *(_table(labels, torch.float64, rows) for _ in range(4)),
    )


def metrics(
    prediction: Tensor, target: Tensor, spacing: Any, rows: int, *_: Any
) -> tuple[Tensor, ...]:
    return tuple(_table(prediction, torch.float64, rows) for _ in range(5))


@dataclass(frozen=True)
class Regions:
    results: Callable[..., Any]  # one of the fake kernels above
    with_indices: Callable[..., Any] | None = None

    def overloads(self, name: str) -> list[Overload]:
        kernels = {"{}": self.results, "{}_with_indices": self.with_indices}
        return [
            Overload(find_ops(name, pattern)[0], kernel, fold_into_batch)
            for pattern, kernel in kernels.items()
            if kernel
        ]
