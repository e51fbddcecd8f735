"""One record for each op. Autograd, fake kernels, vmap, sharding, ONNX and enable() read it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any, NoReturn

import torch
from torch._ops import OpOverload

from . import _library, _onnx, _routes, _shapes
from ._routes import FLOATS, Route, always, on_cpu
from ._torch_internals import is_tensor

SizeRule = Callable[..., list[int]]


class Role(Enum):
    """How a tensor argument relates to the batch and the channels of the input."""

    VOLUMES = auto()  # has the input's leading dimensions, then three of its own
    PER_SAMPLE = auto()  # (N, ...), beside an input that has N
    PER_CHANNEL = auto()  # (at least N, C, values), even for an input without N or C


def _overload(name: str) -> OpOverload:
    return getattr(torch.ops.volops, name).default


@dataclass
class Op:
    name: str
    size: SizeRule  # (the input's D, H and W, then the op's arguments) -> the output's
    stand_in: Callable[..., Any] | None  # the same result from ops that ONNX has
    routes: list[Route]  # torch's ops that enable() sends here
    roles: dict[str, Role] = field(default_factory=dict)  # tensors are VOLUMES unless named
    overloads: list[OpOverload] = field(init=False)
    shards_by_channel: bool = field(default=True, kw_only=True)

    def stand_ins(self) -> dict[OpOverload, Callable[..., Any]]:
        return {self.overloads[0]: self.stand_in} if self.stand_in else {}


@dataclass
class Linear(Op):
    """An op of the remap or blend family, with its adjoint."""

    def __post_init__(self) -> None:
        self.overloads = [_overload(name.format(self.name)) for name in ("{}", "_{}_backward")]
        self.forward, self.backward = self.overloads


@dataclass
class Vote(Op):
    """An op that chooses labels, and so has no derivative."""

    def __post_init__(self) -> None:
        self.forward = _overload(self.name)
        self.overloads = [self.forward]


@dataclass
class Warp(Op):
    """An op of the warp family. `roles` names its coordinates, which follow the input."""

    def __post_init__(self) -> None:
        names = ("{}", "_{}_derivative", "_{}_backward", "_{}_slopes")
        self.overloads = [_overload(name.format(self.name)) for name in names]
        self.forward, self.derivative, self.backward, self.slopes = self.overloads
        self.takes_grid = "grid" in self.roles


@dataclass
class Scatter(Op):
    """An op that follows the user's indices. `sum` is the adjoint of its backward."""

    def __post_init__(self) -> None:
        names = ("{}", "_{}_backward", "_{}_sum")
        self.overloads = [_overload(name.format(self.name)) for name in names]
        self.forward, self.backward, self.sum = self.overloads


@dataclass
class Select(Op):
    """An op of the select family, which is linear once its offsets are known."""

    window: SizeRule = _shapes.kernel_window
    quantized: bool = False

    def __post_init__(self) -> None:
        names = (
            "{}",
            "{}_with_indices",
            "_{}_forward",
            "_{}_backward",
            "_{}_gather",
            "_{}_indices",
        )
        self.overloads = [_overload(name.format(self.name)) for name in names]
        self.values, self.with_indices, self.with_offsets = self.overloads[:3]
        self.backward, self.gather, self.indices = self.overloads[3:]

    def stand_ins(self) -> dict[OpOverload, Callable[..., Any]]:
        if self.stand_in is None:
            return {}
        return {
            self.values: partial(self.stand_in, False),
            self.with_indices: partial(self.stand_in, True),
        }


_same = _routes.same_arguments

OPS: list[Op] = [
    Select(
        "max_pool3d",
        _shapes.pooled_size,
        partial(_onnx.pool, False),
        [
            Route("max_pool3d", _same("max_pool3d"), always, where="composite"),
            Route("max_pool3d_with_indices", _same("max_pool3d_with_indices"), always),
            Route("quantized_max_pool3d", _same("max_pool3d"), always, where="quantized"),
            Route("max_pool3d_with_indices", _routes.loose_max_pool, where="decomposition"),
        ],
        quantized=True,
    ),
    Select("min_pool3d", _shapes.pooled_size, partial(_onnx.pool, True), [], quantized=True),
    Select(
        "fractional_max_pool3d",
        _shapes.fractional_size,
        None,
        [
            Route("fractional_max_pool3d", _routes.fractional_3d),
            Route("fractional_max_pool2d", _routes.fractional_2d, dims=(3, 4)),
        ],
        {"random_samples": Role.PER_CHANNEL},
    ),
    Select(
        "adaptive_max_pool3d",
        _shapes.adaptive_size,
        _onnx.adaptive_max,
        [Route("adaptive_max_pool3d", _same("adaptive_max_pool3d_with_indices"))],
        window=_shapes.adaptive_window,
    ),
    Scatter(
        "max_unpool3d",
        _shapes.given_size,
        _onnx.unpool,
        [Route("max_unpool3d", _routes.unpool)],
    ),
    Linear(
        "upsample_nearest3d",
        _shapes.given_size,
        _onnx.nearest,
        [
            Route("upsample_nearest3d", partial(_routes.nearest, False), always, dims=(5,)),
            Route("_upsample_nearest_exact3d", partial(_routes.nearest, True), always, dims=(5,)),
        ],
    ),
    Linear(
        "replication_pad3d",
        _shapes.padded_size,
        partial(_onnx.pad, "replicate"),
        [
            Route("replication_pad3d", _same("replication_pad3d"), on_cpu),
            Route("_replication_pad", _routes.loose_pad, on_cpu, where="decomposition"),
        ],
    ),
    Linear(
        "reflection_pad3d",
        _shapes.reflected_size,
        partial(_onnx.pad, "reflect"),
        [Route("reflection_pad3d", _same("reflection_pad3d"), on_cpu)],
    ),
    Linear(
        "avg_pool3d",
        _shapes.averaged_size,
        _onnx.average,
        [Route("avg_pool3d", _same("avg_pool3d"), dtypes=FLOATS)],
    ),
    Linear(
        "adaptive_avg_pool3d",
        _shapes.adaptive_size,
        _onnx.adaptive_average,
        [Route("_adaptive_avg_pool3d", _same("adaptive_avg_pool3d"), dtypes=FLOATS)],
    ),
    Linear(
        "upsample_trilinear3d",
        _shapes.given_size,
        _onnx.trilinear,
        [
            Route("upsample_trilinear3d", _routes.trilinear, always, FLOATS, (5,)),
            Route(
                "_upsample_linear_vec",
                _routes.loose_trilinear,
                _routes.on_cpu_or_from_16_channels,
                FLOATS,
                (5,),
                "decomposition",
            ),
        ],
    ),
    Linear("resize3d", _shapes.given_size, _onnx.resize, []),
    Linear("gaussian_blur3d", _shapes.same_size, None, []),
    Vote("resize_argmax3d", _shapes.given_size, _onnx.resize_argmax, [], shards_by_channel=False),
    Vote("resize_labels3d", _shapes.given_size, None, []),
    Warp(
        "grid_sample3d",
        _shapes.grid_size,
        _onnx.grid_sample,
        [Route("grid_sampler_3d", _routes.grid_sample, dtypes=FLOATS, dims=(5,))],
        {"grid": Role.PER_SAMPLE},
        shards_by_channel=False,
    ),
    Warp(
        "warp3d",
        _shapes.warped_size,
        _onnx.warp,
        [],
        dict.fromkeys(["matrix", "displacement"], Role.PER_SAMPLE),
        shards_by_channel=False,
    ),
]

ALL = [overload for op in OPS for overload in op.overloads]
STAND_INS = {overload: function for op in OPS for overload, function in op.stand_ins().items()}
# For each argument, or None if it is no tensor.
ROLES = {
    overload: [
        op.roles.get(arg.name, Role.VOLUMES) if is_tensor(arg.type) else None
        for arg in overload._schema.arguments
    ]
    for op in OPS
    for overload in op.overloads
}


def _explain_missing_cuda(*args: Any) -> NoReturn:
    raise RuntimeError(_library.cuda_obstacle)


if _library.cuda_obstacle:
    for _op in ALL:
        _library.registry.impl(_op, _explain_missing_cuda, "CUDA")
