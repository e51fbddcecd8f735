"""The two ways to interpolate: arrays with SciPy's arithmetic, and tensors with gradients."""

from collections.abc import Sequence
from math import isfinite, prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._patching.scipy_arithmetic import ADDS_THE_OFFSET_FIRST, STARTS_SPLINES_EXACTLY
from ._arguments import Output, border_of, fill_of, real, require, whole

_MODES = {0: "nearest", 1: "linear", 3: "spline"}


class Sampler:
    """On the blend and warp families, in the tensor's own precision."""

    def __init__(self, output: Output, order: Any, mode: Any, cval: Any, prefilter: Any) -> None:
        self.image, self.output, self.order = output.image, output, whole(order)
        require(order in _MODES and (prefilter or order < 3), "the order is not one of ours")
        require(0 < prod(output.shape) < 2**48, "the output is empty, or too large")
        self.copies = order == 0 and output.dtype == self.image.x.dtype
        require(output.dtype != torch.bool or self.copies, "it truncates to bool")
        # Our ops would round integers half to even.
        rounds = not (self.copies or output.dtype.is_floating_point)
        self.dtype = torch.float64 if rounds else output.working_dtype()
        self.border, self.is_bounded = border_of(mode), mode == "constant"
        self.padding_mode = "_bounded" if self.is_bounded else self.border  # as the ops name it
        self.fill = fill_of(cval, self.border, self.dtype)

    def at_points(
        self, x: Tensor, dims: int, size: Sequence[int], matrix: Any, points: Tensor | None = None
    ) -> Tensor:
        """Along the last `dims` axes of `x`, at `points` of (dims, *size) or by a 3x4 matrix."""
        if points is not None:
            points = points if points.is_floating_point() else points.double()
            if dims < 3:
                points = torch.cat([points.new_zeros(3 - dims, *size), points])
            points = points[None]
        if dims == 3:
            return self._rounded(self._warp(x[None], matrix, size, self.padding_mode, points)[0])
        channels = x[:, None]
        planes = self._warp(channels, matrix, [1, *size[1:]], self.padding_mode, points)
        return self._rounded(planes[:, 0])

    def along_axes(
        self, scales: Sequence[float], shifts: Sequence[float], centred: bool = False
    ) -> Tensor:
        """Output o lies at (o + shift) * scale. Edges and ties follow that formula's rounding."""
        x, size, half = self.image.x, self.image.for_volume(self.output.shape, 1), centred / 2
        scale = np.array(self.image.for_volume(scales, 1.0))
        shift = np.array(self.image.for_volume(shifts, 0.0))
        require(max(abs(scale).max(), abs(shift).max()) < 1e15, "the map is out of range")
        places = [(np.arange(size[a]) + shift[a] + half) * scale[a] - half for a in range(3)]
        is_within = (p[0] >= -0.5 and p[-1] < n - 0.5 for p, n in zip(places, x.shape, strict=True))
        # What SciPy's "constant" does to the points that lie within.
        border = self.border if not self.is_bounded else "reflect" if self.order else "replicate"
        keeps_within = self.is_bounded or (not self.fill and all(is_within))
        if keeps_within and scale.min() >= 0 and (self.order or not shift.any()):
            scales, shifts = scale.clip(1e-18).tolist(), shift.tolist()
            result = torch.ops.volops._zoom3d(
                x.to(self.dtype), size, scales, shifts, self.order, centred, border
            )
        else:
            matrix = np.c_[np.diag(scale), (shift + half) * scale - half]
            result = self._warp(x[None], matrix, size, border)[0]
        for a, along in enumerate(places if self.is_bounded else ()):
            inside = np.flatnonzero((along >= 0) & (along <= x.shape[a] - 1))
            first, last = inside[[0, -1]] if len(inside) else (0, -1)
            result.movedim(a, 0)[:first] = result.movedim(a, 0)[last + 1 :] = self.fill
        return self._rounded(result)

    def _warp(
        self, x: Tensor, matrix: Any, size: Sequence[int], border: str, field: Tensor | None = None
    ) -> Tensor:
        """`x` is (C, D, H, W)."""
        matrix = torch.as_tensor(matrix, dtype=torch.float64, device=x.device)
        options = size, _MODES[self.order], border, float(self.fill)
        return torch.ops.volops.warp3d(x[None].to(self.dtype), matrix[None], field, *options)[0]

    def _rounded(self, result: Tensor) -> Tensor:
        dtype = self.output.dtype
        if dtype.is_floating_point or dtype == result.dtype:
            return result
        info = torch.iinfo(dtype)
        require(info.bits < 64 or result.abs().max() < 2**53, "the result is out of range")
        return (result + result.sign() / 2).clamp_(float(info.min), float(info.max)).to(dtype)


class ArraySampler(Sampler):
    """On the interpolate family, whose results have SciPy's bits."""

    def __init__(self, output: Output, order: Any, mode: Any, cval: Any, prefilter: Any) -> None:
        super().__init__(output, order, mode, cval, prefilter)
        image, self.cval = self.image, real(cval, finite=False)
        require(order == 3 or prod(output.shape) >= image.least, "the output is small")
        if order == 3 and mode == "grid-constant":  # SciPy pads the input with it
            fill_of(cval, self.border, image.x.dtype)
        if not output.dtype.is_floating_point:  # C leaves the cast of a NaN open
            require(isfinite(self.cval), "cval is not finite")
            image.leave_if_not_finite(image.x)

    def _rule(self, dims: int) -> tuple[Any, ...]:
        return (
            dims,
            self.order,
            self.padding_mode,
            self.cval,
            STARTS_SPLINES_EXACTLY,
            self.output.dtype,
        )

    def at_points(
        self, x: Tensor, dims: int, size: Sequence[int], matrix: Any, points: Tensor | None = None
    ) -> Tensor:
        if points is not None and not self.is_bounded:
            self.image.leave_if_not_finite(points)
        rows = np.pad(matrix, ((0, 0), (1, 0)))
        if dims < 3:
            rows[0, 1] = 1  # each plane of a stack reads its own
        if ADDS_THE_OFFSET_FIRST:
            rows[:, [0, 4]] = rows[:, [4, 0]]
        entries = rows.ravel().tolist()
        return torch.ops.volops._spline_sample3d(x, size, entries, points, *self._rule(dims))

    def along_axes(
        self, scales: Sequence[float], shifts: Sequence[float], centred: bool = False
    ) -> Tensor:
        image = self.image
        # Only a zoom is centred, and its points lie within the outer voxels.
        stays_within = self.is_bounded or (centred and not self.fill)
        if self.copies and stays_within and not any(shifts) and min(scales) > 0:
            return super().along_axes(scales, shifts, centred)  # it copies whole rows
        return torch.ops.volops._spline_zoom3d(
            image.x,
            image.for_volume(self.output.shape, 1),
            image.for_volume(scales, 1.0),
            image.for_volume(shifts, 0.0),
            centred,
            *self._rule(image.ndim),
        )


def sampler_for(output: Output, *arguments: Any) -> Sampler:
    """From the order, mode, cval and prefilter that all five functions take."""
    return (Sampler if output.image.is_tensor else ArraySampler)(output, *arguments)
