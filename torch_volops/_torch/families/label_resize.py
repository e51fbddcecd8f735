"""Resizing into labels. It chooses, so it has no derivative."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..core import shapes
from ..core.records import Overload, find_ops
from . import fake
from .batching import fold_into_batch


@dataclass(frozen=True)
class LabelResize:
    among_channels: bool  # or else among the labels within each

    def overloads(self, name: str) -> list[Overload]:
        (op,) = find_ops(name, "{}")
        kernel = _fake_argmax if self.among_channels else partial(fake.output, shapes.given_size)
        return [Overload(op, kernel, fold_into_batch)]


def _fake_argmax(logits: Tensor, *given: Any) -> Tensor:
    *args, dtype, _round_logits = given
    resized = fake.output(shapes.given_size, logits, *args)
    if logits.dim() == 3:
        return resized.to(dtype or torch.uint8)
    dtype = dtype or shapes.label_dtype(logits.shape[-4])
    one_channel = logits.narrow(-4, 0, 1)
    return fake.empty(one_channel, resized.shape[-3:], shapes.is_channels_last(logits), dtype)
