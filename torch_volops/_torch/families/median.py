"""The median family. Once it knows which voxel holds each median, it is unpooling's gather."""

from functools import partial
from typing import Any

import torch
from torch import DispatchKeySet, Tensor

from ..core import shapes
from ..core.call import call
from ..core.records import Overload, find_ops
from . import fake
from .batching import fold_into_batch


class Median:
    def overloads(self, name: str) -> list[Overload]:
        values, indices = find_ops(name, "{}", "_{}_indices")
        (gather,) = find_ops("max_unpool3d", "_{}_backward")

        def gathered(keys: DispatchKeySet | None, input: Tensor, args: Any) -> Tensor:
            chosen = call(indices, input.detach(), *args)
            return call(gather, input, chosen, input.shape[-3:], shapes.is_channels_last(input))

        return [
            Overload(values, partial(fake.output, shapes.same_size), fold_into_batch, gathered),
            Overload(indices, _fake_indices, fold_into_batch),
        ]


def _fake_indices(input: Tensor, *_: Any) -> Tensor:
    return fake.empty(input, input.shape[-3:], shapes.is_channels_last(input), torch.int64)
