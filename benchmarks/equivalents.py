"""Each of our functions as it is written with torch, taking the same keyword arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import functional

import torch_volops

Op = Callable[..., Any]


def _min_pool(x: Tensor, **args: Any) -> Any:
    result = functional.max_pool3d(-x, **args)
    return (-result[0], result[1]) if isinstance(result, tuple) else -result


def _nearest(x: Tensor, exact: bool = False, **args: Any) -> Tensor:
    return functional.interpolate(x, mode="nearest-exact" if exact else "nearest", **args)


def _pad(mode: str, x: Tensor, padding: list[int]) -> Tensor:
    return functional.pad(x, padding, mode)


_RENAMED: dict[str, Op] = {
    "min_pool3d": _min_pool,
    "upsample_nearest3d": _nearest,
    "upsample_trilinear3d": partial(functional.interpolate, mode="trilinear"),
    "replication_pad3d": partial(_pad, "replicate"),
    "reflection_pad3d": partial(_pad, "reflect"),
}


def ours(op: str, args: dict[str, Any]) -> Op:
    return partial(getattr(torch_volops, op), **args)


def torchs(op: str, args: dict[str, Any]) -> Op:
    return partial(_RENAMED.get(op) or getattr(functional, op), **args)
