"""Derivatives of every order, forward and reverse, for ops that are linear in their first tensor.

A tangent goes through the same map, and a gradient through the adjoint map, which is again one of
our ops. Max pooling is linear once its offsets are known.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import DispatchKeySet, Tensor

from ..core import torch_internals as internals
from ..core.records import Differentiate
from ..core.shapes import is_channels_last
from ..core.torch_internals import OpOverload


@dataclass(frozen=True)
class _Rule:
    """`rest` is the op's arguments after the first, led by the offsets if the op finds them."""

    op: OpOverload
    tangent: OpOverload  # (tangent, *rest)
    adjoint: Callable[..., Tensor]  # (grad, the input's (D, H, W), its layout, *rest)
    places: list[int]  # of the tensors in `rest`


def _restored(
    ctx: Any, tensors: Sequence[Tensor]
) -> tuple[_Rule, Sequence[int], bool, Sequence[Any]]:
    rule, size, layout, rest = ctx.saved
    if rule.places:
        rest = rest.copy()
        for place, tensor in zip(rule.places, tensors, strict=True):
            rest[place] = tensor
    return rule, size, layout, rest


class Volops(internals.Function):
    @staticmethod
    def forward(
        ctx: Any, input: Tensor, job: tuple[_Rule, DispatchKeySet | None, Sequence[Any]]
    ) -> Any:
        rule, keys, rest = job
        result = internals.below_function(rule.op, keys, input, rest)
        if rule.places:
            rest = [result[1], *rest] if type(result) is tuple else list(rest)
            tensors = []
            for place in rule.places:
                tensors.append(rest[place])
                rest[place] = None
            ctx.save_for_backward(*tensors)
            ctx.save_for_forward(*tensors)
        ctx.set_materialize_grads(False)
        ctx.saved = rule, list(input.shape)[-3:], is_channels_last(input), rest
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, None]:
        if grad is None:
            return None, None
        rule, size, layout, rest = _restored(ctx, ctx.saved_tensors)
        return rule.adjoint(grad, size, layout, *rest), None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Any:
        with internals.in_jvp(ctx) as saved:
            rule, _size, _layout, rest = _restored(ctx, saved)
            result = rule.tangent(tangent, *rest)
        return result if rule.tangent is rule.op else (result, None)


def by_adjoint(
    op: OpOverload, adjoint: Callable[..., Tensor], tangent: OpOverload | None = None
) -> Differentiate:
    tangent = tangent or op
    rule = _Rule(op, tangent, adjoint, internals.tensors_after_input(tangent))

    def differentiate(keys: DispatchKeySet | None, input: Tensor, rest: tuple[Any, ...]) -> Any:
        return internals.apply(Volops, input, (rule, keys, rest))

    return differentiate
