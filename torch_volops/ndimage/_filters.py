"""The Gaussian, the box mean and the median."""

from functools import partial
from math import isfinite, prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._api.filters import gaussian_blur3d, median_filter3d
from .._api.pooling import avg_pool3d
from .._core.torch_internals import needs_derivative
from ._arguments import Image, Output, border_of, fill_of, real, repeated, require, whole
from ._serving import served
from ._slabs import Step, along, fits_one_call, run, within_border
from ._windows import Side, box_sides, box_steps, centred, converted, on_axis, reaches_of

_LONGEST_EXACT_RADIUS = 255  # as in csrc/rules/correlate.h
# Blurring all axes at once first tabulates its weights, which fewer voxels do not repay.
_LEAST_TO_FUSE = 1 << 15
_LONGEST_INTEGER_BOX = 9  # our cost follows the length, and SciPy's does not


def _blurred(axis: int, sigma: float, radius: int, border: str, fill: float, x: Tensor) -> Tensor:
    """With SciPy's very bits, unless it needs a gradient or a longer radius."""
    if radius <= _LONGEST_EXACT_RADIUS and not needs_derivative(x):
        weights = np.exp(-0.5 / (sigma * sigma) * np.arange(-radius, radius + 1) ** 2)
        outwards = (weights / weights.sum())[radius:].tolist()
        return torch.ops.volops._correlate3d(x, outwards, axis, border, float(fill))
    blur = partial(
        gaussian_blur3d, sigma=on_axis(axis, sigma, 0), truncate=radius / sigma, padding_mode=border
    )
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
    axes, output, truncate = input.axes(axes), Output(input, output), real(truncate)
    if output.turn_if_fortran():
        axes = [2 - axis for axis in axes]
    dtype, steps, sigmas, borders = output.working_dtype(), [], [0.0] * 3, set()
    options = (repeated(option, len(axes)) for option in (sigma, order, mode, radius))
    for axis, width, derivative, name, reach in zip(axes, *options, strict=True):
        if (width := real(width)) <= 1e-15:
            continue
        require(whole(derivative) == 0, "it is a derivative")
        reach = int(truncate * width + 0.5) if reach is None else reach
        reach = whole(reach, 0, 2**16 if dtype.is_floating_point else _LONGEST_EXACT_RADIUS)
        require(reach <= 2**16 * width, "the radius is far beyond sigma")
        border = border_of(name)
        require(isfinite(fill := fill_of(cval, border, dtype)), "cval is not finite")
        steps.append(
            along(axis, converted(partial(_blurred, axis, width, reach, border, fill), output))
        )
        sigmas[axis] = width
        borders.add(border if not fill and radius is None and truncate >= 0 else "")
    can_fuse = dtype.is_floating_point and len(borders) == 1 and all(borders)
    if can_fuse and fits_one_call(output) and input.x.numel() >= _LEAST_TO_FUSE:
        return output.deliver(
            gaussian_blur3d(input.x, sigmas, truncate=truncate, padding_mode=borders.pop())
        )
    return run(output, steps)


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


def _integer_means(side: Side, x: Tensor) -> Tensor:
    """The excess lifts a whole mean of 16-bit values over its rounding error, and no other."""
    weights = [(1 + 2**-28) / (sum(side.span) + 1)] * (side.span[0] + 1)
    return torch.ops.volops._correlate3d(x, weights, side.axis, side.border, float(side.fill))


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
    output = Output(input, output)
    require(isfinite(real(cval, False)), "cval is not finite")
    sides = box_sides(output, input.axes(axes), size, mode, cval, origin)
    input.leave_if_not_finite(input.x)
    dtype = output.working_dtype()
    if dtype.is_floating_point:
        return run(output, box_steps(_means, output, sides))
    is_short = all(side.span[0] == side.span[1] <= _LONGEST_INTEGER_BOX // 2 for side in sides)
    if is_short and dtype.itemsize <= 2 and dtype != torch.bool:
        means = ((side.axis, partial(_integer_means, side)) for side in sides)
        return run(output, [along(axis, converted(mean, output)) for axis, mean in means])
    input.leave_to_scipy(True, "its running sums of integers are as quick")
    return run(output, box_steps(_means, output, sides, at_once=False))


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
    input.leave_if_not_finite(input.x)
    median: Any = partial(median_filter3d, kernel_size=window.shape, padding_mode=border)
    if fill:
        median = partial(within_border, median, reaches_of(window), border, fill)
    elif fits_one_call(output):
        return output.deliver(median(input.x))
    return run(output, [Step(converted(median, output), reach=len(window) // 2)])
