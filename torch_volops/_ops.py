"""The table of ops. Autograd, fake kernels, vmap and sharding are all generated from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch._ops import OpOverload

from . import _library, _shapes

SizeRule = Callable[..., list[int]]


def _op(name: str) -> OpOverload:
    return getattr(torch.ops.volops, name).default


@dataclass
class Linear:
    """An op of the remap or blend family, with its adjoint."""

    name: str
    size: SizeRule

    def __post_init__(self) -> None:
        self.forward = _op(self.name)
        self.backward = _op(f"_{self.name}_backward")
        self.overloads = [self.forward, self.backward]


@dataclass
class Select:
    """An op of the select family, which is linear once its offsets are known."""

    name: str
    size: SizeRule
    window: SizeRule = _shapes.kernel_window

    def __post_init__(self) -> None:
        self.values = _op(self.name)
        self.with_indices = _op(f"{self.name}_with_indices")
        self.with_offsets = _op(f"_{self.name}_forward")
        self.backward = _op(f"_{self.name}_backward")
        self.gather = _op(f"_{self.name}_gather")
        self.indices = _op(f"_{self.name}_indices")
        self.overloads = [
            self.values,
            self.with_indices,
            self.with_offsets,
            self.backward,
            self.gather,
            self.indices,
        ]


MAX_POOL = Select("max_pool3d", _shapes.pooled_size)
MIN_POOL = Select("min_pool3d", _shapes.pooled_size)
SELECT = [
    MAX_POOL,
    MIN_POOL,
    Select("fractional_max_pool3d", _shapes.fractional_size),
    Select("adaptive_max_pool3d", _shapes.adaptive_size, _shapes.adaptive_window),
]
LINEAR = [
    Linear("upsample_nearest3d", _shapes.given_size),
    Linear("replication_pad3d", _shapes.padded_size),
    Linear("reflection_pad3d", _shapes.reflected_size),
    Linear("avg_pool3d", _shapes.averaged_size),
    Linear("adaptive_avg_pool3d", _shapes.adaptive_size),
    Linear("upsample_trilinear3d", _shapes.given_size),
]
UNPOOL = _op("max_unpool3d")
UNPOOL_BACKWARD = _op("_max_unpool3d_backward")
UNPOOL_SUM = _op("_max_unpool3d_sum")

ALL = [
    *(overload for select in SELECT for overload in select.overloads),
    *(overload for linear in LINEAR for overload in linear.overloads),
    UNPOOL,
    UNPOOL_BACKWARD,
    UNPOOL_SUM,
]


def _refuse_cuda(*args: Any) -> NoReturn:
    raise RuntimeError(_library.cuda_obstacle)


if _library.cuda_obstacle:
    for _overload in ALL:
        _library.registry.impl(_overload, _refuse_cuda, "CUDA")
