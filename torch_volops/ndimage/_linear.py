"""Kernels along axes, Gaussians and their derivatives, and box means."""

from dataclasses import astuple
from math import inf, isfinite, prod
from typing import Any

import numpy as np
from scipy import ndimage

from .._native import ops
from .._native.backend import Volume, backend_of
from .._native.dtypes import FLOAT64, dtype_of
from .._native.library import LIMITS
from ._arguments import Image, Output, border_of, fill_of, real, repeated, require, whole
from ._lines import Line, filter_lines
from ._serving import served
from ._slabs import fits_one_call, run
from ._windows import box_sides, box_steps, reach_of, single_side, weights_of

# Blurring all axes at once first tabulates its weights, which fewer voxels do not repay.
_LEAST_TO_FUSE = 1 << 15


def line_of(axis: int, weights: Any, mode: Any, cval: Any, origin: Any = 0) -> Line:
    border = border_of(mode)
    span, fill = reach_of(len(weights), origin), fill_of(cval, border, FLOAT64)
    return Line(axis, span, border, fill, np.asarray(weights, float).tolist())


def _one_axis(name: str, mirrors: bool) -> None:
    def function(
        input: Image,
        weights: Any,
        axis: Any = -1,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
    ) -> Any:
        weights = weights_of(input, weights)
        require(weights.ndim == 1, "weights must have one dimension")
        line = line_of(input.axis(axis), weights, mode, cval, origin)
        return filter_lines(Output(input, output), [line.mirrored() if mirrors else line])

    served(function, name)


_one_axis("correlate1d", False)
_one_axis("convolve1d", True)


def _bell(sigma: Any, order: int, radius: int) -> Any:
    """SciPy squares sigma in its own dtype, and the last bit shows."""
    if order:  # and here that bit depends on its matrix products
        return ndimage._filters._gaussian_kernel1d(sigma, order, radius)[::-1]
    weights = np.exp(-0.5 / (sigma * sigma) * np.arange(-radius, radius + 1) ** 2)
    return weights / weights.sum()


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
    truncate, lines, sigmas = input.own_number(truncate), [], {}
    options = (repeated(option, len(axes)) for option in (sigma, order, mode, radius))
    for axis, given, derivative, name, reach in zip(axes, *options, strict=True):
        if (width := input.own_number(given)) <= 1e-15:
            continue
        require(0 < width * width < inf, "sigma's square overflows its dtype. Pass a Python float")
        reach = int(truncate * float(width) + 0.5) if reach is None else reach
        reach = whole(reach, 0, min(LIMITS.line_filter_reach, 2**16 * float(width)))
        lines.append(line_of(axis, _bell(width, whole(derivative, 0), reach), name, cval))
        sigmas[axis] = width
    is_usual = radius is None and truncate >= 0 and not any(repeated(order, len(axes)))
    if input.is_tensor and input.ndim <= 3 and is_usual and _is_plain_blur(output, lines):
        x = input.backend.cast(input.x, output.working_dtype())
        return output.deliver(
            ops.gaussian(x, [sigmas.get(a, 0) for a in range(3)], truncate, lines[0].border)
        )
    return filter_lines(output, lines)


def _is_plain_blur(output: Output, lines: list[Line]) -> bool:
    """Whether `gaussian_blur3d` gives it, and is the better way."""
    borders = {line.border for line in lines}
    is_plain = not any(line.fill for line in lines) and "wrap" not in borders
    is_long = any(line.span[0] > LIMITS.correlation_radius for line in lines)
    is_large = fits_one_call(output) and prod(output.shape) >= _LEAST_TO_FUSE
    return is_plain and len(borders) == 1 and output.dtype.is_float and (is_long or is_large)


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
    if input.is_eager:
        sides = box_sides(FLOAT64, axes, size, mode, cval, origin)
        return filter_lines(output, [Line(*astuple(side)) for side in sides])
    require(isfinite(real(cval, False)), "cval is not finite")
    sides = box_sides(dtype := output.working_dtype(), axes, size, mode, cval, origin)
    return run(output, box_steps(_means, output, sides, dtype.is_float))


def _line_mean(input: Image, size: Any, output: Any, axes: Any, **options: Any) -> Any:
    """SciPy skips a side of 1 only in a box. On a line its running sum still rounds."""
    if size > 1 or input.is_tensor:
        return uniform_filter(input, size, output, axes=axes, **options)
    line = Line(input.axis(*axes), (0, 0), "zeros", 0)
    return filter_lines(Output(input, output), [line])


served(single_side(_line_mean), "uniform_filter1d")
