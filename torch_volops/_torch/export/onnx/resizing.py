"""Stand-ins for resizing and padding."""

from collections.abc import Sequence
from math import log2
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...core import shapes
from ...core.shapes import Ints, at_least, per_axis
from ...core.torch_internals import depends_on_data
from .pooling import adaptive_average
from .values import constant, counting, fixed, last_to_depth, require_floats, unsupported


def _multiplies(input: Tensor, size: Ints, scales: Sequence[float] | None) -> bool:
    """Whether the scales are powers of two, which no runtime rounds, and give these sizes."""
    return scales is not None and all(
        scale >= 1 and log2(scale).is_integer() and (not fixed(n, out) or n * scale == out)
        for n, out, scale in zip(input.shape[2:], size, scales, strict=True)
    )


def _step(input: Tensor, n: int, out: int, scale: float | None, dtype: torch.dtype) -> Tensor:
    if scale:
        return constant(1 / scale, input, dtype)
    # The TorchScript exporter would divide tensors with no dimension in float32.
    return constant(n, input, dtype).reshape(1) / constant(out, input, dtype)


def nearest(
    input: Tensor, output_size: Ints, scales: list[float] | None, exact: bool, keeps: bool = False
) -> Tensor:
    """`keeps` copies an axis that keeps its length, whatever its scale."""
    size = per_axis("output_size", output_size)
    if input.dtype in (torch.float32, torch.float16) and _multiplies(input, size, scales):
        return functional.interpolate(input, scale_factor=scales)
    for axis, out in enumerate(size):
        n = input.shape[axis + 2]
        step = _step(input, n, out, scales[axis] if scales else None, torch.float32)
        if keeps and scales:
            same = constant(n, input) == constant(out, input)
            step = torch.where(same, constant(1.0, input, torch.float32), step)
        sources = ((counting(out, input).float() + (0.5 if exact else 0.0)) * step).long()
        input = input.index_select(axis + 2, torch.minimum(sources, constant(n - 1, input)))
    return input


def _aligned_nearest(input: Tensor, size: Ints) -> Tensor:
    for axis, out in enumerate(size):
        step = _step(input, input.shape[axis + 2] - 1, at_least(out - 1, 1), None, torch.float64)
        input = input.index_select(axis + 2, (counting(out, input).double() * step + 0.5).long())
    return input


def trilinear(
    input: Tensor, output_size: Ints, scales: list[float] | None, align_corners: bool
) -> Tensor:
    size = per_axis("output_size", output_size)
    require_floats(input)
    if input.dtype != torch.float64:
        if _multiplies(input, size, scales):
            return functional.interpolate(input, None, scales, "trilinear", align_corners)
        # Torch's op cannot be traced with sizes that shapes.scaled() worked out in the graph.
        if (align_corners or not scales) and not depends_on_data(size):
            return functional.interpolate(input, size, None, "trilinear", align_corners)
    real = torch.float64 if input.dtype == torch.float64 else torch.float32
    values = input.to(real)
    for axis in (2, 1, 0):
        n, out = input.shape[axis + 2], size[axis]
        outputs, last = counting(out, input).to(real), constant(n - 1, input)
        if align_corners:
            centres = outputs * _step(input, n - 1, at_least(out - 1, 1), None, real)
        else:
            step = _step(input, n, out, scales[axis] if scales else None, real)
            centres = (step * (outputs + 0.5) - 0.5).clamp(min=0)
        # An axis that keeps its length is copied, whatever its scale.
        centres = torch.where(constant(out - 1, input) == last, outputs, centres)
        low = torch.minimum(centres.long(), last)
        share = centres - low.to(real)
        values = values[..., low] * (1 - share) + values[..., torch.minimum(low + 1, last)] * share
        values = last_to_depth(values)
    return values.to(input.dtype)


def resize(
    input: Tensor,
    output_size: Ints,
    scales: list[float] | None,
    mode: str,
    align_corners: bool,
    antialias: bool,
) -> Tensor:
    size, modes = (
        per_axis("output_size", output_size),
        (mode.replace("trilinear", "linear").split(",") * 3)[:3],
    )
    if antialias or {"cubic", "spline"} & set(modes):
        unsupported("resize3d with a cubic, spline or antialiased axis")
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
        elif align_corners:
            input = _aligned_nearest(input, part)
        else:
            input = nearest(input, part, factors, name == "nearest-exact", keeps=True)
    return input


def resize_argmax(logits: Tensor, *args: Any) -> Tensor:
    size, scales, mode, align_corners, dtype, round_logits = args
    values = logits if logits.dtype == torch.float64 else logits.float()
    resized = resize(values, size, scales, mode, align_corners, False)
    resized = resized.to(logits.dtype) if round_logits else resized
    return resized.argmax(1, keepdim=True).to(dtype or shapes.label_dtype(logits.shape[1]))


def pad(mode: str, input: Tensor, padding: Ints) -> Tensor:
    size = shapes.padded_size(input.shape[2:], padding)
    if input.is_floating_point() and fixed(*padding) and min(padding) >= 0:
        return functional.pad(input, list(padding), mode)
    for axis, out in enumerate(size):
        sources = counting(out, input) - padding[4 - 2 * axis]
        last = constant(input.shape[axis + 2] - 1, input)
        if mode == "reflect":
            sources = last - (last - sources.abs()).abs()
        input = input.index_select(axis + 2, torch.minimum(sources.clamp(min=0), last))
    return input
