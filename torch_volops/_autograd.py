"""Derivatives of every order, forward and reverse.

Each op is linear in its first tensor once offsets are fixed. So a tangent goes through the same map
and a gradient through the adjoint map, which is again one of our ops.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKeySet
from torch._ops import OpOverload

from . import _onnx, _ops
from . import _torch_internals as internals
from ._library import registry
from ._shapes import Ints, is_channels_last

# (dispatch keys, input, the other arguments)
Differentiate = Callable[[DispatchKeySet | None, Tensor, tuple[Any, ...]], Any]

_differentiate: dict[int, Differentiate] = {}


def call(op: OpOverload, input: Tensor, *rest: Any) -> Any:
    """The same as op(input, *rest). In eager mode it saves a trip through the dispatcher, which is
    half the cost of a small call.
    """
    if not internals.is_plain_eager(input):
        return op(input, *rest)
    if internals.needs_derivative(input):
        return _differentiate[id(op)](None, input, rest)
    return internals.below_autograd(op, None, input, rest)


@dataclass(frozen=True)
class _Rule:
    """`rest` is the op's arguments after the first, led by the offsets if the op finds them."""

    op: OpOverload
    tangent: OpOverload  # (tangent, *rest)
    adjoint: Callable[..., Tensor]  # (grad, the input's (D, H, W), its layout, *rest)
    places: list[int]  # of the tensors in `rest`


def _restored(ctx: Any) -> tuple[_Rule, Sequence[int], bool, Sequence[Any]]:
    rule, size, layout, rest = ctx.saved
    if rule.places:
        rest = rest.copy()
        for place, tensor in zip(rule.places, ctx.saved_tensors, strict=True):
            rest[place] = tensor
    return rule, size, layout, rest


class Volops(internals.SingleLevelFunction):  # type: ignore[misc]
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
        rule, size, layout, rest = _restored(ctx)
        return rule.adjoint(grad, size, layout, *rest), None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Any:
        rule, _size, _layout, rest = _restored(ctx)
        result = rule.tangent(tangent, *rest)
        return result if rule.tangent is rule.op else (result, None)


internals.hide_from_dynamo(Volops.backward)


def _register(op: OpOverload, differentiate: Differentiate) -> None:
    def kernel(keys: DispatchKeySet, input: Tensor, *rest: Any) -> Any:
        if internals.exporting_to_onnx(input):
            return _onnx.with_standard_ops(op, input, *rest)
        if internals.needs_derivative(input):
            return differentiate(keys, input, rest)
        return internals.below_autograd(op, keys, input, rest)

    internals.hide_from_dynamo(kernel)
    _differentiate[id(op)] = differentiate
    registry.impl(op, kernel, "Autograd", with_keyset=True)


def _register_rule(
    op: OpOverload, adjoint: Callable[..., Tensor], tangent: OpOverload | None = None
) -> Differentiate:
    tangent = tangent or op
    rule = _Rule(
        op, tangent, adjoint, [place - 1 for place in internals.tensor_places(tangent)[1:]]
    )

    def differentiate(keys: DispatchKeySet | None, input: Tensor, rest: tuple[Any, ...]) -> Any:
        return internals.apply(Volops, input, (rule, keys, rest))

    _register(op, differentiate)
    return differentiate


def _register_linear(op: _ops.Linear) -> None:
    _register_rule(op.forward, partial(call, op.backward))
    _register_rule(op.backward, lambda grad, _size, _layout, *rest: op.forward(grad, *rest[2:]))


def _register_select(op: _ops.Select) -> None:
    def route(grad: Tensor, size: Ints, layout: bool, offsets: Tensor, *args: Any) -> Tensor:
        return call(op.backward, grad, offsets, size, layout, *args)

    with_offsets = _register_rule(op.with_offsets, route, tangent=op.gather)

    def with_indices(
        keys: DispatchKeySet | None, input: Tensor, args: tuple[Any, ...]
    ) -> tuple[Tensor, Tensor]:
        output, offsets = with_offsets(keys, input, args)
        like = input.shape[-3:], is_channels_last(input)
        return output, op.indices(output.detach(), offsets, *like, *args)

    _register(op.values, lambda keys, input, args: with_offsets(keys, input, args)[0])
    _register(op.with_indices, with_indices)
    _register_rule(op.gather, route)
    _register_rule(
        op.backward,
        lambda grad, _size, _layout, offsets, *rest: op.gather(grad, offsets, *rest[2:]),
    )
    registry.impl(op.indices, torch.library.fallthrough_kernel, "Autograd")


for _linear in _ops.LINEAR:
    _register_linear(_linear)
for _select in _ops.SELECT:
    _register_select(_select)
for _scatter in (_ops.UNPOOL, _ops.UNPOOL_SUM):
    _register_rule(
        _scatter,
        lambda grad, size, layout, indices, *_: call(
            _ops.UNPOOL_BACKWARD, grad, indices, size, layout
        ),
    )
_register_rule(
    _ops.UNPOOL_BACKWARD,
    lambda grad, size, _layout, indices, *_: _ops.UNPOOL_SUM(grad, indices, size),
)
