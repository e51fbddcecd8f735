"""Looks for calls on which `volops run` costs time or memory, among seeded random ones."""

import gc
import re
import warnings
from argparse import Namespace
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
import torch

from benchmarks import report
from benchmarks.contest import Row
from benchmarks.losses import adapter_calls, ndimage_calls, torch_calls
from benchmarks.losses.call import Call
from torch_volops._patching.tally import TALLY

_DRAWS = ndimage_calls.DRAWS | torch_calls.DRAWS | adapter_calls.DRAWS
_MOST_TURNS = 30


def _is_in_time(ours: float, theirs: float) -> bool:
    return ours <= 1.2 * theirs + 20e-6


def _race(call: Call, seconds: float) -> list[float]:
    """The best times. They are taken again while we lose, since a loss is mostly noise."""
    best, start = [call.seconds(True), call.seconds(False)], perf_counter()
    for turn in range(_MOST_TURNS):
        if _is_in_time(*best) or (turn >= 3 and perf_counter() > start + seconds):
            break
        best = [min(best[0], call.seconds(True)), min(best[1], call.seconds(False))]
    return best


def _shown(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return f"{value.dtype}{list(value.shape)} {value.stride()}"
    if isinstance(value, np.ndarray) and value.size > 4:
        flags = value.flags
        order = "C" if flags.c_contiguous else "F" if flags.f_contiguous else value.strides
        return f"{value.dtype}{list(value.shape)} {order}"
    if isinstance(value, dict):
        return {key: _shown(part) for key, part in list(value.items())[:9]}
    if isinstance(value, list | tuple):
        return [*map(_shown, value[:9])]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value if isinstance(value, int | float | str | None) else type(value).__name__


def measure(options: Namespace) -> Iterator[Row]:
    names = [*filter(re.compile(options.filter).search, _DRAWS)]
    warnings.simplefilter("ignore")
    gc.freeze()  # a full collection of all that is imported would be timed with one of the calls
    for number in range(options.cases):
        name, seed = names[number % len(names)], f"{options.seed} {number // len(names)}"
        if not (call := _DRAWS[name](seed)):
            continue
        try:
            call.seconds(False)
        except OverflowError:  # MONAI keeps places in int16
            continue
        TALLY.clear()
        seconds = _race(call, options.seconds)
        # No call allocates 50 MB in less time.
        megabytes = [call.megabytes(True), call.megabytes(False)] if seconds[0] > 2e-3 else [0, 0]
        yield {
            "name": name,
            "seed": seed,
            "call": f"{_shown(call.args)} {_shown(call.kwargs)}",
            "left": next((reason for _, reason in TALLY), ""),
            "ms": [1e3 * time for time in seconds],
            "MB": megabytes,
            "loses": not _is_in_time(*seconds) or megabytes[0] > megabytes[1] + 50,
        }


def describe(rows: list[Row]) -> str:
    losses = [row for row in rows if row["loses"]]
    lines = ([row["name"], *row["ms"], *row["MB"], row["left"], row["call"]] for row in losses)
    table = report.table(["function", "ms", "plain", "MB", "plain", "left", "call"], lines)
    left = sum(bool(row["left"]) for row in rows)
    return f"{len(losses)} of {len(rows)} calls lose. We left {left} to the original.\n\n{table}"
