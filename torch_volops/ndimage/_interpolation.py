"""Zooms, shifts, rotations, affine maps and sampling at given points."""

from typing import Any

import numpy as np
from scipy.special import cosdg, sindg

from .._native.backend import Volume, is_tensor
from .._native.dtypes import FLOAT64
from .._native.errors import warn
from ._arguments import Image, Output, is_array, on_host, real, repeated, require, whole
from ._samplers import sampler_for
from ._serving import served
from ._slabs import Step, run


def _matrix(image: Image, value: Any) -> Volume:
    matrix = image.backend.cast(image.operand(value), FLOAT64)
    image.leave_if_not_finite(matrix)
    return matrix


@served
def affine_transform(
    input: Image,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    ndim, backend, matrix = input.ndim, input.backend, _matrix(input, matrix)
    if output_shape is None:
        output_shape = output.shape if is_array(output) else input.shape
    require(isinstance(output_shape, tuple | list | np.ndarray), "output_shape is no sequence")
    require(
        isinstance(output_shape, tuple) or not isinstance(output, np.ndarray),
        "output_shape is no tuple",
    )
    size = [whole(length, 1) for length in repeated(output_shape, ndim)]
    output = Output(input, output, size)
    sampler = sampler_for(output, order, mode, cval, prefilter)
    if matrix.shape == (ndim + 1, ndim + 1):
        require(matrix[ndim].tolist() == [0] * ndim + [1], "the last row is not (0, ..., 0, 1)")
        matrix = matrix[:ndim]
    if matrix.shape != (ndim, ndim + 1):
        require(
            matrix.shape in ((ndim,), (ndim, ndim)),
            "matrix must have one row for each axis of the input",
        )
        offset = _matrix(input, offset)
        require(offset.shape in ((), (ndim,)), "offset must have one value, or one for each axis")
        if matrix.ndim == 1 and not any(map(backend.needs_derivative, (matrix, offset))):
            require(matrix.all(), "the matrix is singular")
            with np.errstate(over="ignore"):
                shifts = (offset / matrix).tolist()
            return output.deliver(sampler.along_axes(matrix.tolist(), shifts))
        linear = matrix.diag() if matrix.ndim == 1 else matrix  # which only a tensor's still has
        offsets = offset * backend.beside(np.ones(ndim), input.x)
        matrix = backend.concatenate([linear, offsets[:, None]], 1)
    whole_matrix = backend.pad(matrix, [(3 - ndim, 0)] * 2, 0)
    return output.deliver(sampler.at_points(input.x, ndim, input.for_volume(size, 1), whole_matrix))


@served
def map_coordinates(
    input: Image,
    coordinates: Any,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    points = input.operand(coordinates)
    require(
        points.ndim > 1 and len(points) == input.ndim,
        "coordinates must have one row for each axis of the input",
    )
    output = Output(input, output, points.shape[1:])
    sampler = sampler_for(output, order, mode, cval, prefilter)
    if input.ndim < 3 or points.ndim != 4 or input.backend.is_contiguous(points):
        points = points.reshape(input.ndim, 1, 1, -1)
    size, matrix = points.shape[1:], np.zeros((3, 4))
    return output.deliver(sampler.at_points(input.x, input.ndim, size, matrix, points))


@served
def shift(
    input: Image,
    shift: Any,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    if is_tensor(shift) and shift.requires_grad and input.is_tensor:
        return affine_transform(
            input, np.eye(input.ndim), -shift, None, output, order, mode, cval, prefilter
        )
    output = Output(input, output)
    sampler = sampler_for(output, order, mode, cval, prefilter)
    steps = repeated(shift, input.ndim)
    require(
        not any(isinstance(step, np.unsignedinteger) for step in steps),
        "shift is an unsigned integer. Pass a Python number",
    )
    return output.deliver(sampler.along_axes([1.0] * input.ndim, [-real(step) for step in steps]))


@served
def zoom(
    input: Image,
    zoom: Any,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
    *,
    grid_mode: Any = False,
) -> Any:
    factors = repeated(zoom, input.ndim)
    require(all(real(factor) > 0 for factor in factors), "a zoom is not positive")
    size = [round(length * factor) for length, factor in zip(input.shape, factors, strict=True)]
    output = Output(input, output, size)
    sampler = sampler_for(output, order, mode, cval, prefilter)
    is_copy = prefilter and all(factor == 1 for factor in factors)
    input.leave_to_scipy(is_copy, "it is a copy")
    ends = 0 if grid_mode else 1
    scales = [
        (n - ends) / (out - ends) if out > ends else 1.0
        for n, out in zip(input.shape, size, strict=True)
    ]
    result = output.deliver(sampler.along_axes(scales, [0.0] * input.ndim, bool(grid_mode)))
    if grid_mode and mode in ("constant", "wrap") and not is_copy:
        warn(f"It is recommended to use mode = grid-{mode} with grid_mode")
    return result


@served
def rotate(
    input: Image,
    angle: Any,
    axes: Any = (1, 0),
    reshape: Any = True,
    output: Any = None,
    order: Any = 3,
    mode: Any = "constant",
    cval: Any = 0.0,
    prefilter: Any = True,
) -> Any:
    plane = sorted(input.axes(axes))
    require(
        axes is not None and len(plane) == 2 and real(angle) == angle,
        "axes must be a pair, and angle a number",
    )
    cosine, sine = (function(on_host(angle)) for function in (cosdg, sindg))
    turn, size = np.array([[cosine, sine], [-sine, cosine]]), np.array(input.x.shape)
    lengths = size[plane]
    if reshape:
        corners = turn @ (np.indices((2, 2)).reshape(2, 4) * lengths[:, None])
        size[plane] = np.ptp(corners, axis=1) + 0.5
    offset = (lengths - 1) / 2 - turn @ ((size[plane] - 1) / 2)
    output = Output(input, output, size[3 - input.ndim :].tolist())
    sampler, matrix = sampler_for(output, order, mode, cval, prefilter), np.zeros((3, 4))
    matrix[1:, 1:] = np.c_[turn, offset]
    (across,) = set(range(3)) - set(plane)

    def turned(slab: Volume) -> Volume:
        planes = input.backend.moveaxis(slab, across, 0)
        result = sampler.at_points(planes, 2, [len(planes), *size[plane].tolist()], matrix)
        return input.backend.moveaxis(result, 0, across)

    return run(output, [Step(turned, across)])
