"""The named and the sampling workloads, summed up by the aims for a GPU."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product

from benchmarks import named, report, sampling
from benchmarks.contest import LAYOUTS, Row
from torch_volops._torch.core.arguments import expand


def measure(options: Namespace) -> Iterator[Row]:
    yield from named.measure(options)
    yield from sampling.measure(options)


def streams(row: Row) -> bool:
    """Whether the workload upsamples, pads, or pools over windows that do not overlap."""
    op, args = row["op"], row["args"]
    if op not in ("max_pool3d", "min_pool3d", "avg_pool3d"):
        return op.startswith("upsample") or op.endswith("pad3d")
    kernel = args["kernel_size"]
    return expand("stride", args.get("stride", kernel)) == expand("kernel_size", kernel)


def describe(rows: list[Row]) -> str:
    lines = []
    for dtype, layout in product(sorted({row["dtype"] for row in rows}), LAYOUTS):
        own = [row for row in rows if (row["dtype"], row["layout"]) == (dtype, layout)]
        training = [report.over_torch(row) for row in own if row["pass"] == "training"]
        shares = [1 / cost for row in own if streams(row) and (cost := report.to_floor(row))]
        lines.append([dtype, layout, report.spread(training), report.spread(shares)])
    header = [
        "dtype",
        "layout",
        "training vs torch; aim 2x (1.00)",
        "forward bandwidth of streaming ops over a copy's; aim 0.8x",
    ]
    return f"{report.table(header, lines)}\n{report.times_table(rows)}\n{report.lost_routes(rows)}"
