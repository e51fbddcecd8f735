"""Gathers and weighted sums. An op and its backward are each other's adjoint."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor

from ..core.call import call
from ..core.records import Overload, find_ops
from . import fake
from .adjoint import by_adjoint
from .batching import fold_into_batch


@dataclass(frozen=True)
class Linear:
    size: fake.SizeRule

    def overloads(self, name: str) -> list[Overload]:
        forward, backward = find_ops(name, "{}", "_{}_backward")

        def forward_again(grad: Tensor, _size: Any, _layout: bool, *rest: Any) -> Tensor:
            return forward(grad, *rest[2:])  # past backward's own size and layout

        return [
            Overload(
                forward,
                partial(fake.output, self.size),
                fold_into_batch,
                by_adjoint(forward, partial(call, backward)),
            ),
            Overload(backward, fake.gradient, fold_into_batch, by_adjoint(backward, forward_again)),
        ]
