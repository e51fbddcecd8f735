"""The unpool family. Backward is a gather, whose adjoint adds up the repeats that forward drops."""

from functools import partial
from typing import Any

from torch import Tensor

from ..core.call import call
from ..core.records import Overload, find_ops
from ..core.shapes import Ints, adaptive_size
from . import fake
from .adjoint import by_adjoint
from .batching import fold_into_batch


class Unpool:
    def overloads(self, name: str) -> list[Overload]:
        forward, backward, summing = find_ops(name, "{}", "_{}_backward", "_{}_sum")

        def gather(grad: Tensor, size: Ints, layout: bool, indices: Tensor, *_: Any) -> Tensor:
            return call(backward, grad, indices, size, layout)

        def add_up(grad: Tensor, size: Ints, layout: bool, indices: Tensor, *_: Any) -> Tensor:
            return summing(grad, indices, size)

        scattered = partial(fake.output_past_operand, adaptive_size)
        return [
            Overload(forward, scattered, fold_into_batch, by_adjoint(forward, gather)),
            Overload(
                backward, fake.gradient_past_operand, fold_into_batch, by_adjoint(backward, add_up)
            ),
            Overload(summing, scattered, fold_into_batch, by_adjoint(summing, gather)),
        ]
