"""Seeded random workloads, to find slow corners away from the named shapes."""

import math
import random
import re
import statistics
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import torch

from benchmarks import contest, report
from benchmarks.contest import Row
from benchmarks.workload import Workload
from torch_volops._torch.core.arguments import expand

OPS = [
    *["max_pool3d"] * 3,
    "min_pool3d",
    "fractional_max_pool3d",
    "adaptive_max_pool3d",
    "max_unpool3d",
    "upsample_nearest3d",
    "replication_pad3d",
    "reflection_pad3d",
    "avg_pool3d",
    "adaptive_avg_pool3d",
    "upsample_trilinear3d",
]
DTYPES = [torch.float32] * 4 + [torch.bfloat16, torch.float16, torch.float64, torch.uint8]
NO_BYTES_IN_TORCH = "min_pool|fractional|adaptive|avg|trilinear|unpool"


def draw_args(rng: random.Random, op: str, size: list[int]) -> dict[str, Any]:
    if op.startswith("adaptive"):
        return {
            "output_size": rng.choice(
                [1, 4, [max(n // 2, 1) for n in size], [max(n * 2 // 7, 1) for n in size]]
            )
        }
    if op.startswith("fractional"):
        kernel, ratio = rng.choice([2, 3]), rng.uniform(0.4, 0.8)
        return {
            "kernel_size": kernel,
            "output_size": [max(min(int(n * ratio), n - kernel), 1) for n in size],
        }
    if op.startswith("upsample"):
        return rng.choice(
            [
                {"scale_factor": 2},
                {"scale_factor": [1, 2, 2]},
                {"scale_factor": 0.5},
                {"size": [n * 3 // 2 for n in size]},
            ]
        )
    if op.endswith("pad3d"):
        return {"padding": [rng.randint(0, 3) for _ in range(6)]}
    if op == "max_unpool3d":
        return {"kernel_size": 2}
    kernel = rng.choice(
        [[2] * 3, [3] * 3, [3] * 3, [1, 2, 2], [1, 3, 3], [3, 1, 1], [4] * 3, [3, 5, 5]]
    )
    stride = rng.choice([kernel, [1] * 3, [min(k, 2) for k in kernel]])
    args = {
        "kernel_size": kernel,
        "stride": stride,
        "padding": rng.choice([0, [k // 2 for k in kernel]]),
        "ceil_mode": rng.random() < 0.2,
    }
    if op != "avg_pool3d" and min(size) >= 9 and rng.random() < 0.2:
        args["dilation"] = 2
    return args


def _growth(op: str, args: dict[str, Any]) -> float:
    if "scale_factor" in args:
        return max(math.prod(expand("scale_factor", args["scale_factor"])), 1)
    return 8 if op == "max_unpool3d" else 1.5**3 if "size" in args else 1


def draw(seed: int) -> Workload:
    rng = random.Random(seed)
    op, dtype = rng.choice(OPS), rng.choice(DTYPES)
    if dtype == torch.uint8 and re.search(NO_BYTES_IN_TORCH, op):
        dtype = torch.float32
    elements = 1e5 * 300 ** rng.random()  # in the larger of input and output
    while True:
        batch, channels = rng.choice([1, 1, 2, 4]), rng.choice([1, 3, 24, 16, 64, 256])
        width = rng.choice([7, 14, 28, 33, 56, 64, 85, 128, 200])
        size = [
            round(4 * 50 ** rng.random()),
            rng.choice([width, width, rng.randint(7, 150)]),
            width,
        ]
        args = draw_args(rng, op, size)
        if 0.8 < batch * channels * math.prod(size) * _growth(op, args) / elements <= 1.25:
            break
    if op.startswith("fractional") and dtype.itemsize == 2:
        dtype = torch.float32  # torch computes other windows for half types
    return Workload(
        f"{seed}-{op}",
        op,
        args,
        [batch, channels, *size],
        rng.choice(
            [*contest.LAYOUTS * 3, "fortran"] if channels > 1 else ["ncdhw", "ncdhw", "fortran"]
        ),
        dtype,
        rng.random() < 0.25,
    )


def _is_large_float(dtype: str, shape: list[int]) -> bool:
    return dtype.endswith("float32") and math.prod(shape) >= 1e6


def measure(options: Namespace) -> Iterator[Row]:
    quick = Namespace(**vars(options) | {"seconds": options.seconds / 4})
    for work in map(draw, range(options.cases)):
        if re.search(options.filter, work.name):
            # Only these have a target against the other peers, and compiling is slow.
            rivalled = work.layout == "ncdhw" and _is_large_float(str(work.dtype), work.shape)
            yield from contest.run(work, quick, options.peers if rivalled else (), ["forward"])
            yield from contest.run(work, quick, (), ["training"])


def describe(rows: list[Row]) -> str:
    groups = {
        "float32, a million elements or more": [
            row for row in rows if _is_large_float(row["dtype"], row["shape"])
        ]
    }
    groups |= {
        dtype: [row for row in rows if row["dtype"] == dtype]
        for dtype in sorted({row["dtype"] for row in rows})
    }
    ranked = sorted(filter(report.over_torch, rows), key=report.over_torch)
    ratios = list(map(report.over_torch, ranked))
    cuts = statistics.quantiles(ratios * 2, n=20, method="inclusive")
    spread = report.table(
        ["timings", "under 0.9x torch", "worst", "5%", "25%", "median", "75%", "95%"],
        [
            [
                len(ranked),
                sum(ratio < 0.9 for ratio in ratios),
                ratios[0],
                *(cuts[i] for i in (0, 4, 9, 14, 18)),
            ]
        ],
    )
    labels = ["name", "dtype", "layout", "pass", "shape", "args", "sliced"]
    worst = report.table(
        [*labels, "ms", "vs torch"],
        (
            [*map(row.get, labels), report.median(row, "ours"), report.over_torch(row)]
            for row in ranked[:15]
        ),
    )
    return f"{report.summary_table(groups)}\n{spread}\n{worst}\n{report.failures_table(rows)}"
