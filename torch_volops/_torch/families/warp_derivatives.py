"""Derivatives of the three ops of warp_sampling.py, forward and reverse.

Each Function takes a job, its volumes, and then the coordinates. In each `jvp`, the terms are those
of the product rule: one for each axis along which the points move, and one for each volume.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..core import torch_internals as internals
from .warp_sampling import Sampling, total

Job = tuple[Sampling, Callable[[], Tensor]]  # the second runs the op


def _run(ctx: Any, job: Job, for_backward: Any, for_forward: Any) -> Tensor:
    sampling, compute = job
    ctx.sampling = replace(sampling, coordinates=())  # tensors must go through torch's hooks
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*for_backward, *sampling.coordinates)
    ctx.save_for_forward(*for_forward, *sampling.coordinates)
    return compute()


def _restored(ctx: Any, saved: Sequence[Any], volumes: int) -> tuple[Any, ...]:
    return replace(ctx.sampling, coordinates=saved[volumes:]), *saved[:volumes]


def _times(values: Tensor, motion: Tensor) -> Tensor:
    """As in the slopes, what is not finite does not pass through a factor of zero."""
    finite = values.isfinite()
    wild = torch.where(finite | (motion == 0), 0, (values * motion).detach())
    return torch.where(finite, values, 0) * motion + wild


class Sample(internals.Function):
    @staticmethod
    def forward(ctx: Any, job: Job, input: Tensor, *coordinates: Any) -> Tensor:
        # Only the gradient of the coordinates needs the input.
        return _run(ctx, job, [input if any(ctx.needs_input_grad[2:]) else None], [input])

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Any, ...]:
        _, needs_input, *needed = ctx.needs_input_grad
        if grad is None:
            return (None,) * len(ctx.needs_input_grad)
        sampling, input = _restored(ctx, ctx.saved_tensors, 1)
        to_input = sampling.spread(grad) if needs_input else None
        slopes = sampling.slopes(input, grad) if any(needed) else None
        return None, to_input, *sampling.coordinate_gradients(slopes, needed)

    @staticmethod
    def jvp(ctx: Any, _: None, of_input: Tensor | None, *tangents: Any) -> Tensor | None:
        with internals.in_jvp(ctx) as saved:
            sampling, input = _restored(ctx, saved, 1)
            steps = sampling.along(sampling.motion(tangents), input)
            terms = [_times(step.sample(input), motion) for step, motion in steps]
            if of_input is not None:
                terms.append(sampling.unfilled().sample(of_input))
            return total(terms or [sampling.unfilled().sample(torch.zeros_like(input))])


class Spread(internals.Function):
    @staticmethod
    def forward(ctx: Any, job: Job, grad: Tensor, *coordinates: Any) -> Tensor:
        return _run(ctx, job, [grad], [grad])

    @staticmethod
    def backward(ctx: Any, incoming: Tensor | None) -> tuple[Any, ...]:
        _, needs_grad, *needed = ctx.needs_input_grad
        if incoming is None:
            return (None,) * len(ctx.needs_input_grad)
        sampling, grad = _restored(ctx, ctx.saved_tensors, 1)
        to_grad = sampling.unfilled().sample(incoming) if needs_grad else None
        slopes = sampling.unfilled().slopes(incoming, grad) if any(needed) else None
        return None, to_grad, *sampling.coordinate_gradients(slopes, needed)

    @staticmethod
    def jvp(ctx: Any, _: None, of_grad: Tensor | None, *tangents: Any) -> Tensor | None:
        with internals.in_jvp(ctx) as saved:
            sampling, grad = _restored(ctx, saved, 1)
            steps = sampling.along(sampling.motion(tangents), grad)
            terms = [step.spread(_times(grad, motion)) for step, motion in steps]
            if of_grad is not None:
                terms.append(sampling.spread(of_grad))
            return total(terms or [sampling.spread(torch.zeros_like(grad))])


class Slopes(internals.Function):
    @staticmethod
    def forward(ctx: Any, job: Job, input: Tensor, grad: Tensor, *coordinates: Any) -> Tensor:
        return _run(ctx, job, [input, grad], [input, grad])

    @staticmethod
    def backward(ctx: Any, incoming: Tensor | None) -> tuple[Any, ...]:
        _, needs_input, needs_grad, *needed = ctx.needs_input_grad
        sampling, input, grad = _restored(ctx, ctx.saved_tensors, 2)
        steps = list(sampling.along(incoming, grad))  # it weighs each axis, as a motion does
        to_input = total(
            [step.spread(_times(grad, motion)) for step, motion in steps if needs_input]
        )
        to_grad = total(
            [_times(step.sample(input), motion) for step, motion in steps if needs_grad]
        )
        slopes = total(
            [step.slopes(input, _times(grad, motion)) for step, motion in steps if any(needed)]
        )
        return None, to_input, to_grad, *sampling.coordinate_gradients(slopes, needed)

    @staticmethod
    def jvp(ctx: Any, _: None, of_input: Any, of_grad: Any, *tangents: Any) -> Tensor | None:
        with internals.in_jvp(ctx) as saved:
            sampling, input, grad = _restored(ctx, saved, 2)
            steps = sampling.along(sampling.motion(tangents), input)
            terms = [step.slopes(input, _times(grad, motion)) for step, motion in steps]
            if of_input is not None:
                terms.append(sampling.unfilled().slopes(of_input, grad))
            if of_grad is not None:
                terms.append(sampling.slopes(input, of_grad))
            return total(terms or [sampling.slopes(input, torch.zeros_like(grad))])
