"""Whole training steps of MONAI's models, with and without enable()."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor

import torch_volops
from benchmarks import report
from benchmarks.contest import Row
from devkit.memory import peak_megabytes
from devkit.models import MODELS, step
from devkit.timing import race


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
