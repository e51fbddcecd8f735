"""Zooms, shifts, rotations, affine maps and sampling at given points."""

import warnings
from math import isfinite
from typing import Any

import numpy as np
import torch
from scipy.special import cosdg, sindg
from torch import Tensor

from ._arguments import Image, Output, on_host, real, repeated, require, whole
from ._samplers import sampler_for
from ._serving import served
from ._slabs import Step, run


def _matrix(image: Image, value: Any) -> Tensor:
    matrix = image.operand(value).double()
    if not image.is_tensor:
        require(isfinite(matrix.sum()), "the matrix is not finite")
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
    ndim, matrix = input.ndim, _matrix(input, matrix)
    if output_shape is None:
        output_shape = output.shape if isinstance(output, np.ndarray | Tensor) else input.shape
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
        require(matrix.shape in ((ndim,), (ndim, ndim)), "the matrix does not fit")
        offset = _matrix(input, offset)
        require(offset.shape in ((), (ndim,)), "the offset does not fit")
        if matrix.dim() == 1 and not (matrix.requires_grad or offset.requires_grad):
            require(matrix.all(), "the matrix is singular")
            return output.deliver(sampler.along_axes(matrix.tolist(), (offset / matrix).tolist()))
        linear = matrix.diag() if matrix.dim() == 1 else matrix
        matrix = torch.cat([linear, offset.expand(ndim)[:, None]], 1)
    whole_matrix = torch.nn.functional.pad(matrix, (3 - ndim, 0, 3 - ndim, 0))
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
    require(points.dim() > 1 and len(points) == input.ndim, "the coordinates do not fit")
    output = Output(input, output, points.shape[1:])
    sampler = sampler_for(output, order, mode, cval, prefilter)
    if input.ndim < 3 or points.dim() != 4 or points.is_contiguous():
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
    if isinstance(shift, Tensor) and shift.requires_grad and input.is_tensor:
        return affine_transform(
            input, np.eye(input.ndim), -shift, None, output, order, mode, cval, prefilter
        )
    output = Output(input, output)
    sampler = sampler_for(output, order, mode, cval, prefilter)
    steps = repeated(shift, input.ndim)
    require(
        not any(isinstance(step, np.unsignedinteger) for step in steps), "the shift is unsigned"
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
    if grid_mode and sampler.is_bounded and not is_copy:
        warnings.warn("It is recommended to use mode = grid-constant with grid_mode", stacklevel=6)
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
    require(axes is not None and len(plane) == 2 and real(angle) == angle, "the axes are not two")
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

    def turned(slab: Tensor) -> Tensor:
        planes = slab.movedim(across, 0)
        result = sampler.at_points(planes, 2, [len(planes), *size[plane].tolist()], matrix)
        return result.movedim(0, across)

    return run(output, [Step(turned, across)])
