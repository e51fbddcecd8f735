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

from . import _onnx, _ops, _tracing
from . import _torch_internals as internals
from ._call import KERNELS, Differentiate, Kernels, call
from ._library import registry
from ._shapes import Ints, is_channels_last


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

    # Compiled autograd asks for this, which only the public Function has.
    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)


internals.hide_from_dynamo(Volops.backward)


def register(op: OpOverload, differentiate: Differentiate, follows_operands: bool = False) -> None:
    export = partial(_onnx.with_stand_in, op, _ops.STAND_INS.get(op))

    def kernel(keys: DispatchKeySet, input: Tensor, *rest: Any) -> Any:
        if internals.exporting_to_onnx(input):
            return export(input, *rest)
        if kernels.needs_derivative(input, rest):
            return differentiate(keys, input, rest)
        return internals.below_autograd(op, keys, input, rest)

    def trace(*args: Any) -> Any:
        return export(*args) if torch.onnx.is_in_onnx_export() else _tracing.record(op, *args)

    internals.hide_from_dynamo(kernel)
    kernels = Kernels(differentiate, export, trace, _places_after_input(op), follows_operands)
    KERNELS[id(op)] = kernels
    registry.impl(op, kernel, "Autograd", with_keyset=True)
    registry.impl(op, trace, "Tracer")


def _places_after_input(op: OpOverload) -> list[int]:
    return [place - 1 for place in internals.tensor_places(op)[1:]]


def _register_rule(
    op: OpOverload, adjoint: Callable[..., Tensor], tangent: OpOverload | None = None
) -> Differentiate:
    tangent = tangent or op
    rule = _Rule(op, tangent, adjoint, _places_after_input(tangent))

    def differentiate(keys: DispatchKeySet | None, input: Tensor, rest: tuple[Any, ...]) -> Any:
        return internals.apply(Volops, input, (rule, keys, rest))

    register(op, differentiate)
    return differentiate


def _register_linear(op: _ops.Linear) -> None:
    _register_rule(op.forward, partial(call, op.backward))
    _register_rule(op.backward, lambda grad, _size, _layout, *rest: op.forward(grad, *rest[2:]))


def _register_select(op: _ops.Select) -> None:
    def to_chosen(grad: Tensor, size: Ints, layout: bool, offsets: Tensor, *args: Any) -> Tensor:
        return call(op.backward, grad, offsets, size, layout, *args)

    with_offsets = _register_rule(op.with_offsets, to_chosen, tangent=op.gather)

    def with_indices(
        keys: DispatchKeySet | None, input: Tensor, args: tuple[Any, ...]
    ) -> tuple[Tensor, Tensor]:
        output, offsets = with_offsets(keys, input, args)
        like = input.shape[-3:], is_channels_last(input)
        return output, op.indices(output.detach(), offsets, *like, *args)

    register(op.values, lambda keys, input, args: with_offsets(keys, input, args)[0])
    register(op.with_indices, with_indices)
    _register_rule(op.gather, to_chosen)
    _register_rule(
        op.backward,
        lambda grad, _size, _layout, offsets, *rest: op.gather(grad, offsets, *rest[2:]),
    )
    registry.impl(op.indices, torch.library.fallthrough_kernel, "Autograd")


def _register_scatter(op: _ops.Scatter) -> None:
    def gather(grad: Tensor, size: Ints, layout: bool, indices: Tensor, *_: Any) -> Tensor:
        return call(op.backward, grad, indices, size, layout)

    _register_rule(op.forward, gather)
    _register_rule(op.sum, gather)
    _register_rule(op.backward, lambda grad, size, _, indices, *rest: op.sum(grad, indices, size))


for _op in _ops.OPS:
    if isinstance(_op, _ops.Select):
        _register_select(_op)
    elif isinstance(_op, _ops.Linear):
        _register_linear(_op)
    elif isinstance(_op, _ops.Scatter):
        _register_scatter(_op)
    elif isinstance(_op, _ops.Vote):
        register(_op.forward, partial(internals.below_autograd, _op.forward))
