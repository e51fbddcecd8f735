"""The two ways to interpolate: arrays with SciPy's arithmetic, and tensors with gradients."""

from collections.abc import Sequence
from math import isfinite, prod
from typing import Any

import numpy as np

from .._native import ops
from .._native.backend import Volume, is_tensor
from .._native.dtypes import BOOL, FLOAT64, dtype_of
from .._patching.scipy_arithmetic import ADDS_THE_OFFSET_FIRST, PREFILTER
from ._arguments import Image, Output, border_of, fill_of, on_host, real, require, whole

_MODES = {0: "nearest", 1: "linear", 3: "spline"}
_NO_GRADIENT = "gradients and GPUs have only orders 0, 1 and 3, with the prefilter and no wrapping"


def padding_mode_of(mode: Any) -> str:
    """As the ops name it."""
    border = border_of(mode)
    return {"constant": "_bounded", "wrap": "_joined"}.get(mode, border)


def prefilter_of(image: Image) -> str:
    return "exact" if image.is_tensor else PREFILTER


class Sampler:
    """By weighted sums and warps, in the tensor's own precision."""

    def __init__(self, output: Output, order: Any, mode: Any, cval: Any, prefilter: Any) -> None:
        self.image, self.output, self.order = output.image, output, whole(order, 0, 5)
        self.backend = self.image.backend
        require(0 < prod(output.shape) < 2**48, "the output is empty, or too large")
        self.copies = order == 0 and output.dtype == self.image.dtype
        require(
            output.dtype != BOOL or self.copies,
            "it interpolates into bool. Use order=0, or a float output",
        )
        # Our ops would round integers half to even.
        rounds = not (self.copies or output.dtype.is_float)
        self.dtype = FLOAT64 if rounds else output.working_dtype()
        self.border, self.is_bounded = border_of(mode), mode == "constant"
        self.padding_mode = padding_mode_of(mode)
        self.fill = fill_of(cval, self.border, self.dtype)

    def at_points(
        self, x: Volume, dims: int, size: Sequence[int], matrix: Any, points: Volume | None = None
    ) -> Volume:
        """Along the last `dims` axes of `x`, at `points` of (dims, *size) or by a 3x4 matrix."""
        if points is not None:
            points = points if points.is_floating_point() else points.double()
            if dims < 3:
                points = self.backend.concatenate([points.new_zeros(3 - dims, *size), points], 0)
            points = points[None]
        if dims == 3:
            return self._rounded(self._warp(x[None], matrix, size, self.padding_mode, points)[0])
        channels = x[:, None]
        planes = self._warp(channels, matrix, [1, *size[1:]], self.padding_mode, points)
        return self._rounded(planes[:, 0])

    def along_axes(
        self, scales: Sequence[float], shifts: Sequence[float], centred: bool = False
    ) -> Volume:
        """Output o lies at (o + shift) * scale. Edges and ties follow that formula's rounding."""
        x, size, half = self.image.x, self.image.for_volume(self.output.shape, 1), centred / 2
        scale = np.array(self.image.for_volume(scales, 1.0))
        shift = np.array(self.image.for_volume(shifts, 0.0))
        require(
            max(abs(scale).max(), abs(shift).max()) < 1e15, "the scale or the offset is over 1e15"
        )
        places = [(np.arange(size[a]) + shift[a] + half) * scale[a] - half for a in range(3)]
        is_within = (p[0] >= -0.5 and p[-1] < n - 0.5 for p, n in zip(places, x.shape, strict=True))
        # What SciPy's "constant" does to the points that lie within.
        border = self.border if not self.is_bounded else "reflect" if self.order else "replicate"
        keeps_within = self.is_bounded or (not self.fill and all(is_within))
        if keeps_within and scale.min() >= 0 and (self.order or not shift.any()):
            scales, shifts = scale.clip(1e-18).tolist(), shift.tolist()
            result = ops.resample_axes(
                self.backend.cast(x, self.dtype), size, scales, shifts, self.order, centred, border
            )
        else:
            matrix = np.c_[np.diag(scale), (shift + half) * scale - half]
            result = self._warp(x[None], matrix, size, border)[0]
        for a, along in enumerate(places if self.is_bounded else ()):
            inside = np.flatnonzero((along >= 0) & (along <= x.shape[a] - 1))
            first, last = inside[[0, -1]] if len(inside) else (0, -1)
            planes = result.swapaxes(0, a)
            planes[:first] = planes[last + 1 :] = self.fill
        return self._rounded(result)

    def _warp(
        self, x: Volume, matrix: Any, size: Sequence[int], border: str, field: Volume | None = None
    ) -> Volume:
        """`x` is (C, D, H, W)."""
        matrix = self.backend.beside(matrix, x)
        batch = self.backend.cast(x[None], self.dtype)
        return ops.warp(batch, matrix[None], field, size, _MODES[self.order], border, self.fill)[0]

    def _rounded(self, result: Volume) -> Volume:
        dtype = self.output.dtype
        if dtype.is_float or dtype == dtype_of(result):
            return result
        require(
            dtype.itemsize < 8 or result.abs().max() < 2**53, "the result has integers over 2^53"
        )
        away = result + result.sign() / 2
        return self.backend.cast(away.clamp_(float(dtype.lowest), float(dtype.highest)), dtype)


class ArraySampler(Sampler):
    """On the interpolate family, whose results have SciPy's bits."""

    def __init__(self, output: Output, order: Any, mode: Any, cval: Any, prefilter: Any) -> None:
        super().__init__(output, order, mode, cval, prefilter)
        image, self.cval = self.image, real(cval, finite=False)
        backend = image.backend
        require(backend.is_on_cpu(image.x) and not backend.needs_derivative(image.x), _NO_GRADIENT)
        require(
            order > 1 or prod(output.shape) >= image.least,
            "the output has under 32,768 voxels, so there is nothing to gain",
        )
        self.prefilter = prefilter_of(image) if prefilter else "none"
        if order > 1 and prefilter and mode == "grid-constant":  # SciPy pads the input with it
            fill_of(cval, self.border, image.dtype)
        if not output.dtype.is_float:  # C leaves the cast of a NaN open
            require(isfinite(self.cval), "cval is not finite")
            image.leave_if_not_finite(image.x)

    def _spline(self, dims: int) -> ops.Spline:
        return ops.Spline(
            dims,
            self.order,
            self.padding_mode,
            self.cval,
            self.prefilter,
            self.output.dtype,
        )

    def at_points(
        self, x: Volume, dims: int, size: Sequence[int], matrix: Any, points: Volume | None = None
    ) -> Volume:
        needs_gradient = any(
            is_tensor(v) and self.backend.needs_derivative(v) for v in (matrix, points)
        )
        require(not needs_gradient, _NO_GRADIENT)
        if points is not None and not self.is_bounded:
            self.image.leave_if_not_finite(points)
        rows = np.pad(on_host(matrix), ((0, 0), (1, 0)))
        if dims < 3:
            rows[0, 1] = 1  # each plane of a stack reads its own
        if ADDS_THE_OFFSET_FIRST:
            rows[:, [0, 4]] = rows[:, [4, 0]]
        entries = rows.ravel().tolist()
        return ops.spline_sample(x, size, entries, points, self._spline(dims))

    def along_axes(
        self, scales: Sequence[float], shifts: Sequence[float], centred: bool = False
    ) -> Volume:
        image = self.image
        # Only a zoom is centred, and its points lie within the outer voxels.
        stays_within = self.is_bounded or (centred and not self.fill and self.border != "wrap")
        if self.copies and stays_within and not any(shifts) and min(scales) > 0:
            return super().along_axes(scales, shifts, centred)  # it copies whole rows
        return ops.spline_zoom(
            image.x,
            image.for_volume(self.output.shape, 1),
            image.for_volume(scales, 1.0),
            image.for_volume(shifts, 0.0),
            centred,
            self._spline(image.ndim),
        )


def sampler_for(output: Output, order: Any, mode: Any, cval: Any, prefilter: Any) -> Sampler:
    is_warp = whole(order) in _MODES and (prefilter or order < 3) and border_of(mode) != "wrap"
    kind = Sampler if output.image.is_tensor and is_warp else ArraySampler
    return kind(output, order, mode, cval, prefilter)
