"""Derivatives of every order, forward and reverse.

Each op is linear in its first tensor once offsets are fixed. So a tangent goes through the same map
and a gradient through the adjoint map, which is again one of our ops.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKeySet
from torch._ops import OpOverload

from . import _onnx, _ops
from . import _torch_internals as internals
from ._library import registry
from ._shapes import is_channels_last


@dataclass(frozen=True)
class _Rule:
    """`rest` is the op's arguments after the first, led by the offsets if the op finds them."""

    op: OpOverload
    tangent: Callable[..., Tensor]  # (tangent, *rest)
    adjoint: Callable[..., Tensor]  # (grad, the input's (D, H, W) and layout, *rest)


def _restored(ctx: Any) -> list[Any]:
    saved = iter(ctx.saved_tensors)
    return [next(saved) if arg is Tensor else arg for arg in ctx.rest]


class Volops(internals.SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, input: Tensor, rule: _Rule, keys: DispatchKeySet, rest: tuple[Any, ...]
    ) -> Any:
        result = internals.below_function(rule.op, keys, input, *rest)
        ctx.selects = isinstance(result, tuple)
        if ctx.selects:
            ctx.mark_non_differentiable(result[1])
            rest = (result[1], *rest)
        ctx.set_materialize_grads(False)
        ctx.rule = rule
        ctx.like = (input.shape[-3:], is_channels_last(input))
        ctx.rest = [Tensor if isinstance(arg, Tensor) else arg for arg in rest]
        tensors = [arg for arg in rest if isinstance(arg, Tensor)]
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, None, None, None]:
        if grad is not None:
            grad = ctx.rule.adjoint(grad, ctx.like, *_restored(ctx))
        return grad, None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: Any) -> Any:
        result = ctx.rule.tangent(tangent, *_restored(ctx))
        return (result, None) if ctx.selects else result


def _register(op: OpOverload, differentiate: Callable[..., Any]) -> None:
    def kernel(keys: DispatchKeySet, input: Tensor, *rest: Any) -> Any:
        if internals.exporting_to_onnx(input):
            return _onnx.with_standard_ops(op, input, *rest)
        if internals.needs_derivative(input):
            return differentiate(keys, input, rest)
        return internals.below_autograd(op, keys, input, *rest)

    registry.impl(op, kernel, "Autograd", with_keyset=True)


def _register_rule(
    op: OpOverload, adjoint: Callable[..., Tensor], tangent: OpOverload | None = None
) -> Callable[..., Any]:
    rule = _Rule(op, tangent or op, adjoint)

    def differentiate(keys: DispatchKeySet, input: Tensor, rest: tuple[Any, ...]) -> Any:
        return internals.apply(Volops, input, rule, keys, rest)

    _register(op, differentiate)
    return differentiate


def _register_linear(op: _ops.Linear) -> None:
    _register_rule(op.forward, lambda grad, like, *args: op.backward(grad, *like, *args))
    _register_rule(op.backward, lambda grad, _, size, layout, *args: op.forward(grad, *args))


def _register_select(op: _ops.Select) -> None:
    def route(grad: Tensor, like: tuple[Any, ...], offsets: Tensor, *args: Any) -> Tensor:
        return op.backward(grad, offsets, *like, *args)

    with_offsets = _register_rule(op.with_offsets, route, tangent=op.gather)

    def with_indices(
        keys: DispatchKeySet, input: Tensor, args: tuple[Any, ...]
    ) -> tuple[Tensor, Tensor]:
        output, offsets = with_offsets(keys, input, args)
        return output, op.indices(
            output.detach(), offsets, input.shape[-3:], is_channels_last(input), *args
        )

    _register(op.values, lambda *call: with_offsets(*call)[0])
    _register(op.with_indices, with_indices)
    _register_rule(op.gather, route)
    _register_rule(
        op.backward, lambda grad, _, offsets, size, layout, *args: op.gather(grad, offsets, *args)
    )
    registry.impl(op.indices, torch.library.fallthrough_kernel, "Autograd")


for _linear in _ops.LINEAR:
    _register_linear(_linear)
for _select in _ops.SELECT:
    _register_select(_select)
for _scatter in (_ops.UNPOOL, _ops.UNPOOL_SUM):
    _register_rule(
        _scatter, lambda grad, like, indices, *_: _ops.UNPOOL_BACKWARD(grad, indices, *like)
    )
_register_rule(
    _ops.UNPOOL_BACKWARD, lambda grad, like, indices, *_: _ops.UNPOOL_SUM(grad, indices, like[0])
)
