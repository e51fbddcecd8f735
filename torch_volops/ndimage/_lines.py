"""Runs kernels and box means along one axis after another, with SciPy's bits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

from .._native import arrays, ops
from .._native.backend import Volume, backend_of
from .._native.dtypes import BOOL, Dtype, dtype_of
from .._native.library import LIMITS
from .._patching.scipy_arithmetic import WRAPS_AS_WE_DO
from ._arguments import Output, require
from ._slabs import run, within_border
from ._windows import Side, on_axis

Filter = Callable[[Volume], Volume]


@dataclass(frozen=True)
class Line(Side):
    weights: Sequence[float] = ()  # with none, it takes the mean

    @property
    def averages(self) -> bool:
        return min(self.weights, default=0) >= 0 and sum(self.weights) < 1 + 1e-9

    def mirrored(self) -> "Line":
        return replace(self, span=(self.span[1], self.span[0]), weights=self.weights[::-1])


def require_same_casts(output: Output, averages: bool = False, fill: float = 0) -> None:
    """Where a sum may leave the range of an integer dtype."""
    dtype = output.dtype
    fits = averages and dtype == output.image.dtype and dtype.lowest <= fill <= dtype.highest
    if not (fits or dtype.is_float):
        require(dtype != BOOL, "it sums into bool. Use a float output")
        output.image.leave_to_scipy(
            not WRAPS_AS_WE_DO, "an integer may overflow. Use a float output"
        )


def with_gradient(
    function: Filter, adjoint: Filter, reaches: Sequence[int], border: str, fill: float, x: Volume
) -> Volume:
    """The two functions keep the size, and read zeros beyond the border."""
    linear = partial(backend_of(x).linear, function, adjoint)
    return within_border(linear, reaches, border, fill, x)


def _into(x: Volume, result: Volume, lines: Sequence[Line]) -> Volume:
    fill = max((line.fill for line in lines), key=lambda fill: fill != 0)  # the others are 0
    axes, spans, borders = zip(
        *((line.axis, line.span, line.border) for line in lines), strict=True
    )
    weights = [weight for line in lines for weight in line.weights]
    ops.filter_lines(x, result, axes, spans, weights, borders, fill)
    return result


def _of_series(x: Volume, result: Volume, lines: Sequence[Line]) -> Volume:
    """Once both are in C order, or both in Fortran's, the axes on either side of a line merge."""
    backend = backend_of(x)
    is_turned = not backend.is_contiguous(result)
    if not backend.is_contiguous(x.T if is_turned else x):
        arrays.assign(result, x)
        x = result
    source, target = (x.T, result.T) if is_turned else (x, result)
    for line in lines:
        axis = 2 - line.axis if is_turned else line.axis + x.ndim - 3
        shape = prod(target.shape[:axis]), target.shape[axis], -1
        _into(source.reshape(shape), target.reshape(shape), [replace(line, axis=1)])
        source = target
    return result


def _of_tensor(line: Line, dtype: Dtype, x: Volume) -> Volume:
    backend, radius = backend_of(x), line.span[0]
    is_plain = line == line.mirrored() and line.border != "wrap" and dtype == dtype_of(x)
    is_in_range = dtype.is_float or (line.averages and dtype.lowest <= line.fill <= dtype.highest)
    if is_plain and is_in_range and radius <= LIMITS.correlation_radius:
        return ops.correlate(x, line.weights[radius:], line.axis, line.border, line.fill)
    require(backend.is_on_cpu(x), "a GPU takes only symmetric kernels, and no wrapping")
    return _into(backend.to_cpu(x), backend.empty(x.shape, dtype), [line])


def _filter_tensor(output: Output, lines: Sequence[Line]) -> Volume:
    backend, x, dtype = output.image.backend, output.image.x, output.dtype
    has_gradient = dtype.is_float and backend.needs_derivative(x)
    if dtype.is_float:
        x = backend.cast(x, dtype := output.working_dtype())
    for line in lines:
        if has_gradient:
            inner = replace(line, border="zeros", fill=0)
            both = (partial(_of_tensor, one, dtype) for one in (inner, inner.mirrored()))
            reaches = on_axis(line.axis, max(line.span), 0)
            x = with_gradient(next(both), next(both), reaches, line.border, line.fill, x)
        else:
            x = _of_tensor(line, dtype, x)
    return x


def filter_lines(output: Output, lines: Sequence[Line]) -> Any:
    if not lines:
        return run(output, [])
    for line in lines:
        require(max(line.span) <= LIMITS.line_filter_reach, "the kernel is over 131,073 long")
        require_same_casts(output, line.averages, line.fill)
    if output.image.ndim > 3:
        return output.deliver(_of_series(*output.for_lines(), lines))
    if output.image.is_tensor and not output.image.is_eager:
        return output.deliver(_filter_tensor(output, lines))
    return output.deliver(_into(*output.for_lines(), lines))
