"""Zooms, shifts, rotations, affine maps and sampling at given points."""

import warnings
from collections.abc import Sequence
from math import isfinite, prod
from typing import Any

import numpy as np
import torch
from scipy.special import cosdg, sindg
from torch import Tensor

from ._arguments import Image, Output, border_of, fill_of, on_host, real, repeated, require, whole
from ._serving import served
from ._slabs import Step, run

_SAMPLERS = {0: "nearest", 1: "linear", 3: "spline"}


class _Sampler:
    """The arguments that all five functions share."""

    def __init__(self, output: Output, order: Any, mode: Any, cval: Any, prefilter: Any) -> None:
        image, outputs = output.image, prod(output.shape)
        self.output, self.order, self.dtype = output, whole(order), output.working_dtype()
        require(order in _SAMPLERS and (prefilter or order < 3), "the order is not one of ours")
        require(0 < outputs < 2**48, "the output is empty, or too large")
        require(
            output.dtype != torch.bool or (order, self.dtype) == (0, torch.bool),
            "it truncates to bool",
        )
        self.border, self.is_bounded = border_of(mode), mode == "constant"
        self.fill = fill_of(cval, self.border, self.dtype)
        converted = image.x.numel() if self.dtype != image.x.dtype else 0
        image.leave_to_scipy(
            order < 3 and outputs < max(image.least, converted // 16), "the output is small"
        )
        image.leave_to_scipy(
            order and mode == "grid-constant" and not isfinite(self.fill), "cval is not finite"
        )
        if order == 3:
            # SciPy starts this prefilter inexactly, by 0.27 to the power of twice the length.
            short = 14 if self.dtype == torch.float64 else 7
            is_inexact = self.border == "symmetric" and any(1 < n < short for n in image.shape)
            image.leave_to_scipy(is_inexact, "an axis is too short to reflect")
            image.leave_if_not_finite(image.x)

    def warp(
        self,
        x: Tensor,
        matrix: Any,
        size: Sequence[int],
        field: Tensor | None = None,
        bounded: bool = True,
    ) -> Tensor:
        """`x` is (C, D, H, W), and `matrix` is 3x4."""
        border = (
            self.border if not self.is_bounded else "_bounded" if bounded else self._inner_border
        )
        matrix = torch.as_tensor(matrix, dtype=torch.float64, device=x.device)
        return torch.ops.volops.warp3d(
            x[None].to(self.dtype),
            matrix[None],
            field,
            size,
            _SAMPLERS[self.order],
            border,
            float(self.fill),
        )[0]

    @property
    def _inner_border(self) -> str:
        """What SciPy's "constant" does to the points that lie within."""
        return "reflect" if self.order == 3 else "replicate"

    def along_axes(
        self, scales: Sequence[float], shifts: Sequence[float], centred: bool = False
    ) -> Tensor:
        """Output o lies at (o + shift) * scale. Edges and ties follow that formula's rounding."""
        image, half = self.output.image, centred / 2
        size = image.for_volume(self.output.shape, 1)
        scale, shift = (
            np.array(image.for_volume(scales, 1.0)),
            np.array(image.for_volume(shifts, 0.0)),
        )
        require(max(abs(scale).max(), abs(shift).max()) < 1e15, "the map is out of range")
        places = [(np.arange(size[a]) + shift[a] + half) * scale[a] - half for a in range(3)]
        keeps_within = self.is_bounded or (
            not self.fill
            and all(
                p[0] >= -0.5 and p[-1] < n - 0.5 for p, n in zip(places, image.x.shape, strict=True)
            )
        )
        if keeps_within and scale.min() >= 0 and (self.order or not shift.any()):
            result = torch.ops.volops._zoom3d(
                image.x.to(self.dtype),
                size,
                scale.clip(1e-18).tolist(),
                shift.tolist(),
                self.order,
                centred,
                self._inner_border if self.is_bounded else self.border,
            )
        else:
            offset = (shift + half) * scale - half
            for a, theirs in enumerate(places if self.order == 0 else ()):
                ours = offset[a] + scale[a] * np.arange(size[a])
                differs = np.floor(ours + 0.5) != np.floor(theirs + 0.5)
                differs |= np.ceil(ours - 0.5) != np.ceil(theirs - 0.5)
                image.leave_to_scipy(differs.any(), "a tie depends on rounding")
            result = self.warp(image.x[None], np.c_[np.diag(scale), offset], size, bounded=False)[0]
        for a, along in enumerate(places if self.is_bounded else ()):
            inside = np.flatnonzero((along >= 0) & (along <= image.x.shape[a] - 1))
            first, last = inside[[0, -1]] if len(inside) else (0, -1)
            result.movedim(a, 0)[:first] = result.movedim(a, 0)[last + 1 :] = self.fill
        return result

    def rounded(self, result: Tensor) -> Tensor:
        dtype = self.output.dtype
        if dtype.is_floating_point or dtype == result.dtype:
            return result
        info = torch.iinfo(dtype)
        require(info.bits < 64 or result.abs().max() < 2**53, "the result is out of range")
        return (result + result.sign() / 2).clamp_(float(info.min), float(info.max)).to(dtype)

    def deliver(self, result: Tensor) -> Any:
        if self.order == 1 and isfinite(self.fill):
            self.output.image.leave_if_not_finite(result)
        return self.output.deliver(self.rounded(result))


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
    sampler = _Sampler(Output(input, output, size), order, mode, cval, prefilter)
    if matrix.shape == (ndim + 1, ndim + 1):
        require(matrix[ndim].tolist() == [0] * ndim + [1], "the last row is not (0, ..., 0, 1)")
        matrix = matrix[:ndim]
    if matrix.shape != (ndim, ndim + 1):
        require(matrix.shape in ((ndim,), (ndim, ndim)), "the matrix does not fit")
        offset = _matrix(input, offset)
        require(offset.shape in ((), (ndim,)), "the offset does not fit")
        if matrix.dim() == 1 and not (matrix.requires_grad or offset.requires_grad):
            require(matrix.all(), "the matrix is singular")
            return sampler.deliver(sampler.along_axes(matrix.tolist(), (offset / matrix).tolist()))
        linear = matrix.diag() if matrix.dim() == 1 else matrix
        matrix = torch.cat([linear, offset.expand(ndim)[:, None]], 1)
    whole_matrix = torch.nn.functional.pad(matrix, (3 - ndim, 0, 3 - ndim, 0))
    return sampler.deliver(sampler.warp(input.x[None], whole_matrix, input.for_volume(size, 1)))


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
    sampler = _Sampler(Output(input, output, points.shape[1:]), order, mode, cval, prefilter)
    if not sampler.is_bounded:
        input.leave_if_not_finite(points)
    if not points.is_floating_point():
        points = points.double()
    if points.dim() != 4:
        points = points.reshape(input.ndim, 1, 1, -1)
    if input.ndim < 3:
        points = torch.cat([points.new_zeros(3 - input.ndim, *points.shape[1:]), points])
    return sampler.deliver(
        sampler.warp(input.x[None], np.zeros((3, 4)), points.shape[1:], points[None])
    )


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
    sampler = _Sampler(Output(input, output), order, mode, cval, prefilter)
    steps = repeated(shift, input.ndim)
    require(
        not any(isinstance(step, np.unsignedinteger) for step in steps), "the shift is unsigned"
    )
    return sampler.deliver(sampler.along_axes([1.0] * input.ndim, [-real(step) for step in steps]))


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
    sampler = _Sampler(Output(input, output, size), order, mode, cval, prefilter)
    is_copy = prefilter and all(factor == 1 for factor in factors)
    input.leave_to_scipy(is_copy, "it is a copy")
    ends = 0 if grid_mode else 1
    scales = [
        (n - ends) / (out - ends) if out > ends else 1.0
        for n, out in zip(input.shape, size, strict=True)
    ]
    result = sampler.deliver(sampler.along_axes(scales, [0.0] * input.ndim, bool(grid_mode)))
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
    sampler, matrix = _Sampler(output, order, mode, cval, prefilter), np.zeros((3, 4))
    matrix[1:, 1:] = np.c_[turn, offset]
    (across,) = set(range(3)) - set(plane)
    if order == 1:
        input.leave_if_not_finite(input.x)
    require(
        output.dtype.itemsize < 8 or output.dtype == sampler.dtype, "the result may be out of range"
    )

    def turned(slab: Tensor) -> Tensor:
        """Its planes are channels, which share their points."""
        planes = sampler.warp(slab.movedim(across, 0)[:, None], matrix, [1, *size[plane].tolist()])
        return sampler.rounded(planes[:, 0].movedim(0, across))

    return run(output, [Step(turned, across)])
