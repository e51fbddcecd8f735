"""Whole jobs, each against the libraries that users do it with today."""

import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain

from benchmarks import report
from benchmarks.contest import Row
from benchmarks.jobs import filtering, nnunet, regions, resizing, warping
from devkit.memory import peak_megabytes
from devkit.timing import race


def measure(options: Namespace) -> Iterator[Row]:
    modules = [
        m
        for m in (resizing, nnunet, warping, filtering, regions)
        if re.search(options.filter, m.__name__)
    ]
    for job in chain.from_iterable(module.jobs() for module in modules):
        expected = job.ours()
        differences = {who: job.difference(expected, call()) for who, call in job.peers.items()}
        del expected
        yield {
            "name": job.name,
            "ms": race({"ours": job.ours, **job.peers}, options.seconds * 2),
            "MB": peak_megabytes(job.ours),
            "differences": differences,
        }


def describe(rows: list[Row]) -> str:
    lines = (
        [
            row["name"],
            report.with_spread(row, "ours"),
            row["MB"],
            who,
            who and report.with_spread(row, who),
            who and report.median(row, who) / report.median(row, "ours"),
            row["differences"].get(who),
        ]
        for row in rows
        for who in row["differences"] or [None]
    )
    return report.table(
        ["job", "ms", "peak MB", "peer", "peer's ms", "times faster", "difference"], lines
    )
