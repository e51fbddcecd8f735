"""Max pooling. Forward saves each output's offset; backward and gather follow those."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import DispatchKeySet, Tensor

from ..core import shapes
from ..core.call import call
from ..core.records import Overload, find_ops
from ..core.shapes import Ints
from . import fake
from .adjoint import by_adjoint
from .batching import fold_into_batch


@dataclass(frozen=True)
class MaxPool:
    size: fake.SizeRule
    window: fake.SizeRule = shapes.kernel_window  # its taps decide how wide an offset is

    def overloads(self, name: str) -> list[Overload]:
        values, with_indices, with_offsets = find_ops(name, "{}", "{}_with_indices", "_{}_forward")
        backward, gather, indices = find_ops(name, "_{}_backward", "_{}_gather", "_{}_indices")

        def scatter(grad: Tensor, size: Ints, layout: bool, offsets: Tensor, *args: Any) -> Tensor:
            return call(backward, grad, offsets, size, layout, *args)

        def gather_again(grad: Tensor, _size: Ints, _: bool, offsets: Tensor, *rest: Any) -> Tensor:
            return gather(grad, offsets, *rest[2:])  # past backward's own size and layout

        tracking = by_adjoint(with_offsets, scatter, tangent=gather)

        def tracked_values(keys: DispatchKeySet | None, input: Tensor, args: Any) -> Tensor:
            return tracking(keys, input, args)[0]

        def tracked_indices(keys: DispatchKeySet | None, input: Tensor, args: Any) -> Any:
            output, offsets = tracking(keys, input, args)
            like = input.shape[-3:], shapes.is_channels_last(input)
            return output, indices(output.detach(), offsets, *like, *args)

        rows: list[Any] = [
            (values, partial(fake.output, self.size), tracked_values),
            (with_indices, self._fake_with_indices, tracked_indices),
            (with_offsets, self._fake_with_offsets, tracking),
            (backward, fake.gradient_past_operand, by_adjoint(backward, gather_again)),
            (gather, partial(fake.output_past_operand, self.size), by_adjoint(gather, scatter)),
            (indices, _fake_indices, None),
        ]
        return [
            Overload(op, kernel, fold_into_batch, derivative) for op, kernel, derivative in rows
        ]

    def _fake_with_indices(self, input: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
        return _beside(fake.output(self.size, input, *args), torch.int64)

    def _fake_with_offsets(self, input: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
        output = fake.output(self.size, input, *args)
        return _beside(output, shapes.offset_dtype(self.window(input.shape[-3:], *args)))


def _beside(output: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    return output, output.new_empty_strided(output.shape, output.stride(), dtype=dtype)


def _fake_indices(output: Tensor, offsets: Tensor, size: Ints, layout: bool, *args: Any) -> Tensor:
    return fake.empty(output, offsets.shape[-3:], layout, torch.int64)
