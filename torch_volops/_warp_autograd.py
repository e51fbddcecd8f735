"""Derivatives of the warp family, of every order, forward and reverse.

Take the sum of `grad` times the warped `input`. Its gradients by `grad`, by `input` and by the
coordinates are the ops `derivative`, `backward` and `slopes`. The sum is linear in each coordinate
within a cell, so one more derivative only adds an axis to `axes`, and the three ops close the set.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKeySet
from torch._ops import OpOverload

from . import _ops
from . import _torch_internals as internals
from ._autograd import register
from ._call import call
from ._pooling import adaptive_avg_pool3d
from ._shapes import is_channels_last, per_axis


@dataclass(frozen=True)
class _Sampling:
    """The arguments that the three ops share."""

    op: _ops.Warp
    size: Sequence[int]  # of the input
    channels_last: bool
    axes: int
    coordinates: Sequence[Any]
    options: Sequence[Any]  # those before `fill`
    fill: float

    @property
    def mode(self) -> str:
        return self.options[0 if self.op.takes_grid else 1]

    def sample(self, input: Tensor) -> Tensor:
        return call(self.op.derivative, input, *self._rest())

    def spread(self, grad: Tensor) -> Tensor:
        return call(self.op.backward, grad, self.size, self.channels_last, *self._rest())

    def slopes(self, input: Tensor, grad: Tensor) -> Tensor:
        return call(self.op.slopes, input, grad, *self._rest())

    def along(self, motion: Tensor | None, like: Tensor) -> Iterator[tuple["_Sampling", Tensor]]:
        """For each axis that has an effect: one more derivative, and the motion along it."""
        for axis in range(3):
            if motion is not None and self.mode != "nearest" and not self.axes >> axis & 1:
                own = motion[..., 2 - axis] if self.op.takes_grid else motion[:, axis]
                yield replace(self, axes=self.axes | 1 << axis), own[:, None].to(like.dtype)

    def _rest(self) -> tuple[Any, ...]:
        return self.axes, *self.coordinates, *self.options, self.fill


def _total(terms: Sequence[Tensor]) -> Tensor | None:
    return reduce(torch.add, terms) if terms else None


def _indices(size: Sequence[int], like: Tensor) -> Iterator[Tensor]:
    """The index along each axis, shaped to broadcast over (D, H, W)."""
    for axis, length in enumerate(size):
        yield torch.arange(length, dtype=like.dtype, device=like.device).view(-1, *[1] * (2 - axis))


def _motion(sampling: _Sampling, tangents: Sequence[Tensor | None]) -> Tensor | None:
    """How each point moves, from the tangents of the coordinates."""
    if sampling.op.takes_grid or tangents[0] is None:
        return tangents[-1]
    matrix = tangents[0][..., None, None, None].to(
        torch.promote_types(tangents[0].dtype, torch.float32)
    )
    size = per_axis("size", sampling.options[0], 0)
    terms = [matrix[:, :, axis] * index for axis, index in enumerate(_indices(size, matrix))]
    return _total([matrix[:, :, 3], *terms, *([] if tangents[1] is None else [tangents[1]])])


def _matrix_gradient(slopes: Tensor) -> Tensor:
    """Sums with our own pooling, whose bits do not depend on the number of threads."""
    depth, height, width = slopes.shape[2:]
    if slopes.numel() == 0:
        return slopes.new_zeros(slopes.shape[0], 3, 4)
    columns = adaptive_avg_pool3d(slopes, (1, height, width))
    margins = [
        adaptive_avg_pool3d(slopes, (depth, 1, 1)),
        adaptive_avg_pool3d(columns, (1, height, 1)),
        adaptive_avg_pool3d(columns, (1, 1, width)),
    ]
    indices = _indices(slopes.shape[2:], slopes)
    weighted = [margin * index for margin, index in zip(margins, indices, strict=True)]
    means = [adaptive_avg_pool3d(part, 1).flatten(2) for part in (*weighted, margins[0])]
    return torch.cat(means, 2) * (depth * height * width)


def _coordinate_gradients(
    sampling: _Sampling, slopes: Tensor | None, needed: Sequence[bool]
) -> list[Any]:
    if slopes is None:
        return [None] * len(needed)
    if sampling.op.takes_grid:
        return [slopes]
    return [_matrix_gradient(slopes) if needed[0] else None, slopes if needed[1] else None]


def _restored(ctx: Any) -> tuple[_Sampling, _Sampling, Any, Any]:
    """Also gives the sampling for a tangent or a gradient of the input, which has no fill."""
    input, grad, *coordinates = ctx.saved_tensors
    sampling = replace(ctx.sampling, coordinates=coordinates)
    return sampling, replace(sampling, fill=0.0), input, grad


class VolopsWarp(internals.SingleLevelFunction):  # type: ignore[misc]
    """Is `derivative` if it has no `grad`, `backward` if it has no `input`, and else `slopes`."""

    @staticmethod
    def forward(ctx: Any, job: Any, input: Any, grad: Any, *coordinates: Any) -> Tensor:
        sampling, op, keys, args = job
        ctx.sampling = replace(sampling, coordinates=())
        ctx.set_materialize_grads(False)
        ctx.is_sample, ctx.is_spread = grad is None, input is None
        # The input's own gradient does not need the input.
        unneeded = ctx.is_sample and not any(ctx.needs_input_grad[3:])
        ctx.save_for_backward(None if unneeded else input, grad, *coordinates)
        ctx.save_for_forward(input, grad, *coordinates)
        return internals.below_function(op, keys, args[0], args[1:])

    @staticmethod
    def backward(ctx: Any, incoming: Tensor | None) -> tuple[Any, ...]:
        _, needs_input, needs_grad, *needed = ctx.needs_input_grad
        if incoming is None:
            return (None,) * len(ctx.needs_input_grad)
        sampling, unfilled, input, grad = _restored(ctx)
        to_input = to_grad = slopes = None
        if ctx.is_sample:
            to_input = sampling.spread(incoming) if needs_input else None
            slopes = sampling.slopes(input, incoming) if any(needed) else None
        elif ctx.is_spread:
            to_grad = unfilled.sample(incoming) if needs_grad else None
            slopes = unfilled.slopes(incoming, grad) if any(needed) else None
        else:
            steps = list(sampling.along(incoming, grad))
            to_input = _total([s.spread(grad * motion) for s, motion in steps if needs_input])
            to_grad = _total([s.sample(input) * motion for s, motion in steps if needs_grad])
            slopes = _total([s.slopes(input, grad * motion) for s, motion in steps if any(needed)])
        return None, to_input, to_grad, *_coordinate_gradients(sampling, slopes, needed)

    @staticmethod
    def jvp(ctx: Any, _: None, of_input: Any, of_grad: Any, *tangents: Any) -> Tensor | None:
        sampling, unfilled, input, grad = _restored(ctx)
        steps = sampling.along(_motion(sampling, tangents), grad if ctx.is_spread else input)
        if ctx.is_sample:
            terms = [s.sample(input) * motion for s, motion in steps]
            terms += [] if of_input is None else [unfilled.sample(of_input)]
            return _total(terms or [unfilled.sample(torch.zeros_like(input))])
        if ctx.is_spread:
            terms = [s.spread(grad * motion) for s, motion in steps]
            terms += [] if of_grad is None else [sampling.spread(of_grad)]
            return _total(terms or [sampling.spread(torch.zeros_like(grad))])
        terms = [s.slopes(input, grad * motion) for s, motion in steps]
        terms += [] if of_input is None else [unfilled.slopes(of_input, grad)]
        terms += [] if of_grad is None else [sampling.slopes(input, of_grad)]
        return _total(terms or [sampling.slopes(input, torch.zeros_like(grad))])

    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)


internals.hide_from_dynamo(VolopsWarp.backward)


def _differentiate(
    op: _ops.Warp,
    overload: OpOverload,
    keys: DispatchKeySet | None,
    first: Tensor,
    rest: tuple[Any, ...],
) -> Tensor:
    args = internals.with_defaults(overload, (first, *rest))
    if overload is op.backward:
        input, (grad, size, layout, *shared) = None, args
    else:
        input, size, layout = first, first.shape[-3:], is_channels_last(first)
        grad = args[1] if overload is op.slopes else None
        shared = [0, *args[1:]] if overload is op.forward else args[1 + (grad is not None) :]
    count = len(op.roles)
    coordinates = shared[1 : 1 + count]
    sampling = _Sampling(
        op, list(size), layout, shared[0], coordinates, shared[1 + count : -1], shared[-1]
    )
    if sampling.mode == "labels":
        return internals.below_autograd(overload, keys, first, rest)
    return internals.apply(VolopsWarp, (sampling, overload, keys, args), input, grad, *coordinates)


for _op in _ops.OPS:
    if isinstance(_op, _ops.Warp):
        for _overload in _op.overloads:
            register(_overload, partial(_differentiate, _op, _overload), follows_operands=True)
