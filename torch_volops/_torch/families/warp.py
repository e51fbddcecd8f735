"""The warp family. Its ops take a volume, then coordinates, then options that end in `fill`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import DispatchKeySet, Tensor

from ..core import shapes
from ..core import torch_internals as internals
from ..core.records import Overload, find_ops
from ..core.torch_internals import OpOverload
from . import fake
from .batching import fold_into_batch
from .warp_derivatives import Sample, Slopes, Spread
from .warp_sampling import Sampling, WarpOps


@dataclass(frozen=True)
class Warp:
    takes_grid: bool  # or else a matrix and a displacement

    def overloads(self, name: str) -> list[Overload]:
        forward, *private = find_ops(name, "{}", "_{}_derivative", "_{}_backward", "_{}_slopes")
        ops = WarpOps(self.takes_grid, *private)
        size = shapes.grid_size if self.takes_grid else shapes.warped_size
        rows: list[Any] = [
            (forward, partial(fake.output, size), _split_forward),
            (ops.derivative, partial(fake.output_past_operand, size), _split_derivative),
            (ops.backward, fake.gradient, _split_backward),
            (ops.slopes, self._fake_slopes, _split_slopes),
        ]
        return [
            Overload(op, kernel, fold_into_batch, partial(_differentiate, ops, op, split), True)
            for op, kernel, split in rows
        ]

    def _fake_slopes(self, input: Tensor, grad: Tensor, axes: int, *args: Any) -> Tensor:
        in_double = any(isinstance(t, Tensor) and t.dtype == torch.float64 for t in (input, *args))
        batch, _, *size = grad.shape
        shape = (batch, *size, 3) if self.takes_grid else (batch, 3, *size)
        return grad.new_empty(shape, dtype=torch.float64 if in_double else torch.float32)


# These split an op's arguments into its Function, the volumes that this takes, and the sampling.


def _split_forward(ops: WarpOps, input: Tensor, *shared: Any) -> Any:
    return _split_derivative(ops, input, 0, *shared)


def _split_derivative(ops: WarpOps, input: Tensor, *shared: Any) -> Any:
    return Sample, [input], ops.sampling(input.shape[-3:], shapes.is_channels_last(input), *shared)


def _split_backward(ops: WarpOps, grad: Tensor, *shared: Any) -> Any:
    return Spread, [grad], ops.sampling(*shared)


def _split_slopes(ops: WarpOps, input: Tensor, grad: Tensor, *shared: Any) -> Any:
    return Slopes, [input, grad], _split_derivative(ops, input, *shared)[2]


def _differentiate(
    ops: WarpOps,
    op: OpOverload,
    split: Any,
    keys: DispatchKeySet | None,
    first: Tensor,
    rest: tuple[Any, ...],
) -> Tensor:
    sampling: Sampling
    function, volumes, sampling = split(ops, *internals.with_defaults(op, (first, *rest)))
    if sampling.mode == "labels":
        return internals.below_autograd(op, keys, first, rest)
    compute = partial(internals.below_function, op, keys, first, rest)
    return internals.apply(function, (sampling, compute), *volumes, *sampling.coordinates)
