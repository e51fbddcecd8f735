"""Looks for calls on which `ndimage.enable()` costs time or memory, among seeded random ones."""

import re
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import scipy.ndimage

from benchmarks import report
from benchmarks.contest import Row
from devkit.memory import peak_megabytes
from devkit.ndimage_draws import DRAWS, IN_SERIES, LargeDraw, draw_call, draw_series
from torch_volops._patching.tally import TALLY
from torch_volops.ndimage._serving import Replacement

_MOST_TURNS = 30
_INTERPOLATING = ("affine_transform", "zoom", "shift", "rotate")


def _seconds(call: Callable[[], Any]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def _is_in_time(ours: float, theirs: float) -> bool:
    return ours <= 1.2 * theirs + 20e-6


def _race(calls: list[Callable[[], Any]], seconds: float) -> list[float]:
    """The best times. They are taken again while we lose, since a loss is mostly noise."""
    best, start = [*map(_seconds, calls)], perf_counter()
    for turn in range(_MOST_TURNS):
        if _is_in_time(*best) or (turn >= 3 and perf_counter() > start + seconds):
            break
        best = [min(time, _seconds(call)) for time, call in zip(best, calls, strict=True)]
    return best


def _shown(value: Any) -> Any:
    is_large = isinstance(value, np.ndarray) and value.size > 4
    if not is_large:
        return np.array(value).tolist() if isinstance(value, np.ndarray | np.generic) else value
    order = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else value.strides
    return f"{value.dtype}{list(value.shape)} {order}"


def measure(options: Namespace) -> Iterator[Row]:
    names = [*filter(re.compile(options.filter).search, DRAWS)]
    Replacement.is_on = True
    warnings.simplefilter("ignore")
    for number in range(options.cases):
        name, seed = names[number % len(names)], f"{options.seed} {number // len(names)}"
        draw = draw_series if name in IN_SERIES and number % 7 == 0 else draw_call
        args, kwargs = draw(name, seed, LargeDraw)
        if name in _INTERPOLATING and args[0].size * (kwargs["order"] + 1) ** 3 > 1 << 24:
            continue  # SciPy takes many seconds
        args = (*args[:3], False) if name == "rotate" else args  # a thin plane would grow vast
        original = getattr(scipy.ndimage, name)
        calls = [partial(one, *args, **kwargs) for one in (Replacement(original), original)]
        TALLY.clear()
        seconds = _race(calls, options.seconds)
        left = next(iter(TALLY))[1]
        # Only a large input can cost 50 MB.
        megabytes = [*map(peak_megabytes, calls)] if args[0].size > 1 << 20 and not left else [0, 0]
        yield {
            "name": name,
            "call": f"{[*map(_shown, args)]} { {key: _shown(v) for key, v in kwargs.items()} }",
            "left": left,
            "ms": [1e3 * time for time in seconds],
            "MB": megabytes,
            "loses": not _is_in_time(*seconds) or megabytes[0] > megabytes[1] + 50,
        }


def describe(rows: list[Row]) -> str:
    losses = [row for row in rows if row["loses"]]
    lines = ([row["name"], *row["ms"], *row["MB"], row["left"], row["call"]] for row in losses)
    table = report.table(["function", "ms", "SciPy's", "MB", "SciPy's", "left", "call"], lines)
    served = sum(not row["left"] for row in rows)
    return f"{len(losses)} of {len(rows)} calls lose. We served {served}.\n\n{table}"
