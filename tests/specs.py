"""One record for each op. The tests, the benchmark and the fuzzer read it."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.nn import functional

import torch_volops as tv
from tests import draws, reference

ops = torch.ops.volops
SHAPE = (2, 4, 6, 8, 10)
SAMPLES = torch.rand(4, 4, 3, generator=torch.Generator().manual_seed(0))
GRID = torch.randn(1, 3, 4, 5, 3, generator=torch.Generator().manual_seed(0)) * 0.7
MATRIX = torch.eye(3, 4) + GRID[0, 0].flatten()[:12].view(3, 4) / 8
PADS = (1, 2, 0, 1, 2, -1)


def samples(x, axes=3):
    return SAMPLES[..., :axes].to(x)


class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Unpooled(nn.Module):
    def __init__(self, library):
        super().__init__()
        self.pool, self.unpool = library.MaxPool3d(2, return_indices=True), library.MaxUnpool3d(2)

    def forward(self, x):
        pooled = self.pool(x)
        return self.unpool(pooled[0], pooled[1])


class OnFirstPlane(nn.Sequential):
    def forward(self, x):
        return self[0](x[..., 0, :, :])


def fractional_2d(library):
    return OnFirstPlane(
        library.FractionalMaxPool2d(2, (5, 6), _random_samples=SAMPLES[..., :2].clone())
    )


def unpool_op(x):
    values, indices = ops.max_pool3d_with_indices(x, 2)
    return ops.max_unpool3d(values, indices, [n * 2 for n in values.shape[-3:]], 2, 0)


def torch_min_pool(x, **args):
    result = functional.max_pool3d(-x, **args)
    return (-result[0], result[1]) if isinstance(result, tuple) else -result


def torch_resize(x, mode="linear", antialias=False, **args):
    return functional.interpolate(x, mode="trilinear" if mode == "linear" else mode, **args)


def torch_nearest(x, exact=False, **args):
    return functional.interpolate(x, mode="nearest-exact" if exact else "nearest", **args)


@dataclass
class Spec:
    """The first four fields make one small call, for tests of the stack."""

    layer: Callable  # makes our module
    torchs: Callable  # makes torch's
    function: Callable
    op: Callable
    equivalent: Callable  # our function as it is written with torch, with the same keywords
    # Random cases are drawn and checked for the ops that have these.
    family: str | None = None
    draw: Callable | None = None  # (rng, shape, dtype) -> keyword arguments
    reference: Callable | None = None  # the chosen indices, or the rows of one axis's matrix


@dataclass
class OwnSpec:
    function: Callable
    family: str | None = None
    draw: Callable | None = None
    reference: Callable | None = None


def namesake(name, *args, **kwargs):
    """Makers of our layer and torch's. Tests may change a layer's tensors, so each has its own."""
    return [lambda m=module: getattr(m, name)(*args, **deepcopy(kwargs)) for module in (tv, nn)]


SPECS = {
    "max_pool3d": Spec(
        *namesake("MaxPool3d", 3, 2, 1),
        lambda x: tv.max_pool3d(x, 3, 2, 1),
        lambda x: ops.max_pool3d(x, 3, 2, 1),
        functional.max_pool3d,
        "select",
        draws.pool_args,
        reference.max_indices,
    ),
    "min_pool3d": Spec(
        lambda: tv.MinPool3d(3, 1, "same"),
        lambda: Call(lambda x: -functional.max_pool3d(-x, 3, 1, 1)),
        lambda x: tv.min_pool3d(x, 3, 1, "same"),
        lambda x: ops.min_pool3d(x, 3, 1, 1),
        torch_min_pool,
        "select",
        draws.pool_args,
        reference.min_indices,
    ),
    "fractional_max_pool3d": Spec(
        *namesake("FractionalMaxPool3d", 2, (3, 5, 6), _random_samples=SAMPLES),
        lambda x: tv.fractional_max_pool3d(x, 2, (3, 5, 6), _random_samples=samples(x)),
        lambda x: ops.fractional_max_pool3d(x, 2, (3, 5, 6), samples(x)),
        functional.fractional_max_pool3d,
        "select",
        draws.fractional_args,
        reference.fractional_indices,
    ),
    "fractional_max_pool2d": Spec(
        lambda: fractional_2d(tv),
        lambda: fractional_2d(nn),
        lambda x: tv.fractional_max_pool2d(
            x[..., 0, :, :], 2, (5, 6), _random_samples=samples(x, 2)
        ),
        lambda x: ops.fractional_max_pool3d(
            x[..., :1, :, :], (1, 2, 2), (1, 5, 6), samples(x).flip(2)
        ).squeeze(-3),
        functional.fractional_max_pool2d,
    ),
    "adaptive_max_pool3d": Spec(
        *namesake("AdaptiveMaxPool3d", (3, 4, 5)),
        lambda x: tv.adaptive_max_pool3d(x, (3, 4, 5)),
        lambda x: ops.adaptive_max_pool3d(x, (3, 4, 5)),
        functional.adaptive_max_pool3d,
        "select",
        draws.adaptive_args,
        reference.adaptive_indices,
    ),
    "max_unpool3d": Spec(
        lambda: Unpooled(tv),
        lambda: Unpooled(nn),
        lambda x: (lambda pair: tv.max_unpool3d(pair[0], pair[1], 2))(
            tv.max_pool3d(x, 2, return_indices=True)
        ),
        unpool_op,
        functional.max_unpool3d,
    ),
    "avg_pool3d": Spec(
        *namesake("AvgPool3d", 3, 2, 1),
        lambda x: tv.avg_pool3d(x, 3, 2, 1),
        lambda x: ops.avg_pool3d(x, 3, 2, 1),
        functional.avg_pool3d,
        "blend",
        draws.average_args,
        reference.average_rows,
    ),
    "adaptive_avg_pool3d": Spec(
        *namesake("AdaptiveAvgPool3d", 2),
        lambda x: tv.adaptive_avg_pool3d(x, 2),
        lambda x: ops.adaptive_avg_pool3d(x, [2]),
        functional.adaptive_avg_pool3d,
        "blend",
        draws.adaptive_args,
        reference.adaptive_average_rows,
    ),
    "upsample_nearest3d": Spec(
        lambda: tv.UpsamplingNearest3d(scale_factor=2),
        lambda: nn.Upsample(scale_factor=2),
        lambda x: tv.upsample_nearest3d(x, scale_factor=2),
        lambda x: ops.upsample_nearest3d(x, [x.shape[i] * 2 for i in (-3, -2, -1)]),
        torch_nearest,
        "remap",
        partial(draws.resize_args, "exact"),
        reference.nearest_rows,
    ),
    "upsample_trilinear3d": Spec(
        lambda: tv.UpsamplingTrilinear3d((7, 9, 12)),
        lambda: nn.Upsample((7, 9, 12), mode="trilinear"),
        lambda x: tv.upsample_trilinear3d(x, (7, 9, 12)),
        lambda x: ops.upsample_trilinear3d(x, (7, 9, 12)),
        partial(functional.interpolate, mode="trilinear"),
        "blend",
        partial(draws.resize_args, "align_corners"),
        reference.trilinear_rows,
    ),
    "replication_pad3d": Spec(
        *namesake("ReplicationPad3d", PADS),
        lambda x: tv.replication_pad3d(x, PADS),
        lambda x: ops.replication_pad3d(x, PADS),
        lambda x, padding: functional.pad(x, padding, "replicate"),
        "remap",
        partial(draws.padding_args, False),
        reference.replication_rows,
    ),
    "reflection_pad3d": Spec(
        *namesake("ReflectionPad3d", PADS),
        lambda x: tv.reflection_pad3d(x, PADS),
        lambda x: ops.reflection_pad3d(x, PADS),
        lambda x, padding: functional.pad(x, padding, "reflect"),
        "remap",
        partial(draws.padding_args, True),
        reference.reflection_rows,
    ),
    "resize3d": Spec(
        lambda: tv.Resize3d((7, 9, 12)),
        lambda: nn.Upsample((7, 9, 12), mode="trilinear"),
        lambda x: tv.resize3d(x, (7, 9, 12)),
        lambda x: ops.resize3d(x, (7, 9, 12)),
        torch_resize,
        "blend",
        draws.mixed_resize_args,
        reference.resize_rows,
    ),
}
# Ops that torch has no layer for. They are drawn and checked alike, and test_own_ops.py takes
# them through the stack.
OWN_SPECS = {
    "gaussian_blur3d": OwnSpec(
        lambda x: tv.gaussian_blur3d(x, (0, 1, 0.6)),
        "blend",
        draws.gaussian_args,
        reference.gaussian_rows,
    ),
    "resize_argmax3d": OwnSpec(
        lambda x: tv.resize_argmax3d(x, scale_factor=(1, 2, 1.5)), "vote", draws.vote_args
    ),
    "resize_labels3d": OwnSpec(
        lambda x: tv.resize_labels3d(x.long(), scale_factor=(1, 2, 1.5)), "vote", draws.vote_args
    ),
    "grid_sample3d": OwnSpec(lambda x: tv.grid_sample3d(x, GRID[0].to(x)), "warp", draws.grid_args),
    "warp3d": OwnSpec(lambda x: tv.warp3d(x, MATRIX.to(x), fill=1), "warp", draws.warp_args),
    "opening3d": OwnSpec(lambda x: tv.opening3d(x, (2, 3, 1))),
}
ALL_SPECS = SPECS | OWN_SPECS


def ours(op, args):
    return partial(getattr(tv, op), **args)


def torchs(op, args):
    return partial(SPECS[op].equivalent, **args)
