"""Ways to run each op's small call through the stack."""

from dataclasses import replace

import torch
from torch import nn

from devkit.specs import Call


class EveryWay(nn.Module):
    """The op as a layer, a function and through torch.ops."""

    def __init__(self, spec):
        super().__init__()
        self.layer, self.function, self.op = spec.layer(), spec.function, spec.op

    def forward(self, x):
        return torch.stack([self.layer(x), self.function(x), self.op(x)], -1)


def following_sizes(spec):
    """Every way that a trace can follow. torch.ops turns traced sizes into constants."""

    return EveryWay(replace(spec, op=spec.function) if spec.op_takes_sizes else spec)


def thrice(spec):
    """What EveryWay must give, from torch."""
    return nn.Sequential(spec.torchs(), Call(lambda y: torch.stack([y, y, y], -1)))
