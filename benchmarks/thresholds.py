"""Times each walk as the table serves it, with its variant forced, and with that variant barred."""

import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from benchmarks import report
from benchmarks.contest import Row
from benchmarks.walks import WALKS, Walk
from benchmarks.worker import forced, train
from devkit.specs import ours
from devkit.timing import race
from torch_volops._core import library


def _step(walk: Walk, value: int, seconds: float) -> Row:
    work = walk.make(value)
    x, args = work.operands()
    op = ours(work.op, args)
    output = op(x)
    call = partial(train, op, x, work.gradient_for(output)) if walk.training else partial(op, x)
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
            yield from (_step(walk, value, options.seconds) for value in walk.values)


def _gain(row: Row) -> float | None:
    if "forced" not in row["ms"]:
        return None
    return report.median(row, "barred") / report.median(row, "forced")


def describe(rows: list[Row]) -> str:
    lines = (
        [row["name"], row["variant"], row["value"], report.with_spread(row, "ours"), _gain(row)]
        for row in rows
    )
    return report.table(["walk", "variant", "value", "ms", "the variant's gain"], lines)
