"""Stand-ins for pooling and unpooling."""

from collections.abc import Sequence
from math import inf, prod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...._native.morphology import never_wins
from ...core import shapes
from ...core.shapes import Ints, at_least, per_axis
from .values import constant, counting, fixed, last_to_depth, require_floats, unsupported

# For one axis: the positions that each output reads, as (outputs, taps), and which are real.
Windows = tuple[Tensor, Tensor]


def _windows(starts: Tensor, ends: Tensor, taps: int, gap: int = 1) -> Windows:
    positions = starts[:, None] + counting(taps, starts) * gap
    real = (positions >= 0) & (positions < ends[:, None])
    return positions * real.long(), real


def _pool_windows(
    input: Tensor, size: Ints, kernel: Ints, steps: Ints, padding: Ints, gaps: Ints
) -> list[Windows]:
    result = []
    for axis, (before, _) in enumerate(shapes.pad_pairs(padding)):
        starts = counting(size[axis], input) * steps[axis] - before
        result.append(
            _windows(starts, starts * 0 + input.shape[2 + axis], kernel[axis], gaps[axis])
        )
    return result


def _adaptive_windows(input: Tensor, size: Ints) -> list[Windows]:
    result = []
    for n, out in zip(input.shape[2:], size, strict=True):
        o = counting(out, input)
        result.append(_windows(o * n // out, ((o + 1) * n + out - 1) // out, (n - 1) // out + 2))
    return result


def _select(minimum: bool, indices: bool, input: Tensor, axes: Sequence[Windows]) -> Any:
    if input.dtype == torch.uint64:
        unsupported("pooling uint64")
    values = input if input.is_floating_point() else input.long()
    worst = never_wins(input, minimum)
    depth, height, width = input.shape[2:]
    nowhere = constant(depth * height * width, input)
    chosen = counting(depth * height * width, input).reshape(1, 1, depth, height, width)
    for positions, real in reversed(axes):
        taps = torch.where(real, values[..., positions], constant(worst, input, values.dtype))
        # ONNX Runtime's reductions round large integers, but its sorting does not.
        best = taps.topk(1, largest=not minimum)[0]
        if indices:
            tied = torch.where(real & (taps == best), chosen[..., positions], nowhere)
            chosen = last_to_depth(tied.topk(1, largest=False)[0].squeeze(-1))
        values = last_to_depth(best.squeeze(-1))
    values = values.to(input.dtype)
    return (values, torch.where(chosen == nowhere, -1, chosen)) if indices else values


def _sum(input: Tensor, axes: Sequence[Windows], divisors: Sequence[Tensor]) -> Tensor:
    values = input if input.dtype == torch.float64 else input.float()
    for (positions, real), divisor in zip(reversed(axes), reversed(divisors), strict=True):
        taps = torch.where(real, values[..., positions], constant(0.0, input, values.dtype))
        values = last_to_depth(taps.sum(-1) / divisor.to(values.dtype))
    return values.to(input.dtype)


def _padded_for(
    input: Tensor, size: Ints, extents: Ints, steps: Ints, padding: Ints, value: float
) -> Tensor:
    """Pads so that pooling without padding or ceil mode gives `size` outputs."""
    pads: list[int] = []
    for n, out, extent, step, (before, _) in zip(
        input.shape[2:], size, extents, steps, shapes.pad_pairs(padding), strict=True
    ):
        pads = [before, at_least((out - 1) * step + extent - n - before, 0), *pads]
    return functional.pad(input, pads, value=value)


def pool(
    minimum: bool,
    indices: bool,
    input: Tensor,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
) -> Any:
    kernel, gaps = per_axis("kernel_size", kernel_size), per_axis("dilation", dilation)
    steps, pairs = per_axis("stride", stride or kernel), shapes.pad_pairs(padding)
    size = shapes.pooled_size(input.shape[2:], kernel, steps, padding, gaps, ceil_mode)
    # MaxPool takes floats only, and float32 holds every integer of up to 16 bits.
    as_float = input.is_floating_point() or input.element_size() <= 2
    plain = fixed(*kernel, *steps, *gaps, *padding) and not ceil_mode
    plain = plain and all(a == b <= k // 2 for (a, b), k in zip(pairs, kernel, strict=True))
    # A dilated window may hold only padding, for which runtimes have values of their own.
    regular = fixed(*kernel, *steps, *gaps) and (max(gaps) == 1 or input.is_floating_point())
    if not (as_float and regular) or (indices and not (plain and max(gaps) == 1)):
        windows = _pool_windows(input, size, kernel, steps, padding, gaps)
        return _select(minimum, indices, input, windows)
    signed = input if input.is_floating_point() else input.float()
    signed = -signed if minimum else signed
    if plain and max(gaps) == 1:
        pads = [before for before, _ in pairs]
        select: Any = functional.max_pool3d_with_indices if indices else functional.max_pool3d
        result = select(signed, kernel, steps, pads)
    else:
        extents = [gap * (k - 1) + 1 for k, gap in zip(kernel, gaps, strict=True)]
        padded = _padded_for(signed, size, extents, steps, padding, -inf)
        result = functional.max_pool3d(padded, kernel, steps, 0, gaps)
    values = result[0] if indices else result
    values = (-values if minimum else values).to(input.dtype)
    return (values, result[1]) if indices else values


def _even_kernel(input: Tensor, size: Ints) -> list[int] | None:
    """The windows of adaptive pooling, if they are known and alike."""
    lengths = input.shape[2:]
    if not fixed(*lengths, *size) or any(n % out for n, out in zip(lengths, size, strict=True)):
        return None
    return [n // out for n, out in zip(lengths, size, strict=True)]


def adaptive_max(indices: bool, input: Tensor, output_size: Ints) -> Any:
    size = per_axis("output_size", output_size)
    if kernel := _even_kernel(input, size):
        return pool(False, indices, input, kernel, kernel, [0], [1], False)
    return _select(False, indices, input, _adaptive_windows(input, size))


def average(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Tensor:
    require_floats(input)
    kernel, steps = per_axis("kernel_size", kernel_size), per_axis("stride", stride or kernel_size)
    pads = per_axis("padding", padding, 0)
    size = shapes.averaged_size(input.shape[2:], kernel, steps, pads, ceil_mode)
    if fixed(*kernel, *steps, *pads) and input.dtype != torch.float64:
        if divisor_override is not None:
            padded = _padded_for(input, size, kernel, steps, pads, 0)
            return functional.avg_pool3d(padded, kernel, steps) * prod(kernel) / divisor_override
        # Torch's op, which the exporter runs, refuses an axis shorter than the kernel.
        if not ceil_mode and (count_include_pad or _fits(input, kernel)):
            sides = [pad for pad in reversed(pads) for _ in range(2)]
            if count_include_pad and any(pads):
                return functional.avg_pool3d(functional.pad(input, sides), kernel, steps)
            return functional.avg_pool3d(input, kernel, steps, pads, False, False)
    windows = _pool_windows(input, size, kernel, steps, pads, [1] * 3)
    if divisor_override is not None:
        return _sum(input, windows, [constant(n, input) for n in (divisor_override, 1, 1)])
    divisors = [
        torch.minimum(n + 2 * pad - counting(out, input) * step, constant(k, input))
        if count_include_pad
        else real.long().sum(-1)
        for n, out, k, step, pad, (_, real) in zip(
            input.shape[2:], size, kernel, steps, pads, windows, strict=True
        )
    ]
    return _sum(input, windows, divisors)


def _fits(input: Tensor, kernel: Ints) -> bool:
    lengths = input.shape[2:]
    return fixed(*lengths) and all(n >= k for n, k in zip(lengths, kernel, strict=True))


def adaptive_average(input: Tensor, output_size: Ints) -> Tensor:
    size = per_axis("output_size", output_size)
    require_floats(input)
    if fixed(*size) and size == [1, 1, 1]:
        return input.mean((2, 3, 4), keepdim=True)
    if kernel := _even_kernel(input, size):
        return average(input, kernel, kernel, [0], False, True, None)
    windows = _adaptive_windows(input, size)
    return _sum(input, windows, [real.long().sum(-1) for _, real in windows])


def unpool(input: Tensor, indices: Tensor, output_size: Ints, *_: Ints) -> Tensor:
    size, (batch, channels) = per_axis("output_size", output_size), input.shape[:2]
    voxels = size[0] * size[1] * size[2]
    # Index -1 lands in one spare voxel.
    spread = input.new_zeros(batch, channels, voxels + 1)
    flat = indices.reshape(batch, channels, -1)
    spread = spread.scatter(2, flat.where(flat >= 0, constant(voxels, input)), input.flatten(2))
    return spread[..., :-1].reshape(batch, channels, *size)
