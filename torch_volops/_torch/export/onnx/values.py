"""Numbers and indices that survive both exporters, whether sizes are fixed or traced."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from ...core import shapes


def unsupported(what: str) -> NoReturn:
    raise NotImplementedError(f"torch_volops: ONNX has no equivalent of {what}")


def require_floats(input: Tensor) -> None:
    if not input.is_floating_point():
        unsupported("averaging or interpolating integers")


def fixed(*values: Any) -> bool:
    return all(type(value) is int for value in values)


def constant(value: Any, like: Tensor, dtype: torch.dtype = torch.int64) -> Tensor:
    if isinstance(value, Tensor):
        return value.to(like.device, dtype)
    if isinstance(value, float):
        # The exporter rounds a constant to float32, so a float64 one is a sum of those.
        part = shapes.float32(value)
        number = torch.full((1,), part, device=like.device).to(dtype)
        inexact = dtype == torch.float64 and part not in (value, 0)
        return number + constant(value - part, like, dtype) if inexact else number
    return torch.full((), value, dtype=torch.int64, device=like.device).to(dtype)


def counting(length: int, like: Tensor) -> Tensor:
    return torch.arange(length, device=like.device)


def last_to_depth(x: Tensor) -> Tensor:
    """Three of these bring W, H and D to the end in turn, and then restore the order."""
    return x.permute(0, 1, 4, 2, 3)
