"""Ways to run each op's small call through the stack, and to see what it reaches."""

from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from tests.specs import SPECS, Call

every_op = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)


class EveryWay(nn.Module):
    """The op as a layer, a function and through torch.ops."""

    def __init__(self, spec):
        super().__init__()
        self.layer, self.function, self.op = spec.layer(), spec.function, spec.op

    def forward(self, x):
        return torch.stack([self.layer(x), self.function(x), self.op(x)], -1)


def following_sizes(spec):
    """Every way that a trace can follow. torch.ops turns traced sizes into constants."""
    sized = spec in (SPECS["upsample_nearest3d"], SPECS["max_unpool3d"])
    return EveryWay(replace(spec, op=spec.function) if sized else spec)


def thrice(spec):
    """What EveryWay must give, from torch."""
    return nn.Sequential(spec.torchs(), Call(lambda y: torch.stack([y, y, y], -1)))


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
