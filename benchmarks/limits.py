"""The region ops on a whole-body scan and on their worst inputs, in time and memory."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

import torch_volops as tv
from benchmarks import report
from benchmarks.contest import Row
from devkit import volumes
from devkit.memory import peak_megabytes

SIDE = 128


def _board() -> Tensor:
    steps = torch.arange(SIDE)
    return (steps[:, None, None] + steps[:, None] + steps) % 2 == 0


def _spiral() -> Tensor:
    steps = torch.arange(SIDE) - SIDE / 2
    turns = (
        torch.hypot(steps[:, None], steps) / 4 - torch.atan2(steps[:, None], steps) / 2 / torch.pi
    )
    return (turns % 1 < 0.5).repeat(SIDE, 1, 1)


def _one_zero(*size: int) -> Tensor:
    return torch.arange(torch.Size(size).numel()).view(size) > 0


INPUTS: dict[str, Callable[[], Tensor]] = {
    "512x512x900, 117 labels": partial(volumes.organs, (900, 512, 512), 117, 1),
    "checkerboard": _board,
    "spiral": _spiral,
    "noise": lambda: torch.rand(SIDE, SIDE, SIDE) < 0.5,
    "one voxel of background": partial(_one_zero, SIDE, SIDE, SIDE),
    "a million labels": lambda: torch.randint(10**6, (SIDE,) * 3, dtype=torch.int32),
    "an axis of 100,000": partial(_one_zero, 100_000, 4, 5),
    "a million tiny volumes": lambda: torch.rand(10**6, 2, 2, 2) < 0.5,
}


def measure(options: Namespace) -> Iterator[Row]:
    torch.manual_seed(0)
    for name, make in INPUTS.items():
        if not re.search(options.filter, name):
            continue
        x = make()
        calls = {
            "distances": tv.distance_transform3d,
            "components": partial(tv.connected_components3d, connectivity=6),
            "largest": partial(tv.keep_largest3d, connectivity=6),
            "holes": tv.fill_holes3d,
            "statistics": partial(tv.label_statistics3d, image=x),
            "scores": partial(tv.surface_metrics3d, target=x.roll(1, -1)),
        }
        row: Row = {"name": name, "costs": {}}
        for op, call in calls.items():
            start = perf_counter()
            result = sum(part.nbytes for part in tree_leaves(call(x)))
            seconds = perf_counter() - start
            beyond = max(peak_megabytes(partial(call, x)) * 2**20 - result, 0)
            row["costs"][op] = [seconds * 1e9 / x.numel(), beyond / x.numel()]
        yield row


def describe(rows: list[Row]) -> str:
    lines = (
        [row["name"], *(f"{ns:.3g} ns, {extra:.1f} B" for ns, extra in row["costs"].values())]
        for row in rows
    )
    return report.table(["for each voxel, beyond the result", *rows[0]["costs"]], lines)
