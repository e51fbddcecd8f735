"""Medians, ranks and percentiles under any footprint."""

from collections.abc import Callable
from functools import partial
from math import isfinite, prod
from typing import Any

import numpy as np

from .._native import ops
from .._native.library import LIMITS
from ._arguments import Image, Output, border_of, fill_of, on_host, repeated, require, whole
from ._serving import SERVED, served
from ._slabs import around, fits_one_call, run, within_border
from ._windows import centred, converted, reaches_of

# On one line SciPy keeps a heap, which is quicker beyond this.
_LONGEST_ON_A_LINE = 63


def _ranked(
    rank_among: Callable[[int], int],
    input: Image,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Any:
    require((size is None) != (footprint is None), "it needs either a size or a footprint")
    if footprint is None:
        lengths = [whole(length, 1) for length in repeated(size, len(input.axes(axes)))]
        require(prod(lengths) <= LIMITS.median_taps, "the window has over 2^21 voxels")
        footprint = np.ones(lengths, bool)
    window, border = centred(footprint, origin, input.axes(axes)), border_of(mode)
    count = int(np.count_nonzero(window))
    rank = whole(rank_among(count), -count, count - 1) % count
    if rank in (0, count - 1):
        extreme = SERVED["maximum_filter" if rank else "minimum_filter"]
        return extreme(input, None, window[(0,) * (3 - input.ndim)], output, mode, cval)
    output = Output(input, output)
    if input.ndim == 1 and input.shape[0] > 1 and output.dtype == input.dtype:
        input.leave_to_scipy(not on_host(footprint).all(), "SciPy ignores gaps in one dimension")
        is_long = len(footprint) > min(_LONGEST_ON_A_LINE, input.shape[0])
        input.leave_to_scipy(is_long, "SciPy has a quicker way for a long window on a line")
    fill = fill_of(cval, border, output.working_dtype())
    input.leave_to_scipy(not isfinite(fill), "cval is not finite")
    output.leave_if_cval_is_cast(cval)
    input.leave_nan(input.x)
    select: Any = partial(ops.rank_filter, footprint=window, rank=rank, border=border)
    if window.all() and rank == count // 2 and border != "wrap":
        select = partial(ops.median, window=window.shape, border=border)
    else:
        require(input.backend.is_on_cpu(input.x), "a GPU takes only medians of odd boxes")
    if fill:
        select = partial(within_border, select, reaches_of(window), border, fill)
    elif fits_one_call(output):
        return output.deliver(select(input.x))
    return run(output, [around(input.x, reaches_of(window), border, converted(select, output))])


@served
def median_filter(
    input: Image,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    return _ranked(lambda n: n // 2, input, size, footprint, output, mode, cval, origin, axes)


@served
def rank_filter(
    input: Image,
    rank: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    return _ranked(lambda _: rank, input, size, footprint, output, mode, cval, origin, axes)


@served
def percentile_filter(
    input: Image,
    percentile: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    given = input.own_number(percentile)
    require(-100 <= given <= 100, "percentile must be from -100 to 100")
    share = given + 100.0 if given < 0 else given

    def rank_among(count: int) -> int:
        return count - 1 if share == 100 else int(float(count) * share / 100.0)

    return _ranked(rank_among, input, size, footprint, output, mode, cval, origin, axes)
