"""The workloads of workloads.json."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import torch

from benchmarks import contest, equivalents, report
from benchmarks.contest import Row, Workload
from benchmarks.timing import milliseconds

GROUPS = {
    "max pooling": "max_pool3d",
    "fractional pooling": "fractional_max_pool3d",
    "upsampling and padding": "upsample_nearest3d|replication_pad3d",
    "the last two together": "fractional_max_pool3d|upsample_nearest3d|replication_pad3d",
    "average, trilinear, reflection": ".*avg_pool3d|upsample_trilinear3d|reflection_pad3d",
    "all": ".*",
}


def workloads(options: Namespace) -> Iterator[Workload]:
    entries = json.loads(Path(__file__).with_name("workloads.json").read_text())
    for entry, dtype, layout in product(entries, options.dtypes, options.layouts):
        if re.search(options.filter, entry["name"]) or re.fullmatch(options.filter, entry["op"]):
            shape = [
                entry["gpu_batch"] if options.device == "cuda" else entry["shape"][0],
                *entry["shape"][1:],
            ]
            yield Workload(
                entry["name"],
                entry["op"],
                entry["args"],
                shape,
                layout,
                getattr(torch, dtype),
                device=options.device,
            )


def measure(options: Namespace) -> Iterator[Row]:
    for work in workloads(options):
        yield from contest.run(work, options.peers, options.seconds)


def measure_quantized(options: Namespace) -> Iterator[Row]:
    for work in workloads(options):
        if work.op != "max_pool3d" or "dilation" in work.args:  # torch has no quantized dilation
            continue
        x = work.arranged(torch.quantize_per_tensor(work.operands()[0], 0.03, 128, torch.quint8))
        ours, theirs = (
            partial(find(work.op, work.args), x) for find in (equivalents.ours, equivalents.torchs)
        )
        torch.testing.assert_close(ours().int_repr(), theirs().int_repr())
        times = {
            "ours": milliseconds(ours, options.seconds),
            "torch": milliseconds(theirs, options.seconds),
        }
        yield {
            "name": work.name,
            "op": work.op,
            "dtype": "quint8",
            "layout": work.layout,
            "pass": "forward",
            "ms": times,
        }


def describe(rows: list[Row]) -> str:
    groups = {
        name: [row for row in rows if re.fullmatch(ops, row["op"])] for name, ops in GROUPS.items()
    }
    return f"{report.summary_table(groups)}\n{report.times_table(rows)}"
