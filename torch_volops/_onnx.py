"""Stand-ins made of torch's own ops, traced in our place by torch.onnx.export."""

from collections.abc import Callable
from functools import partial
from math import inf, prod
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.nn import functional

from . import _shapes
from ._shapes import Ints, per_axis

aten = torch.ops.aten


def _refuse(what: str) -> NoReturn:
    raise NotImplementedError(f"torch_volops: ONNX has no equivalent of {what}")


def _padded_for(
    input: Tensor, size: Ints, extents: Ints, steps: Ints, padding: Ints, value: float
) -> Tensor:
    """Pads so that pooling without padding or ceil mode gives `size` outputs."""
    pads: list[int] = []
    for n, out, extent, step, (before, _) in zip(
        input.shape[-3:], size, extents, steps, _shapes.pad_pairs(padding), strict=True
    ):
        pads = [before, (out - 1) * step + extent - n - before, *pads]
    return functional.pad(input, pads, value=value)


def _pool(
    sign: int,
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
    # Negation and a -inf border need a float type that holds every value.
    exact = (
        input
        if input.is_floating_point()
        else input.to(torch.float32 if input.itemsize <= 2 else torch.float64)
    )
    signed = exact if sign > 0 else -exact
    pool = aten.max_pool3d_with_indices if indices else aten.max_pool3d
    if all(
        isinstance(a, int) and isinstance(b, int) and a == b <= k // 2
        for (a, b), k in zip(pairs, kernel, strict=True)
    ):
        result = pool(signed, kernel, steps, [a for a, _ in pairs], gaps, ceil_mode)
    elif indices:
        _refuse("pooling indices with one-sided padding, or padding over half the kernel")
    else:
        size = _shapes.pooled_size(input.shape[-3:], kernel, steps, padding, gaps, ceil_mode)
        extents = [gap * (k - 1) + 1 for k, gap in zip(kernel, gaps, strict=True)]
        result = pool(
            _padded_for(signed, size, extents, steps, padding, -inf), kernel, steps, [0] * 3, gaps
        )
    values = result[0] if indices else result
    values = (values if sign > 0 else -values).to(input.dtype)
    return (values, result[1]) if indices else values


def _average(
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
    if divisor_override is None:
        return aten.avg_pool3d(input, kernel, steps, pads, ceil_mode, count_include_pad)
    size = _shapes.averaged_size(input.shape[-3:], kernel, steps, pads, ceil_mode)
    means = aten.avg_pool3d(_padded_for(input, size, kernel, steps, pads, 0), kernel, steps)
    return means * (prod(kernel) / divisor_override)


def _adaptive(pool: Callable[..., Any], input: Tensor, output_size: Ints) -> Any:
    sizes = list(zip(input.shape[-3:], per_axis("output_size", output_size), strict=True))
    if any(n % out for n, out in sizes):
        _refuse("adaptive pooling whose output size does not divide the input size")
    return pool(input, [int(n // out) for n, out in sizes])


def _nearest(
    input: Tensor, output_size: Ints, scales: list[float] | None = None, exact: bool = False
) -> Tensor:
    sizes = per_axis("output_size", output_size)
    if (
        not exact
        and scales
        and all(scale.is_integer() for scale in scales)
        and input.is_floating_point()
    ):
        return aten.upsample_nearest3d(input, sizes, *scales)
    # Runtimes round other scales in their own ways, so the graph spells out our rule.
    for axis, out in enumerate(sizes):
        n = input.shape[axis + 2]
        number = partial(torch.full, (), dtype=torch.float32, device=input.device)
        step = number(1 / scales[axis]) if scales else number(n) / number(out)
        centres = torch.arange(out, device=input.device).float() + (0.5 if exact else 0.0)
        input = input.index_select(axis + 2, (centres * step).long().clamp(max=n - 1))
    return input


def _trilinear(
    input: Tensor, output_size: Ints, scales: list[float] | None = None, align_corners: bool = False
) -> Tensor:
    if scales:
        # An axis that keeps its length is copied, whatever its scale.
        axes = zip(input.shape[2:], per_axis("output_size", output_size), scales, strict=True)
        scales = [1.0 if n == out else scale for n, out, scale in axes]
        return aten.upsample_trilinear3d.vec(input, None, align_corners, scales)
    return aten.upsample_trilinear3d.vec(
        input, per_axis("output_size", output_size), align_corners, None
    )


def _unpool(input: Tensor, indices: Tensor, output_size: Ints, *_: Ints) -> Tensor:
    size = per_axis("output_size", output_size)
    voxels = size[0] * size[1] * size[2]
    # Index -1 lands in one spare voxel.
    spread = input.new_zeros(*input.shape[:2], voxels + 1)
    flat = indices.reshape(*input.shape[:2], -1)
    spread = spread.scatter(2, flat.where(flat >= 0, voxels), input.flatten(2))
    return spread[..., :voxels].reshape(*input.shape[:2], *size)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "max_pool3d": partial(_pool, 1, False),
    "max_pool3d_with_indices": partial(_pool, 1, True),
    "min_pool3d": partial(_pool, -1, False),
    "min_pool3d_with_indices": partial(_pool, -1, True),
    "adaptive_max_pool3d": partial(_adaptive, partial(_pool, 1, False)),
    "adaptive_max_pool3d_with_indices": partial(_adaptive, partial(_pool, 1, True)),
    "max_unpool3d": _unpool,
    "avg_pool3d": _average,
    "adaptive_avg_pool3d": partial(_adaptive, _average),
    "upsample_nearest3d": _nearest,
    "upsample_trilinear3d": _trilinear,
    "replication_pad3d": partial(functional.pad, mode="replicate"),
    "reflection_pad3d": partial(functional.pad, mode="reflect"),
}


def with_standard_ops(op: OpOverload, input: Tensor, *args: Any) -> Any:
    name = op.overloadpacket.__name__
    stand_in = _STAND_INS.get(name) or _refuse(name)
    if input.dim() == 5:
        return stand_in(input, *args)
    result = stand_in(input.unsqueeze(0), *args)
    return (
        tuple(part.squeeze(0) for part in result)
        if isinstance(result, tuple)
        else result.squeeze(0)
    )
