"""The coefficients of the spline through an array."""

from functools import partial
from typing import Any

import numpy as np

from .._native import ops
from .._native.backend import Volume, backend_of
from .._native.dtypes import FLOAT64, dtype_of
from ._arguments import Image, Output, border_of, require, whole
from ._lines import require_same_casts
from ._samplers import padding_mode_of, prefilter_of
from ._serving import served
from ._slabs import run
from ._windows import on_axis


def _of_tensor(axes: list[int], order: int, mode: str, x: Volume) -> Volume:
    result = backend_of(x).empty(x.shape, dtype_of(x))
    ops.spline_filter(x, result, axes, order, padding_mode_of(mode), "exact")
    return result


def _adjoint(axes: list[int], order: int, mode: str, x: Volume) -> Volume:
    """The filter is symmetric, once a voxel that is its own mirror image counts half."""
    shares = np.ones((1, 1, 1))
    if mode != "grid-wrap" and border_of(mode) not in ("symmetric", "replicate"):
        for axis in axes:
            along = np.ones(x.shape[axis])
            along[[0, -1]] = 0.5
            shares = shares * along.reshape(on_axis(axis, -1, 1))
    backend = backend_of(x)
    weights = backend.cast(backend.beside(shares, x), dtype_of(x))
    return _of_tensor(axes, order, mode, x / weights) * weights


def _coefficients(output: Output, axes: list[int], order: int, mode: Any) -> Any:
    image, backend, padding_mode = output.image, output.image.backend, padding_mode_of(mode)
    require(backend.is_on_cpu(image.x), "only the CPU has a kernel for it")
    require_same_casts(output)
    if output.dtype.is_float and backend.needs_derivative(image.x):
        both = (partial(function, axes, order, mode) for function in (_of_tensor, _adjoint))
        x = backend.cast(image.x, output.working_dtype())
        return output.deliver(backend.linear(next(both), next(both), x))
    # SciPy would store the input in the output's dtype first.
    is_cast_first = image.x.shape[axes[0]] == 1 and output.dtype not in (image.dtype, FLOAT64)
    image.leave_to_scipy(is_cast_first, "the first axis has length 1. Use a float64 output")
    x, result = output.for_lines()
    ops.spline_filter(x, result, axes, order, padding_mode, prefilter_of(image))
    return output.deliver(result)


@served
def spline_filter1d(
    input: Image, order: Any = 3, axis: Any = -1, output: Any = np.float64, mode: Any = "mirror"
) -> Any:
    if whole(order, 0, 5) < 2:
        return run(Output(input, output), [])
    return _coefficients(Output(input, output), [input.axis(axis)], int(order), mode)


@served
def spline_filter(
    input: Image, order: Any = 3, output: Any = np.float64, mode: Any = "mirror"
) -> Any:
    return _coefficients(Output(input, output), input.axes(None), whole(order, 2, 5), mode)
