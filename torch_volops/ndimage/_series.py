"""Calls on four and more dimensions that leave all but three axes alone, as one for each volume."""

from collections.abc import Callable, Iterator
from functools import partial
from math import isfinite, prod
from typing import Any

import numpy as np

from .._native import arrays, ops
from .._native.backend import Volume, is_tensor
from .._native.dtypes import dtype_of
from .._patching.scipy_arithmetic import PREFILTER
from ._arguments import Image, Output, is_array, on_host, real, repeated, require, whole
from ._complex import LINEAR
from ._gains import Arguments, leave_losses

# The axes that a call leaves alone, and what makes its arguments for a volume of the kept axes.
Plan = tuple[set[int], Callable[[list[int]], Arguments]]

_TOO_MANY = "it works along more than three axes. Give `axes`, or loop over the rest"
# These go along one axis after another, and need no volumes.
_BY_LINES = {*LINEAR, "gaussian_gradient_magnitude"} - {"correlate", "convolve"}
_RESAMPLING = "zoom", "shift", "affine_transform"
_BYTES_AT_ONCE = 1 << 24


def _places(image: Image, axes: Any) -> list[int]:
    return [axis + image.ndim - 3 for axis in image.axes(axes)]


def _along_one_axis(image: Image, given: Arguments) -> Plan:
    (axis,) = _places(image, [given["axis"]])
    return {*range(image.ndim)} - {axis}, lambda kept: {"axis": kept.index(axis)}


def _rotation(image: Image, given: Arguments) -> Plan:
    axes = _places(image, given["axes"])
    return {*range(image.ndim)} - {*axes}, lambda kept: {"axes": [*map(kept.index, axes)]}


def _filter(image: Image, given: Arguments, name: str) -> Plan:
    axes = _places(image, given["axes"])
    lists = {
        key: dict(zip(axes, repeated(given[key], len(axes)), strict=True))
        for key in ("sigma", "size", "order", "radius", "origin", "mode")
        if np.iterable(given.get(key)) and not isinstance(given[key], str)
    }
    keys = (key for key in ("footprint", "structure", "weights") if given.get(key) is not None)
    kernels = {key: given[key] if is_array(given[key]) else on_host(given[key]) for key in keys}
    require(all(one.ndim == len(axes) for one in kernels.values()), _TOO_MANY)
    require(
        axes == sorted(axes) and (name != "gaussian_laplace" or "radius" not in lists), _TOO_MANY
    )
    require(name != "gaussian_gradient_magnitude", _TOO_MANY)  # it smooths along every axis

    def is_idle(axis: int) -> bool:
        if whole(lists["origin"][axis] if "origin" in lists else given.get("origin", 0)):
            return False
        if kernels:
            return all(one.shape[axes.index(axis)] == 1 for one in kernels.values())
        if name == "gaussian_filter":
            return "sigma" in lists and real(lists["sigma"][axis]) <= 1e-15
        return "size" in lists and whole(lists["size"][axis]) == 1

    def for_volume(kept: list[int]) -> Arguments:
        own = [axis for axis in axes if axis in kept]
        part = tuple(slice(None) if axis in kept else 0 for axis in axes)
        return (
            {key: [values[axis] for axis in own] for key, values in lists.items()}
            | {key: kernel[part] for key, kernel in kernels.items()}
            | {"axes": [*map(kept.index, own)]}
        )

    return {axis for axis in range(image.ndim) if axis not in axes or is_idle(axis)}, for_volume


def _resampling(image: Image, given: Arguments, key: str, unchanged: float) -> Plan:
    values = repeated(given[key], image.ndim)
    idle = {axis for axis, value in enumerate(values) if real(value) == unchanged}
    return idle, lambda kept: {key: [values[axis] for axis in kept]}


def _affine(image: Image, given: Arguments) -> Plan:
    ndim, matrix = image.ndim, on_host(given["matrix"])
    offset = np.array([real(value) for value in repeated(given["offset"], ndim)])
    if matrix.shape in ((ndim, ndim + 1), (ndim + 1, ndim + 1)):
        require(
            matrix[ndim:].tolist() in ([], [[0] * ndim + [1]]), "the last row is not (0, ..., 0, 1)"
        )
        matrix, offset = matrix[:ndim, :ndim], matrix[:ndim, ndim]
    require(matrix.shape in ((ndim,), (ndim, ndim)), "matrix must have one row for each axis")
    size = given["output_shape"]
    if size is None:
        size = given["output"].shape if is_array(given["output"]) else image.shape
    size = repeated(size, ndim)
    moves = (np.diag(matrix) if matrix.ndim == 1 else matrix) != np.eye(ndim)
    works = moves.any(0) | moves.any(1) | (offset != 0) | np.not_equal(size, image.shape)
    return {*np.flatnonzero(~works).tolist()}, lambda kept: {
        "matrix": matrix[np.ix_(*[kept] * matrix.ndim)],
        "offset": offset[kept],
        "output_shape": tuple(size[axis] for axis in kept),
    }


def _require_samples_kept(image: Image, given: Arguments) -> None:
    """SciPy interpolates along every axis. At whole places that gives the samples, but for this."""
    order, output = whole(given["order"]), given["output"]
    require(order < 2 or given["prefilter"], _TOO_MANY)
    if order and not image.is_tensor:
        image.leave_if_not_finite(image.x)
        require(isfinite(real(given["cval"], False)), "cval is not finite")
    if order > 1 and not image.is_tensor:
        dtype = Output(image, output, output.shape if is_array(output) else None).dtype
        require(dtype.is_float, "rounding along the fourth axis would show. Use a float output")
        is_exact = PREFILTER == "exact" or given["mode"] not in ("reflect", "grid-mirror")
        require(is_exact, "this release of SciPy mixes the volumes in this mode")


def _plan(name: str, image: Image, given: Arguments) -> Plan:
    if name.endswith("1d"):
        return _along_one_axis(image, given)
    if name == "rotate":
        return _rotation(image, given)
    if "axes" in given:
        return _filter(image, given, name)
    require(name in _RESAMPLING, _TOO_MANY)
    operands = (given.get(key) for key in ("matrix", "offset", "shift"))
    needs_gradient = any(is_tensor(v) and image.backend.needs_derivative(v) for v in operands)
    require(
        not needs_gradient, "a matrix or a shift gets a gradient only in up to three dimensions"
    )
    if name == "affine_transform":
        return _affine(image, given)
    return _resampling(image, given, name, float(name == "zoom"))


def _groups(shape: tuple[int, ...], volume_bytes: int) -> Iterator[tuple[Any, ...]]:
    """Neighbouring volumes may share cache lines, so several are copied in and out together."""
    count = max(min(_BYTES_AT_ONCE // volume_bytes, 16), 1)
    for place in np.ndindex(shape[:-1]):
        for first in range(0, shape[-1], count):
            yield *place, first, count


class _Series:
    """The input with the axes between volumes first, and the call on each volume."""

    def __init__(self, name: str, function: Callable[..., Any], given: Arguments) -> None:
        image = self.image = given.pop("input")
        idle, for_volume = _plan(name, image, given)
        require(image.ndim - len(idle) <= 3, _TOO_MANY)
        strides = image.x.stride() if image.is_tensor else image.x.strides
        outer = sorted(idle, key=lambda axis: (image.shape[axis] > 1, -strides[axis]))
        kept = [axis for axis in range(image.ndim) if axis not in outer[: image.ndim - 3]]
        voxels = prod(image.shape[axis] for axis in kept)
        require(voxels >= image.least, "each volume has under 32,768 voxels")
        self.order = [*outer[: image.ndim - 3], *kept]
        self.x = image.backend.permute(image.x, self.order)
        self.counts, self.mask = tuple(self.x.shape[:-3]), given.get("mask")
        self.target = given["output"] if is_array(given["output"]) else None
        if self.target is not None:
            given["output"] = self.target.dtype
        given |= for_volume(kept)
        if image.least:
            leave_losses(name, self.x[(0,) * len(self.counts)], given)
        if name in _RESAMPLING:
            _require_samples_kept(image, given)
        if self.mask is not None:
            self.mask = image.backend.permute(image.alike(self.mask), self.order)
        self.function = partial(function, **given)

    def result_of(self, volume: Volume, place: tuple[int, ...]) -> Volume:
        mask = {} if self.mask is None else {"mask": self.mask[place]}
        return self.function(Image(volume, self.image.least), **mask)

    def output_for(self, result: Volume) -> Output:
        shape = [(*self.counts, *result.shape)[axis] for axis in np.argsort(self.order)]
        return Output(self.image, self.target, shape, dtype_of(result))

    def of_tensor(self) -> Any:
        backend, back = self.image.backend, np.argsort(self.order).tolist()
        in_c_order = ops.in_c_order if self.x.ndim == 4 else lambda x: x
        x = in_c_order(self.x)
        results = [self.result_of(x[place], place) for place in np.ndindex(self.counts)]
        joined = backend.concatenate(results, 0).reshape(*self.counts, *results[0].shape)
        return self.output_for(results[0]).deliver(in_c_order(backend.permute(joined, back)))

    def of_array(self) -> Any:
        if self.target is not None and np.may_share_memory(self.target, self.x):
            # No volume may be left to SciPy once another has been overwritten.
            is_in_place = self.mask is None and arrays.is_same_view(self.target, self.image.x)
            require(is_in_place, "output overlaps the input")
            self.image.leave_if_not_finite(self.image.x)
        output: Any = None
        for *place, first, count in _groups(self.counts, self.x.nbytes // prod(self.counts)):
            group = (*place, slice(first, first + count))
            volumes = enumerate(arrays.apart(self.x[group]), first)
            results = [self.result_of(volume, (*place, number)) for number, volume in volumes]
            if output is None:
                output = self.output_for(results[0])
                result = output.volume()
            arrays.assign_each(result.transpose(self.order)[group], results)
        return output.deliver(result)


def _can_share_a_layout(output: Output) -> bool:
    """With the input, if need be by starting as its copy."""
    x, target = output.image.x, output.target
    if output.image.is_tensor:
        return x.is_contiguous()
    if target is not None and not target.flags.c_contiguous:
        return target.flags.f_contiguous and x.flags.f_contiguous
    return x.flags.c_contiguous or output.dtype == output.image.dtype


def serve_series(name: str, function: Callable[..., Any], given: Arguments) -> Any:
    image = given["input"]
    if name in _BY_LINES and image.is_eager and _can_share_a_layout(Output(image, given["output"])):
        return function(**given)
    series = _Series(name, function, given)
    result = series.of_tensor() if series.image.is_tensor else series.of_array()
    return None if name == "binary_fill_holes" and series.target is not None else result
