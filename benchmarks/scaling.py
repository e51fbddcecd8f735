"""The gain from threads, the cost of a call, and growth with size."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import torch

from benchmarks import contest, equivalents, named, report
from benchmarks.contest import Row, Workload
from benchmarks.memory import peak_megabytes
from benchmarks.timing import milliseconds


def _forward(work: Workload) -> partial[torch.Tensor]:
    x, args = work.operands()
    return partial(equivalents.ours(work.op, args), x)


def _thread_gain(work: Workload, options: Namespace) -> float:
    call = _forward(work)
    torch.set_num_threads(1)
    alone = milliseconds(call, options.seconds)
    torch.set_num_threads(options.threads)
    return alone / milliseconds(call, options.seconds)


def measure(options: Namespace) -> Iterator[Row]:
    works = [work for work in named.workloads(options) if work.layout == "ncdhw"]
    gains = [_thread_gain(work, options) for work in works]
    for name, summarise in (("geometric mean", geometric_mean), ("least", min)):
        yield {
            "name": f"forward speed-up from 1 to {options.threads} threads, {name}",
            "value": summarise(gains),
        }

    tiny = Workload("tiny", "max_pool3d", {"kernel_size": 2}, [1, 2, 4, 4, 4])
    x = tiny.operands()[0].requires_grad_()
    recording = milliseconds(partial(equivalents.ours(tiny.op, tiny.args), x), options.seconds)
    yield {"name": "tiny max pool, forward recording a graph, ours, us", "value": recording * 1000}
    for row in contest.run(tiny, (), options.seconds):
        for who in ("ours", "torch"):
            yield {
                "name": f"tiny max pool, {row['pass']}, {who}, us",
                "value": row["ms"][who] * 1000,
            }

    for work in works:
        if work.name in ("unet-down", "up-2x", "avg-down"):
            figures = []
            for factor in (1, 10):
                call = _forward(
                    replace(work, shape=[*work.shape[:2], work.shape[2] * factor, *work.shape[3:]])
                )
                figures.append((milliseconds(call, options.seconds), peak_megabytes(call)))
            for what, small, large in zip(("time", "peak memory"), *figures, strict=True):
                yield {
                    "name": f"{work.name} at ten times the depth, growth in {what}",
                    "value": large / small,
                }


def describe(rows: list[Row]) -> str:
    return report.table(["measure", "value"], ([row["name"], row["value"]] for row in rows))
