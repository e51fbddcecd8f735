"""Output sizes and layouts for tensors with no data. Sizes may be symbolic.

Size functions take the input's (D, H, W), then the op's arguments, defaults included.
"""

import struct
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor

from ..._native.errors import REFUSED

Ints = Sequence[int]


def require(condition: bool, message: str, got: object) -> None:
    # Sizes are tensors under torch.jit.trace, where the op itself checks them.
    if isinstance(condition, Tensor) or condition is True:
        return
    if not torch.compiler.is_dynamo_compiling():
        torch._check(condition, lambda: f"{REFUSED}{message}, got {got}")
    elif not condition:  # Dynamo takes only literal messages in torch._check
        raise RuntimeError(REFUSED + message)


def at_least(value: int, lowest: int) -> int:
    return value.clamp(min=lowest) if isinstance(value, Tensor) else torch.sym_max(value, lowest)


def float32(value: float) -> float:
    return struct.unpack("f", struct.pack("f", value))[0]


def scaled(length: int, scale: float) -> int:
    """floor(length * scale) in double precision, however the length is traced."""
    if isinstance(length, Tensor):
        # The TorchScript exporter would multiply tensors with no dimension in float32.
        factor = torch.tensor([scale], dtype=torch.float64)
        return (length.reshape(1).double() * factor).floor().long().reshape(())
    numerator, denominator = scale.as_integer_ratio()
    # These products are exact, and integers keep symbolic sizes simple.
    if denominator <= 1024 and numerator <= 2**20:
        return length * numerator // denominator
    if isinstance(length, torch.SymInt) and torch.onnx.is_in_onnx_export():
        # The exporter would multiply symbolic sizes in float32.
        factor = torch.tensor(scale, dtype=torch.float64)
        result = (torch.full((), length).double() * factor).floor().long().item()
        torch._check(result >= 1)
        return cast(int, result)
    return torch.sym_int(length * scale)


def per_axis(name: str, values: Ints, lowest: int = 1) -> list[int]:
    require(len(values) in (1, 3), f"{name} must have 1 or 3 values", values)
    for value in values:
        require(value >= lowest, f"{name} must be at least {lowest}", values)
    return list(values) * (3 // len(values))


def pad_pairs(padding: Ints) -> list[tuple[int, int]]:
    require(len(padding) in (1, 3, 6), "padding must have 1, 3 or 6 values", padding)
    flat = [padding[i * len(padding) // 6] for i in range(6)]
    return list(zip(flat[::2], flat[1::2], strict=True))


def is_channels_last(tensor: Tensor) -> bool:
    """Mirrors the function of this name in the binding layer."""
    size, stride = tensor.shape, tensor.stride()
    if len(size) != 5:
        return False
    covered = 1
    for dim in (1, 4, 3, 2, 0):
        if stride[dim] < covered or size[dim] == 0 or (dim == 0 and covered == stride[1]):
            return False
        covered = stride[dim] * size[dim]
    return True


def pooled_size(
    size: Ints,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
) -> list[int]:
    kernel, gaps = per_axis("kernel_size", kernel_size), per_axis("dilation", dilation)
    steps = per_axis("stride", stride or kernel)
    result = []
    for n, k, step, gap, (before, after) in zip(
        size, kernel, steps, gaps, pad_pairs(padding), strict=True
    ):
        reach = gap * (k - 1)
        allowed = f"padding must be from 0 to {reach}"
        for fits in (before >= 0, after >= 0, before <= reach, after <= reach):
            require(fits, allowed, padding)
        room = n + before + after - reach - 1
        if ceil_mode:
            room = n + before - 1 - at_least(reach - after - step + 1, 0)
        require(room >= 0, "kernel_size must fit in the padded input", kernel_size)
        result.append(room // step + 1)
    return result


def averaged_size(
    size: Ints,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints,
    ceil_mode: bool,
    *_: Any,
) -> list[int]:
    for k, pad in zip(
        per_axis("kernel_size", kernel_size), per_axis("padding", padding, 0), strict=True
    ):
        require(pad <= k // 2, "padding must be at most half of kernel_size", padding)
    return pooled_size(size, kernel_size, stride, padding, (1,), ceil_mode)


def fractional_size(size: Ints, kernel_size: Ints, output_size: Ints, *_: Any) -> list[int]:
    result = per_axis("output_size", output_size, 0)
    for n, k, out in zip(size, per_axis("kernel_size", kernel_size), result, strict=True):
        require(
            out + k - 1 <= n, "output_size + kernel_size - 1 must fit in the input", output_size
        )
    return result


def adaptive_size(size: Ints, output_size: Ints, *_: Any) -> list[int]:
    return per_axis("output_size", output_size, 0)


def given_size(size: Ints, output_size: Ints, *_: Any) -> list[int]:
    return per_axis("output_size", output_size)


def same_size(size: Ints, *_: Any) -> list[int]:
    return list(size)


def grid_size(size: Ints, grid: Tensor, *_: Any) -> list[int]:
    require(grid.dim() == 5, "grid must be (N, D, H, W, 3)", grid.shape)
    require(grid.shape[4] == 3, "grid must be (N, D, H, W, 3)", grid.shape)
    return list(grid.shape[1:4])


def warped_size(
    size: Ints, matrix: Any, displacement: Any, output_size: Ints, *_: Any
) -> list[int]:
    return per_axis("size", output_size, 0)


def padded_size(size: Ints, padding: Ints) -> list[int]:
    require(len(padding) == 6, "padding must have 6 values", padding)
    result = [n + padding[4 - 2 * axis] + padding[5 - 2 * axis] for axis, n in enumerate(size)]
    for length in result:
        require(length >= 0, "padding may remove at most a whole axis", padding)
    return result


def reflected_size(size: Ints, padding: Ints) -> list[int]:
    result = padded_size(size, padding)
    for i, pad in enumerate(padding):
        require(pad < size[2 - i // 2], "padding must be less than the input's size", padding)
    return result


def kernel_window(size: Ints, kernel_size: Ints, *_: Any) -> list[int]:
    return per_axis("kernel_size", kernel_size)


def adaptive_window(size: Ints, output_size: Ints) -> list[int]:
    parts = [torch.sym_max(out, 1) for out in adaptive_size(size, output_size)]
    return [
        n // out if n % out == 0 else (n + 2 * out - 2) // out
        for n, out in zip(size, parts, strict=True)
    ]


def offset_dtype(window: Ints) -> torch.dtype:
    taps = window[0] * window[1] * window[2]
    if taps <= 2**8:
        return torch.uint8
    return torch.int16 if taps <= 2**15 else torch.int32 if taps <= 2**31 else torch.int64


def label_dtype(classes: int) -> torch.dtype:
    return offset_dtype([classes, 1, 1])
