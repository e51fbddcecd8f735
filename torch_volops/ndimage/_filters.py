"""The Gaussian, the box mean and the median."""

from dataclasses import astuple
from functools import partial
from itertools import chain
from math import inf, isfinite, prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._torch.core.torch_internals import needs_derivative
from .._torch.functions.filters import gaussian_blur3d, median_filter3d
from .._torch.functions.pooling import avg_pool3d
from ._arguments import Image, Output, border_of, fill_of, real, repeated, require, whole
from ._serving import served
from ._slabs import Step, along, fits_one_call, is_same_view, overlap, run, within_border
from ._windows import Side, box_sides, box_steps, centred, converted, on_axis, reaches_of

_LONGEST_EXACT_RADIUS = 255  # as in csrc/geometry/correlate.h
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
    x = x.clone() if overlap(x, result) and not is_same_view(x, result) else x
    axes, spans, borders, fills = zip(*map(astuple, sides), strict=True)
    fill = max(fills, key=abs)  # the others are 0
    torch.ops.volops._filter_lines3d(x, result, axes, [*chain(*spans)], weights, borders, fill)
    return output.deliver(result)


def _blurred(side: Side, sigma: Any, x: Tensor) -> Tensor:
    """With SciPy's very bits, unless it needs a gradient or a longer radius."""
    axis, radius, fill = side.axis, side.span[0], float(side.fill)
    if radius <= _LONGEST_EXACT_RADIUS and not needs_derivative(x):
        return torch.ops.volops._correlate3d(x, _bell(sigma, radius), axis, side.border, fill)
    sigmas, truncate = on_axis(axis, float(sigma), 0), radius / float(sigma)
    blur = partial(gaussian_blur3d, sigma=sigmas, truncate=truncate, padding_mode=side.border)
    if not fill:
        return blur(x)
    inside = blur(x.new_ones(on_axis(axis, x.shape[axis], 1), dtype=torch.float64))
    return blur(x) + ((1 - inside) * fill).to(x.dtype)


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
    longest = _LONGEST_EXACT_RADIUS if input.is_tensor and not dtype.is_floating_point else 2**16
    options = (repeated(option, len(axes)) for option in (sigma, order, mode, radius))
    for axis, given, derivative, name, reach in zip(axes, *options, strict=True):
        if (width := input.own_number(given)) <= 1e-15:
            continue
        require(whole(derivative) == 0, "it is a derivative")
        require(0 < width * width < inf, "sigma's dtype cannot hold its square")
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
    can_fuse = is_plain and dtype.is_floating_point and len({side.border for side in sides}) == 1
    if can_fuse and fits_one_call(output) and input.x.numel() >= _LEAST_TO_FUSE:
        widths = [sigmas.get(axis, 0) for axis in range(3)]
        return output.deliver(
            gaussian_blur3d(input.x, widths, truncate=truncate, padding_mode=sides[0].border)
        )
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


def _means(x: Tensor, size: list[int]) -> Tensor:
    if x.is_floating_point():
        return avg_pool3d(x, size, 1)
    return avg_pool3d(x.double(), size, 1).trunc_().to(x.dtype)  # as SciPy does after each axis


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
        at_once = output.working_dtype().is_floating_point
        return run(output, box_steps(_means, output, sides, at_once))
    require(input.ndim > 1, "SciPy is as quick on one line")
    require(all(max(side.span) <= 2**16 for side in sides), "the box is too long")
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
        require(prod(lengths) <= 2**21, "the window is too large")
        footprint = np.ones(lengths, bool)
    window = centred(footprint, origin, axes)
    require(window.all() and window.size <= 2**21, "the window is not a centred box of odd sizes")
    # SciPy's median of a line reads beyond a single value, and ignores the output's dtype.
    is_sound = input.x.numel() > 1 and output.dtype == input.x.dtype
    input.leave_to_scipy(input.ndim == 1 and is_sound, "SciPy has a quicker way in one dimension")
    fill = fill_of(cval, border, output.working_dtype())
    input.leave_to_scipy(not isfinite(fill), "cval is not finite")
    output.leave_if_cval_is_cast(cval)
    input.leave_if_not_finite(input.x)
    median: Any = partial(median_filter3d, kernel_size=window.shape, padding_mode=border)
    if fill:
        median = partial(within_border, median, reaches_of(window), border, fill)
    elif fits_one_call(output):
        return output.deliver(median(input.x))
    return run(output, [Step(converted(median, output), reach=len(window) // 2)])
