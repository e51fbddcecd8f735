"""Whole training steps of MONAI's models, with and without enable()."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import product
from typing import Any

import torch
from monai.losses import SoftclDiceLoss
from monai.networks.nets import BasicUNet, DenseNet
from torch import Tensor, nn

import torch_volops
from benchmarks import report
from benchmarks.contest import Row
from benchmarks.memory import peak_megabytes
from benchmarks.timing import race


class ClDiceHead(nn.Module):
    """One convolution under the clDice loss, so that the loss dominates."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv3d(1, 2, 1)
        self.loss = SoftclDiceLoss(iter_=3)

    def forward(self, x: Tensor) -> Tensor:
        return self.loss(torch.cat([x < 0, x >= 0], 1).float(), self.convolution(x).softmax(1))


MODELS: dict[str, Callable[[], nn.Module]] = {
    "BasicUNet": partial(BasicUNet, features=(8, 8, 16, 32, 64, 8), upsample="nontrainable"),
    "DenseNet": partial(DenseNet, 3, 1, 2, init_features=32, growth_rate=16, block_config=(2, 2)),
    "clDice": ClDiceHead,
}


def step(model: nn.Module, optimizer: torch.optim.Optimizer, x: Tensor) -> Tensor:
    optimizer.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()


def _routed(routing: Callable[[], Any], call: Callable[[], Tensor]) -> Tensor:
    with routing():
        return call()


def measure(options: Namespace) -> Iterator[Row]:
    modes = ["eager", "compiled"] if "compile" in options.peers else ["eager"]
    for name, mode in product(filter(partial(re.search, options.filter), MODELS), modes):
        calls = {}
        for who, routing in (("torch", nullcontext), ("ours", torch_volops.enabled)):
            torch.manual_seed(0)
            model, x = MODELS[name](), torch.randn(2, 1, 64, 64, 64)
            optimizer = torch.optim.SGD(model.parameters(), 1e-3)
            if mode == "compiled":
                # Another setting keeps the two routings from sharing compiled code.
                model = torch.compile(model, dynamic=None if who == "ours" else False)
            calls[who] = partial(_routed, routing, partial(step, model, optimizer, x))
            calls[who]()
        peaks = {who: peak_megabytes(call) for who, call in calls.items()}
        yield {"name": f"{name}, {mode}", "ms": race(calls, options.seconds * 10), "MB": peaks}


def describe(rows: list[Row]) -> str:
    lines = (
        [
            row["name"],
            *(report.with_spread(row, who) for who in row["ms"]),
            report.over_torch(row),
            *row["MB"].values(),
        ]
        for row in rows
    )
    return report.table(
        ["model", "torch ms", "enabled ms", "times faster", "torch peak MB", "enabled peak MB"],
        lines,
    )
