"""The gain from threads, the cost of a call, permuted inputs, and growth with size."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import torch

from benchmarks import contest, named, report
from benchmarks.contest import Row
from benchmarks.worker import train
from benchmarks.workload import Workload
from devkit.memory import peak_megabytes
from devkit.specs import ours, torchs
from devkit.timing import Call, milliseconds, race

# Each takes a factor, by which the job grows.
GROWING: dict[str, Callable[[int], tuple[str, dict[str, object], list[int]]]] = {
    "max pool, more depth": lambda k: ("max_pool3d", {"kernel_size": 2}, [2, 32, 40 * k, 96, 96]),
    "nearest, more depth": lambda k: (
        "upsample_nearest3d",
        {"scale_factor": 2},
        [1, 64, 12 * k, 48, 48],
    ),
    "max pool, one long D": lambda k: (
        "max_pool3d",
        {"kernel_size": (3, 1, 1), "stride": 1},
        [1, 1, 10**6 * k, 1, 1],
    ),
    "trilinear, one long W": lambda k: (
        "upsample_trilinear3d",
        {"scale_factor": (1, 1, 2)},
        [1, 1, 1, 1, 10**6 * k],
    ),
    "max pool, window nearly all of D": lambda k: (
        "max_pool3d",
        {"kernel_size": (10**6 * k - 3, 1, 1), "stride": 1},
        [1, 1, 10**6 * k, 1, 1],
    ),
    "average, window half of W": lambda k: (
        "avg_pool3d",
        {"kernel_size": (1, 1, 10**5 * k), "stride": 1},
        [1, 1, 1, 1, 2 * 10**5 * k],
    ),
    "max pool, up to a million tiny volumes": lambda k: (
        "max_pool3d",
        {"kernel_size": 2},
        [10**5 * k, 1, 2, 2, 2],
    ),
    "padding, up to a million tiny volumes": lambda k: (
        "replication_pad3d",
        {"padding": [1] * 6},
        [10**5 * k, 1, 2, 2, 2],
    ),
}
PERMUTED = [
    ("upsample_nearest3d", {"size": 32}),
    ("upsample_trilinear3d", {"size": 128}),
    ("max_pool3d", {"kernel_size": 2}),
    ("max_pool3d", {"kernel_size": 3, "stride": 1, "padding": 1}),
    ("avg_pool3d", {"kernel_size": 2}),
    ("replication_pad3d", {"padding": [1] * 6}),
]


def _forward(work: Workload, find: Callable[..., Call] = ours) -> Call:
    x, args = work.operands()
    return partial(find(work.op, args), x)


def _training(work: Workload) -> Call:
    x, args = work.operands()
    call = ours(work.op, args)
    return partial(train, call, x, torch.ones_like(call(x)))


def _with_threads(count: int, call: Call) -> object:
    torch.set_num_threads(count)
    return call()


def _threads(options: Namespace) -> Iterator[tuple[str, float]]:
    gains = []
    for work in named.workloads(options):
        if work.layout == "ncdhw":
            call = _forward(work)
            calls = {str(n): partial(_with_threads, n, call) for n in (1, options.threads)}
            times = race(calls, options.seconds)
            gains.append(times["1"][1] / times[str(options.threads)][1])
    name = f"forward speed-up from 1 to {options.threads} threads"
    yield f"{name}, geometric mean", geometric_mean(gains)
    yield f"{name}, least", min(gains)


def _tiny(options: Namespace) -> Iterator[tuple[str, float]]:
    tiny = Workload("tiny", "max_pool3d", {"kernel_size": 2}, [1, 2, 4, 4, 4])
    for row in contest.run(tiny, options, ["enabled"]):
        for who in ("ours", "enabled", "torch"):
            yield f"tiny max pool, {row['pass']}, {who}, us", report.median(row, who) * 1000


def _permuted(options: Namespace) -> Iterator[tuple[str, float]]:
    for op, args in PERMUTED:
        work = Workload(op, op, args, [1, 1, 197, 233, 189], "fortran")
        calls = {
            "ours": _forward(work),
            "torch": _forward(work, torchs),
            "C order": _forward(replace(work, layout="ncdhw")),
        }
        times = race(calls, options.seconds)
        for who in ("torch", "C order"):
            yield f"Fortran order, {op} {args}, time over {who}", times["ours"][1] / times[who][1]


def _growth(options: Namespace) -> Iterator[tuple[str, float]]:
    for name, make in GROWING.items():
        calls = (_training(Workload(name, *make(factor))) for factor in (1, 10))
        figures = [(milliseconds(call, options.seconds), peak_megabytes(call)) for call in calls]
        for what, small, large in zip(("time", "peak memory"), *figures, strict=True):
            yield f"{name}, training at ten times the size, growth in {what}", large / small


def measure(options: Namespace) -> Iterator[Row]:
    for part in (_threads, _tiny, _permuted, _growth):
        yield from ({"name": name, "value": value} for name, value in part(options))


def describe(rows: list[Row]) -> str:
    return report.table(["measure", "value"], ([row["name"], row["value"]] for row in rows))
