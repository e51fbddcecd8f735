"""One small call of every op, as a layer, a function and a torch.ops op, for tests of the stack."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

import torch_volops as tv

ops = torch.ops.volops
SHAPE = (2, 4, 6, 8, 10)
SAMPLES = torch.rand(4, 4, 3, generator=torch.Generator().manual_seed(0))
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


@dataclass
class Entry:
    layer: Callable  # makes our module
    torchs: Callable  # makes torch's
    function: Callable
    op: Callable


def namesake(name, *args, **kwargs):
    return lambda: getattr(tv, name)(*args, **kwargs), lambda: getattr(nn, name)(*args, **kwargs)


ENTRIES = {
    "max_pool3d": Entry(
        *namesake("MaxPool3d", 3, 2, 1),
        lambda x: tv.max_pool3d(x, 3, 2, 1),
        lambda x: ops.max_pool3d(x, 3, 2, 1),
    ),
    "min_pool3d": Entry(
        lambda: tv.MinPool3d(3, 1, "same"),
        lambda: Call(lambda x: -functional.max_pool3d(-x, 3, 1, 1)),
        lambda x: tv.min_pool3d(x, 3, 1, "same"),
        lambda x: ops.min_pool3d(x, 3, 1, 1),
    ),
    "fractional_max_pool3d": Entry(
        *namesake("FractionalMaxPool3d", 2, (3, 5, 6), _random_samples=SAMPLES.clone()),
        lambda x: tv.fractional_max_pool3d(x, 2, (3, 5, 6), _random_samples=samples(x)),
        lambda x: ops.fractional_max_pool3d(x, 2, (3, 5, 6), samples(x)),
    ),
    "fractional_max_pool2d": Entry(
        lambda: fractional_2d(tv),
        lambda: fractional_2d(nn),
        lambda x: tv.fractional_max_pool2d(
            x[..., 0, :, :], 2, (5, 6), _random_samples=samples(x, 2)
        ),
        lambda x: ops.fractional_max_pool3d(
            x[..., :1, :, :], (1, 2, 2), (1, 5, 6), samples(x).flip(2)
        ).squeeze(-3),
    ),
    "adaptive_max_pool3d": Entry(
        *namesake("AdaptiveMaxPool3d", (3, 4, 5)),
        lambda x: tv.adaptive_max_pool3d(x, (3, 4, 5)),
        lambda x: ops.adaptive_max_pool3d(x, (3, 4, 5)),
    ),
    "max_unpool3d": Entry(
        lambda: Unpooled(tv),
        lambda: Unpooled(nn),
        lambda x: (lambda pair: tv.max_unpool3d(pair[0], pair[1], 2))(
            tv.max_pool3d(x, 2, return_indices=True)
        ),
        unpool_op,
    ),
    "avg_pool3d": Entry(
        *namesake("AvgPool3d", 3, 2, 1),
        lambda x: tv.avg_pool3d(x, 3, 2, 1),
        lambda x: ops.avg_pool3d(x, 3, 2, 1),
    ),
    "adaptive_avg_pool3d": Entry(
        *namesake("AdaptiveAvgPool3d", 2),
        lambda x: tv.adaptive_avg_pool3d(x, 2),
        lambda x: ops.adaptive_avg_pool3d(x, [2]),
    ),
    "upsample_nearest3d": Entry(
        lambda: tv.UpsamplingNearest3d(scale_factor=2),
        lambda: nn.Upsample(scale_factor=2),
        lambda x: tv.upsample_nearest3d(x, scale_factor=2),
        lambda x: ops.upsample_nearest3d(x, [x.shape[i] * 2 for i in (-3, -2, -1)]),
    ),
    "upsample_trilinear3d": Entry(
        lambda: tv.UpsamplingTrilinear3d((7, 9, 12)),
        lambda: nn.Upsample((7, 9, 12), mode="trilinear"),
        lambda x: tv.upsample_trilinear3d(x, (7, 9, 12)),
        lambda x: ops.upsample_trilinear3d(x, (7, 9, 12)),
    ),
    "replication_pad3d": Entry(
        *namesake("ReplicationPad3d", PADS),
        lambda x: tv.replication_pad3d(x, PADS),
        lambda x: ops.replication_pad3d(x, PADS),
    ),
    "reflection_pad3d": Entry(
        *namesake("ReflectionPad3d", PADS),
        lambda x: tv.reflection_pad3d(x, PADS),
        lambda x: ops.reflection_pad3d(x, PADS),
    ),
}

every_op = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


class EveryWay(nn.Module):
    """The op as a layer, a function and through torch.ops."""

    def __init__(self, entry):
        super().__init__()
        self.layer, self.function, self.op = entry.layer(), entry.function, entry.op

    def forward(self, x):
        return torch.stack([self.layer(x), self.function(x), self.op(x)], -1)


def thrice(entry):
    """What EveryWay must give, from torch."""
    return nn.Sequential(entry.torchs(), Call(lambda y: torch.stack([y, y, y], -1)))


class Recorder(TorchDispatchMode):
    """Keeps the arguments of the last call to each of our ops."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "volops":
            self.calls[op] = args
        return op(*args, **(kwargs or {}))


def volops_calls(call):
    """The names of our ops that the profiler sees during a call."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    return {event.name for event in profile.events() if event.name.startswith("volops::")}
