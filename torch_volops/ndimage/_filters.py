"""The Gaussian, the box mean and the median."""

from dataclasses import astuple
from functools import partial
from itertools import chain
from math import inf, isfinite, prod
from typing import Any

import numpy as np

from .._native import arrays, ops
from .._native.backend import Volume, backend_of
from .._native.dtypes import FLOAT64, dtype_of
from .._native.library import LIMITS
from ._arguments import Image, Output, border_of, fill_of, real, repeated, require, whole
from ._serving import served
from ._slabs import Step, along, fits_one_call, is_same_view, run, within_border
from ._windows import Side, box_sides, box_steps, centred, converted, on_axis, reaches_of

# Blurring all axes at once first tabulates its weights, which fewer voxels do not repay.
_LEAST_TO_FUSE = 1 << 15


def _bell(sigma: Any, radius: int) -> list[float]:
    """From the centre outwards. SciPy squares sigma in its own dtype, and the last bit shows."""
    weights = np.exp(-0.5 / (sigma * sigma) * np.arange(-radius, radius + 1) ** 2)
    return (weights / weights.sum())[radius:].tolist()


def _filter_array(output: Output, sides: list[Side], weights: list[float]) -> Any:
    """By a symmetric kernel for each side, or else by its mean."""
    output.require_no_wrapping()
    if not sides:
        return run(output, [])
    x, result = output.image.x, output.volume()
    # Each line is read before it is written.
    x = arrays.copy(x) if np.may_share_memory(x, result) and not is_same_view(x, result) else x
    axes, spans, borders, fills = zip(*map(astuple, sides), strict=True)
    fill = max(fills, key=abs)  # the others are 0
    ops.filter_lines(x, result, axes, spans, weights, borders, fill)
    return output.deliver(result)


def _blurred(side: Side, sigma: Any, x: Volume) -> Volume:
    """With SciPy's very bits, unless it needs a gradient or a longer radius."""
    backend = backend_of(x)
    axis, radius, fill = side.axis, side.span[0], float(side.fill)
    if radius <= LIMITS.correlation_radius and not backend.needs_derivative(x):
        return ops.correlate(x, _bell(sigma, radius), axis, side.border, fill)
    sigmas, truncate = on_axis(axis, float(sigma), 0), radius / float(sigma)
    blur = partial(ops.gaussian, sigmas=sigmas, truncate=truncate, border=side.border)
    if not fill:
        return blur(x)
    inside = blur(backend.beside(np.ones(on_axis(axis, x.shape[axis], 1)), x))
    return blur(x) + backend.cast((1 - inside) * fill, dtype_of(x))


@served
def gaussian_filter(
    input: Image,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    axes, output = input.axes(axes), Output(input, output)
    truncate = input.own_number(truncate)
    if output.turn_if_fortran():
        axes = [2 - axis for axis in axes]
    dtype, sides, sigmas = output.working_dtype(), [], {}
    correlates = input.is_tensor and not dtype.is_float
    longest = LIMITS.correlation_radius if correlates else LIMITS.line_filter_reach
    options = (repeated(option, len(axes)) for option in (sigma, order, mode, radius))
    for axis, given, derivative, name, reach in zip(axes, *options, strict=True):
        if (width := input.own_number(given)) <= 1e-15:
            continue
        require(whole(derivative) == 0, "it is a derivative, and only order=0 is served")
        require(0 < width * width < inf, "sigma's square overflows its dtype. Pass a Python float")
        reach = whole(int(truncate * float(width) + 0.5) if reach is None else reach, 0, longest)
        require(reach <= 2**16 * float(width), "the radius is far beyond sigma")
        border = border_of(name)
        require(isfinite(fill := fill_of(cval, border, dtype)), "cval is not finite")
        sides.append(Side(axis, (reach, reach), border, fill))
        sigmas[axis] = width
    if not input.is_tensor:
        bells = (_bell(sigmas[side.axis], side.span[0]) for side in sides)
        return _filter_array(output, sides, [*chain(*bells)])
    is_plain = radius is None and truncate >= 0 and not any(side.fill for side in sides)
    can_fuse = is_plain and dtype.is_float and len({side.border for side in sides}) == 1
    if can_fuse and fits_one_call(output) and prod(input.shape) >= _LEAST_TO_FUSE:
        widths = [sigmas.get(axis, 0) for axis in range(3)]
        return output.deliver(ops.gaussian(input.x, widths, truncate, sides[0].border))
    blurs = ((side.axis, partial(_blurred, side, sigmas[side.axis])) for side in sides)
    return run(output, [along(axis, converted(blur, output)) for axis, blur in blurs])


@served
def gaussian_filter1d(
    input: Image,
    sigma: Any,
    axis: Any = -1,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
) -> Any:
    require(real(sigma) > 1e-15, "sigma is not positive")
    return gaussian_filter(
        input, [sigma], [order], output, [mode], cval, truncate, radius=[radius], axes=[axis]
    )


def _means(x: Volume, size: list[int]) -> Volume:
    backend, dtype = backend_of(x), dtype_of(x)
    if dtype.is_float:
        return ops.box_means(x, size)
    # SciPy too truncates after each axis.
    return backend.cast(ops.box_means(backend.cast(x, FLOAT64), size).trunc(), dtype)


@served
def uniform_filter(
    input: Image,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    axes, output = input.axes(axes), Output(input, output)
    require(isfinite(real(cval, False)), "cval is not finite")
    if output.turn_if_fortran():
        axes = [2 - axis for axis in axes]
    sides = box_sides(output, axes, size, mode, cval, origin)
    if input.is_tensor:
        at_once = output.working_dtype().is_float
        return run(output, box_steps(_means, output, sides, at_once))
    require(input.ndim > 1, "SciPy is as quick on one line")
    reach = max((max(side.span) for side in sides), default=0)
    require(reach <= LIMITS.line_filter_reach, "size is beyond the longest box that we serve")
    return _filter_array(output, sides, [])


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
    require((size is None) != (footprint is None), "it needs either a size or a footprint")
    axes, output, border = input.axes(axes), Output(input, output), border_of(mode)
    if footprint is None:
        lengths = [whole(length, 1) for length in repeated(size, len(axes))]
        require(
            prod(lengths) <= LIMITS.median_taps, "the window has more voxels than our median takes"
        )
        footprint = np.ones(lengths, bool)
    window = centred(footprint, origin, axes)
    require(window.all(), "the window is not a centred box of odd sizes")
    require(window.size <= LIMITS.median_taps, "the window has more voxels than our median takes")
    # SciPy's median of a line reads beyond a single value, and ignores the output's dtype.
    is_sound = prod(input.shape) > 1 and output.dtype == input.dtype
    input.leave_to_scipy(input.ndim == 1 and is_sound, "SciPy has a quicker way in one dimension")
    fill = fill_of(cval, border, output.working_dtype())
    input.leave_to_scipy(not isfinite(fill), "cval is not finite")
    output.leave_if_cval_is_cast(cval)
    input.leave_nan(input.x)
    median: Any = partial(ops.median, window=window.shape, border=border)
    if fill:
        median = partial(within_border, median, reaches_of(window), border, fill)
    elif fits_one_call(output):
        return output.deliver(median(input.x))
    return run(output, [Step(converted(median, output), reach=len(window) // 2)])
