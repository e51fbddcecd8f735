"""Stand-ins made of torch's own ops, traced in our place by torch.onnx.export.

Each uses ONNX's operator where that is right at every input size, and otherwise spells our rule out
with gathers. Sizes may be ints, SymInts or, in the TorchScript exporter, 0-d tensors.
"""

from collections.abc import Callable, Sequence
from math import inf, log2, prod
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.nn import functional

from . import _shapes
from ._shapes import Ints, at_least, per_axis
from ._torch_internals import depends_on_data

# For one axis: the positions that each output reads, as (outputs, taps), and which are real.
Windows = tuple[Tensor, Tensor]


def _refuse(what: str) -> NoReturn:
    raise NotImplementedError(f"torch_volops: ONNX has no equivalent of {what}")


def with_stand_in(
    op: OpOverload, stand_in: Callable[..., Any] | None, input: Tensor, *args: Any
) -> Any:
    stand_in = stand_in or _refuse(op.overloadpacket.__name__)
    missing = 5 - input.dim()
    result = stand_in(input[(None,) * missing] if missing else input, *args)
    parts = list(result) if isinstance(result, tuple) else [result]
    for _ in range(missing):
        parts = [part.squeeze(0) for part in parts]
    return tuple(parts) if isinstance(result, tuple) else parts[0]


def _fixed(*values: Any) -> bool:
    return all(type(value) is int for value in values)


def _number(value: Any, like: Tensor, dtype: torch.dtype = torch.int64) -> Tensor:
    if isinstance(value, Tensor):
        return value.to(like.device, dtype)
    if isinstance(value, float):
        # The exporter rounds a constant to float32, so a float64 one is a sum of those.
        part = _shapes.float32(value)
        number = torch.full((), part, device=like.device).to(dtype)
        inexact = dtype == torch.float64 and part not in (value, 0)
        return number + _number(value - part, like, dtype) if inexact else number
    return torch.full((), value, dtype=torch.int64, device=like.device).to(dtype)


def _count(length: int, like: Tensor) -> Tensor:
    return torch.arange(length, device=like.device)


def _windows(starts: Tensor, ends: Tensor, taps: int, gap: int = 1) -> Windows:
    positions = starts[:, None] + _count(taps, starts) * gap
    real = (positions >= 0) & (positions < ends[:, None])
    return positions * real.long(), real


def _pool_windows(
    input: Tensor, size: Ints, kernel: Ints, steps: Ints, padding: Ints, gaps: Ints
) -> list[Windows]:
    result = []
    for axis, (before, _) in enumerate(_shapes.pad_pairs(padding)):
        starts = _count(size[axis], input) * steps[axis] - before
        result.append(
            _windows(starts, starts * 0 + input.shape[2 + axis], kernel[axis], gaps[axis])
        )
    return result


def _adaptive_windows(input: Tensor, size: Ints) -> list[Windows]:
    result = []
    for n, out in zip(input.shape[2:], size, strict=True):
        o = _count(out, input)
        result.append(_windows(o * n // out, ((o + 1) * n + out - 1) // out, (n - 1) // out + 2))
    return result


def _last_to_depth(x: Tensor) -> Tensor:
    """Three of these bring W, H and D to the end in turn, and then restore the order."""
    return x.permute(0, 1, 4, 2, 3)


def _select(minimum: bool, indices: bool, input: Tensor, axes: Sequence[Windows]) -> Any:
    if input.dtype == torch.uint64:
        _refuse("pooling uint64")
    values = input if input.is_floating_point() else input.long()
    worst = _shapes.never_wins(input.dtype, minimum)
    depth, height, width = input.shape[2:]
    nowhere = _number(depth * height * width, input)
    chosen = _count(depth * height * width, input).reshape(1, 1, depth, height, width)
    for positions, real in reversed(axes):
        taps = torch.where(real, values[..., positions], _number(worst, input, values.dtype))
        # ONNX Runtime's reductions round large integers, but its sorting does not.
        best = taps.topk(1, largest=not minimum)[0]
        if indices:
            tied = torch.where(real & (taps == best), chosen[..., positions], nowhere)
            chosen = _last_to_depth(tied.topk(1, largest=False)[0].squeeze(-1))
        values = _last_to_depth(best.squeeze(-1))
    values = values.to(input.dtype)
    return (values, torch.where(chosen == nowhere, -1, chosen)) if indices else values


def _sum(input: Tensor, axes: Sequence[Windows], divisors: Sequence[Tensor]) -> Tensor:
    values = input if input.dtype == torch.float64 else input.float()
    for (positions, real), divisor in zip(reversed(axes), reversed(divisors), strict=True):
        taps = torch.where(real, values[..., positions], _number(0.0, input, values.dtype))
        values = _last_to_depth(taps.sum(-1) / divisor.to(values.dtype))
    return values.to(input.dtype)


def _padded_for(
    input: Tensor, size: Ints, extents: Ints, steps: Ints, padding: Ints, value: float
) -> Tensor:
    """Pads so that pooling without padding or ceil mode gives `size` outputs."""
    pads: list[int] = []
    for n, out, extent, step, (before, _) in zip(
        input.shape[2:], size, extents, steps, _shapes.pad_pairs(padding), strict=True
    ):
        pads = [before, at_least((out - 1) * step + extent - n - before, 0), *pads]
    return functional.pad(input, pads, value=value)


def pool(
    minimum: bool,
    indices: bool,
    input: Tensor,
    kernel_size: Ints,
    stride: Ints = (),
    padding: Ints = (0,),
    dilation: Ints = (1,),
    ceil_mode: bool = False,
) -> Any:
    kernel, gaps = per_axis("kernel_size", kernel_size), per_axis("dilation", dilation)
    steps, pairs = per_axis("stride", stride or kernel), _shapes.pad_pairs(padding)
    size = _shapes.pooled_size(input.shape[2:], kernel, steps, padding, gaps, ceil_mode)
    # MaxPool takes floats only, and float32 holds every integer of up to 16 bits.
    as_float = input.is_floating_point() or input.element_size() <= 2
    plain = _fixed(*kernel, *steps, *gaps, *padding) and not ceil_mode
    plain = plain and all(a == b <= k // 2 for (a, b), k in zip(pairs, kernel, strict=True))
    # A dilated window may hold only padding, for which runtimes have values of their own.
    regular = _fixed(*kernel, *steps, *gaps) and (max(gaps) == 1 or input.is_floating_point())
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
    if not _fixed(*lengths, *size) or any(n % out for n, out in zip(lengths, size, strict=True)):
        return None
    return [n // out for n, out in zip(lengths, size, strict=True)]


def adaptive_max(indices: bool, input: Tensor, output_size: Ints) -> Any:
    size = per_axis("output_size", output_size)
    if kernel := _even_kernel(input, size):
        return pool(False, indices, input, kernel)
    return _select(False, indices, input, _adaptive_windows(input, size))


def average(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints = (),
    padding: Ints = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    kernel, steps = per_axis("kernel_size", kernel_size), per_axis("stride", stride or kernel_size)
    pads = per_axis("padding", padding, 0)
    size = _shapes.averaged_size(input.shape[2:], kernel, steps, pads, ceil_mode)
    if _fixed(*kernel, *steps, *pads) and input.dtype != torch.float64:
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
        return _sum(input, windows, [_number(n, input) for n in (divisor_override, 1, 1)])
    divisors = [
        torch.minimum(n + 2 * pad - _count(out, input) * step, _number(k, input))
        if count_include_pad
        else real.long().sum(-1)
        for n, out, k, step, pad, (_, real) in zip(
            input.shape[2:], size, kernel, steps, pads, windows, strict=True
        )
    ]
    return _sum(input, windows, divisors)


def _fits(input: Tensor, kernel: Ints) -> bool:
    lengths = input.shape[2:]
    return _fixed(*lengths) and all(n >= k for n, k in zip(lengths, kernel, strict=True))


def adaptive_average(input: Tensor, output_size: Ints) -> Tensor:
    size = per_axis("output_size", output_size)
    if _fixed(*size) and size == [1, 1, 1]:
        return input.mean((2, 3, 4), keepdim=True)
    if kernel := _even_kernel(input, size):
        return average(input, kernel)
    windows = _adaptive_windows(input, size)
    return _sum(input, windows, [real.long().sum(-1) for _, real in windows])


def _multiplies(input: Tensor, size: Ints, scales: Sequence[float] | None) -> bool:
    """Whether the scales are powers of two, which no runtime rounds, and give these sizes."""
    return scales is not None and all(
        scale >= 1 and log2(scale).is_integer() and (not _fixed(n, out) or n * scale == out)
        for n, out, scale in zip(input.shape[2:], size, scales, strict=True)
    )


def _step(input: Tensor, n: int, out: int, scale: float | None, dtype: torch.dtype) -> Tensor:
    if scale:
        return _number(1 / scale, input, dtype)
    return _number(n, input, dtype) / _number(out, input, dtype)


def nearest(
    input: Tensor, output_size: Ints, scales: list[float] | None = None, exact: bool = False
) -> Tensor:
    size = per_axis("output_size", output_size)
    if input.dtype in (torch.float32, torch.float16) and _multiplies(input, size, scales):
        return functional.interpolate(input, scale_factor=scales)
    for axis, out in enumerate(size):
        n = input.shape[axis + 2]
        step = _step(input, n, out, scales[axis] if scales else None, torch.float32)
        sources = ((_count(out, input).float() + (0.5 if exact else 0.0)) * step).long()
        input = input.index_select(axis + 2, torch.minimum(sources, _number(n - 1, input)))
    return input


def trilinear(
    input: Tensor, output_size: Ints, scales: list[float] | None = None, align_corners: bool = False
) -> Tensor:
    size = per_axis("output_size", output_size)
    if input.dtype != torch.float64:
        if _multiplies(input, size, scales):
            return functional.interpolate(input, None, scales, "trilinear", align_corners)
        # Torch's op cannot be traced with sizes that _shapes.scaled() worked out in the graph.
        if (align_corners or not scales) and not depends_on_data(size):
            return functional.interpolate(input, size, None, "trilinear", align_corners)
    real = torch.float64 if input.dtype == torch.float64 else torch.float32
    values = input.to(real)
    for axis in (2, 1, 0):
        n, out = input.shape[axis + 2], size[axis]
        outputs, last = _count(out, input).to(real), _number(n - 1, input)
        if align_corners:
            centres = outputs * _step(input, n - 1, at_least(out - 1, 1), None, real)
        else:
            step = _step(input, n, out, scales[axis] if scales else None, real)
            centres = (step * (outputs + 0.5) - 0.5).clamp(min=0)
        # An axis that keeps its length is copied, whatever its scale.
        centres = torch.where(_number(out - 1, input) == last, outputs, centres)
        low = torch.minimum(centres.long(), last)
        share = centres - low.to(real)
        values = values[..., low] * (1 - share) + values[..., torch.minimum(low + 1, last)] * share
        values = _last_to_depth(values)
    return values.to(input.dtype)


def resize(
    input: Tensor,
    output_size: Ints,
    scales: list[float] | None = None,
    mode: str = "linear",
    align_corners: bool = False,
    antialias: bool = False,
) -> Tensor:
    size, modes = per_axis("output_size", output_size), (mode.split(",") * 3)[:3]
    if antialias or {"cubic", "spline"} & set(modes):
        _refuse("resize3d with a cubic, spline or antialiased axis")
    if not input.is_floating_point() and {"linear", "area"} & set(modes):
        _refuse("interpolating integers")
    for name in dict.fromkeys(modes):
        part = [
            out if own == name else n
            for n, out, own in zip(input.shape[2:], size, modes, strict=True)
        ]
        factors = scales and [
            scale if own == name else 1.0 for scale, own in zip(scales, modes, strict=True)
        ]
        if name == "linear":
            input = trilinear(input, part, factors, align_corners)
        elif name == "area":
            input = adaptive_average(input, part)
        else:
            input = nearest(input, part, factors, name == "nearest-exact")
    return input


def resize_argmax(logits: Tensor, *args: Any) -> Tensor:
    resized = resize(logits if logits.dtype == torch.float64 else logits.float(), *args[:4])
    dtype, round_logits = (*args[4:], None, None)[:2]
    resized = resized.to(logits.dtype) if round_logits else resized
    return resized.argmax(1, keepdim=True).to(dtype or _shapes.label_dtype(logits.shape[1]))


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
    fill: float = 0,
) -> Tensor:
    if mode == "labels" or input.dtype in (torch.int32, torch.int64, torch.uint32, torch.uint64):
        _refuse("warping labels, or integers of over 16 bits")
    values = input if input.dtype == torch.float64 else input.float()
    args = (
        grid.to(values.dtype),
        mode.replace("bi", "").replace("linear", "bilinear"),
        padding_mode,
        align_corners,
    )
    result = functional.grid_sample(values, *args)
    if fill != 0 and padding_mode == "zeros":
        outside = 1 - functional.grid_sample(torch.ones_like(values[:, :1]), *args)
        result = torch.where(outside > 1e-6, result + outside * fill, result)
    return result.to(input.dtype)


def warp(
    input: Tensor,
    matrix: Tensor | None,
    displacement: Tensor | None,
    size: Ints,
    mode: str = "linear",
    padding_mode: str = "zeros",
    fill: float = 0,
) -> Tensor:
    real = torch.float64 if input.dtype == torch.float64 else torch.float32
    d, h, w = (_count(out, input).to(real) for out in per_axis("size", size))
    zeros = 0 * (d[:, None, None] + h[:, None] + w + input[:, 0, :1, :1, :1].isnan().to(real))
    indices, grid = (d[:, None, None], h[:, None], w), []
    for axis in (2, 1, 0):
        x = zeros + indices[axis]
        if matrix is not None:
            row = matrix[:, axis, :, None, None, None].to(real)
            x = row[:, 0] * indices[0] + row[:, 1] * indices[1] + row[:, 3] + row[:, 2] * indices[2]
        if displacement is not None:
            x = x + displacement[:, axis].to(real)
        x = (x + 0.5).floor() if mode == "nearest" else x
        grid.append((2 * x + 1) / _number(input.shape[2 + axis], input, real) - 1)
    return grid_sample(input, torch.stack(grid, -1), mode, padding_mode, False, fill)


def pad(mode: str, input: Tensor, padding: Ints) -> Tensor:
    size = _shapes.padded_size(input.shape[2:], padding)
    if input.is_floating_point() and _fixed(*padding) and min(padding) >= 0:
        return functional.pad(input, list(padding), mode)
    for axis, out in enumerate(size):
        sources = _count(out, input) - padding[4 - 2 * axis]
        last = _number(input.shape[axis + 2] - 1, input)
        if mode == "reflect":
            sources = last - (last - sources.abs()).abs()
        input = input.index_select(axis + 2, torch.minimum(sources.clamp(min=0), last))
    return input


def unpool(input: Tensor, indices: Tensor, output_size: Ints, *_: Ints) -> Tensor:
    size, (batch, channels) = per_axis("output_size", output_size), input.shape[:2]
    voxels = size[0] * size[1] * size[2]
    # Index -1 lands in one spare voxel.
    spread = input.new_zeros(batch, channels, voxels + 1)
    flat = indices.reshape(batch, channels, -1)
    spread = spread.scatter(2, flat.where(flat >= 0, _number(voxels, input)), input.flatten(2))
    return spread[..., :-1].reshape(batch, channels, *size)
