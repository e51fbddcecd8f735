"""Times each walk as the table serves it, with its variant forced, and with that variant barred.

A step is how much the time changes from one value to the next, beyond the change in the work.
"""

import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import torch

from benchmarks import report
from benchmarks.contest import Row
from benchmarks.walks import WALKS, Walk
from benchmarks.worker import forced, train
from devkit.specs import ours
from devkit.timing import race
from torch_volops._native import library

CLIFF = 3


def _race(walk: Walk, value: int, seconds: float) -> Row:
    work = walk.make(value)
    x, args = work.operands()
    op = ours(work.op, args)
    output = op(x)
    call = partial(train, op, x, work.gradient_for(output)) if walk.training else partial(op, x)
    if walk.variant and walk.variant.startswith("max_pool_backward"):
        output, grad = op(x.requires_grad_()), work.gradient_for(output)
        call = partial(torch.autograd.grad, output, x, grad, retain_graph=True)
    calls = {"ours": call}
    if walk.variant:
        with library.forcing(walk.variant) as jobs:
            call()
            if jobs():
                calls["forced"] = partial(forced, walk.variant, call)
                calls["barred"] = partial(forced, walk.variant, call, bars=True)
    labels = {"name": walk.name, "variant": walk.variant, "value": value}
    return labels | {"elements": x.numel() + output.numel(), "ms": race(calls, seconds)}


def measure(options: Namespace) -> Iterator[Row]:
    for walk in WALKS:
        if re.search(options.filter, f"{walk.name} {walk.variant}"):
            yield from (_race(walk, value, options.seconds) for value in walk.values)


def _gain(row: Row) -> float | None:
    if "forced" not in row["ms"]:
        return None
    return report.median(row, "barred") / report.median(row, "forced")


def _step(before: Row, row: Row) -> float | None:
    if before["name"] != row["name"]:
        return None
    ratio = report.median(row, "ours") / report.median(before, "ours")
    work = max(row[key] / before[key] for key in ("elements", "value"))
    return max(ratio / work, 1 / ratio, 1)


def describe(rows: list[Row]) -> str:
    steps = [None, *(_step(*pair) for pair in pairwise(rows))]
    lines = [
        [
            row["name"],
            row["variant"],
            row["value"],
            report.with_spread(row, "ours"),
            _gain(row),
            step,
        ]
        for row, step in zip(rows, steps, strict=True)
    ]
    header = ["walk", "variant", "value", "ms", "the variant's gain", "step"]
    cliffs = [line for line in lines if (line[-1] or 1) > CLIFF]
    verdict = report.table(header, cliffs) if cliffs else "none\n"
    return f"{report.table(header, lines)}\nSteps over {CLIFF}x:\n\n{verdict}"
