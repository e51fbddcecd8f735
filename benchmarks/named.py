"""The workloads of workloads.json."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch

from benchmarks import contest, report
from benchmarks.contest import Row
from benchmarks.workload import Workload
from devkit import specs
from devkit.timing import race

ENTRIES = json.loads(Path(__file__).with_name("workloads.json").read_text())


# With its check against torch, a workload this large stays within 16 GB.
MOST_GPU_ELEMENTS = 2**27


def _batch(entry: dict[str, Any], options: Namespace) -> int:
    if options.batch or options.device != "cuda":
        return options.batch or entry["shape"][0]
    x, args = Workload(
        "", entry["op"], entry["args"], [1, *entry["shape"][1:]], device="meta"
    ).operands()
    grows = entry["op"] not in ("grid_sample3d", "warp3d")
    elements = max(x.numel(), specs.ours(entry["op"], args)(x).numel() if grows else 0)
    if entry["op"] == "resize_argmax3d":
        elements = int(x.numel() * entry["args"]["scale_factor"] ** 3)  # torch holds them all
    return max(min(entry["gpu_batch"], MOST_GPU_ELEMENTS // elements), 1)


def workloads(options: Namespace, entries: list[dict[str, Any]] = ENTRIES) -> Iterator[Workload]:
    for entry, dtype, layout in product(entries, options.dtypes, options.layouts):
        _, channels, *size = entry["shape"]
        wanted = re.search(options.filter, entry["name"]) or options.filter in (
            entry["op"],
            entry.get("group"),
        )
        # One channel is the same memory in both layouts.
        if wanted and (channels > 1 or layout != "channels-last"):
            shape = [_batch(entry, options), channels, *size]
            call = entry["name"], entry["op"], entry["args"]
            yield Workload(*call, shape, layout, getattr(torch, dtype), device=options.device)


def measure(options: Namespace) -> Iterator[Row]:
    for work in workloads(options):
        yield from contest.run(work, options, options.peers)


def measure_quantized(options: Namespace) -> Iterator[Row]:
    for work in workloads(options):
        if work.op != "max_pool3d" or "dilation" in work.args:  # torch has no quantized dilation
            continue
        x = work.arranged(torch.quantize_per_tensor(work.operands()[0], 0.03, 128, torch.quint8))
        ours, theirs = (partial(find(work.op, work.args), x) for find in (specs.ours, specs.torchs))
        torch.testing.assert_close(ours().int_repr(), theirs().int_repr())
        times = race({"ours": ours, "torch": theirs}, options.seconds)
        yield {
            "name": work.name,
            "op": work.op,
            "dtype": "quint8",
            "layout": work.layout,
            "pass": "forward",
            "ms": times,
        }


def by_group(rows: list[Row]) -> dict[str, list[Row]]:
    group_of = {entry["name"]: entry["group"] for entry in ENTRIES}
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(f"{group_of[row['name']]}, {row['dtype']}", []).append(row)
    return groups


def describe(rows: list[Row]) -> str:
    summary = report.summary_table(by_group(rows))
    return "\n".join([summary, report.times_table(rows), report.failures_table(rows)])
