"""Minima and maxima under a flat footprint."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._native import arrays, ops
from .._native.backend import Volume
from .._native.footprints import boxes_of, footprint_of, offsets_of
from .._native.morphology import under_footprint
from ._arguments import Image, Output, border_of, fill_of, on_host, real, repeated, require, whole
from ._serving import served
from ._slabs import Step, around, fits_one_call, run, within_border
from ._windows import box_sides, box_steps, centred, converted, reaches_of, single_side

_TAPS_PER_BOX = 8  # comparing so many shifted views takes as long as pooling under one box
_BYTES_IN_CACHE = 1 << 18


@dataclass(frozen=True)
class _Pass:
    minimum: bool
    mirrored: bool = False

    def pool(self, x: Volume, window: list[int]) -> Volume:
        return ops.pool(x, self.minimum, window)


_EROSION, _DILATION, _MAXIMUM = _Pass(True), _Pass(False, True), _Pass(False)


def _extremes(
    passes: list[_Pass],
    input: Image,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Any:
    require((size is None) != (footprint is None), "it needs either a size or a footprint")
    axes, output = input.axes(axes), Output(input, output)
    require(real(cval, False) == cval, "cval is NaN")
    output.leave_if_cval_is_cast(cval)
    if footprint is not None and on_host(footprint).size and on_host(footprint).all():
        size, footprint = on_host(footprint).shape, None
    steps = []
    for one in passes:
        if footprint is not None:
            steps.append(_under(one, output, centred(footprint, origin, axes), mode, cval))
            continue
        sides = box_sides(output.working_dtype(), axes, size, mode, cval, origin, one.mirrored)
        if len(passes) == 1 and (box := _plain_box(output, axes, size, mode, origin)):
            pads = [(length // 2, length // 2) for length in box]
            result = ops.pool(input.x, one.minimum, box, pads)
            # A NaN spreads over its box, so some of the rows show it.
            input.leave_if_not_finite(result[:: pads[0][0] + 1, :: pads[1][0] + 1])
            return output.deliver(result)
        steps += box_steps(one.pool, output, sides)
    input.leave_nan(input.x)
    return run(output, steps)


def _plain_box(output: Output, axes: list[int], size: Any, mode: Any, origin: Any) -> Any:
    """The sizes of a centred box, if all that it reads beyond the border it also reads within."""
    sizes = dict(zip(axes, map(whole, repeated(size, len(axes))), strict=True))
    is_centred = all(length % 2 for length in sizes.values()) and not any(
        repeated(origin, len(axes))
    )
    repeats = isinstance(mode, str) and border_of(mode) not in ("zeros", "wrap")
    return is_centred and repeats and fits_one_call(output) and [sizes.get(a, 1) for a in range(3)]


def _tap_by_tap(offsets: Any, minimum: bool, x: Any) -> Any:
    """For a scattered footprint. Voxels from which it would leave the array get no valid result."""
    flat, shifts = x.ravel(), (offsets @ [x.shape[1] * x.shape[2], x.shape[2], 1]).tolist()
    result, count = np.empty_like(flat), _BYTES_IN_CACHE // x.itemsize
    end = flat.size - max(0, *shifts)
    for start in range(-min(0, *shifts), end, count):
        best = result[start : min(start + count, end)]
        best[:] = flat[start + shifts[0] :][: len(best)]
        for shift in shifts[1:]:
            arrays.extreme(best, flat[start + shift :][: len(best)], minimum)
    return result.reshape(x.shape)


def _under(one: _Pass, output: Output, footprint: Any, mode: Any, cval: Any) -> Step:
    border, image, reaches = border_of(mode), output.image, reaches_of(footprint)
    # A maximum's footprint is mirrored here, and again by the dilation.
    entries = footprint if one.minimum or one.mirrored else footprint[::-1, ::-1, ::-1]
    shape = footprint_of(entries)
    function = partial(under_footprint, footprint=shape, erodes=one.minimum)
    if not image.is_tensor and np.count_nonzero(entries) <= _TAPS_PER_BOX * len(boxes_of(shape)):
        offsets = np.array(offsets_of(shape))
        function = partial(_tap_by_tap, offsets if one.minimum else -offsets, one.minimum)
    fill = fill_of(cval, border, output.working_dtype())
    function = partial(within_border, function, reaches, border, fill)
    return around(image.x, reaches, border, converted(function, output))


def _filter(name: str, one: _Pass) -> None:
    def function(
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
        return _extremes([one], input, size, footprint, output, mode, cval, origin, axes)

    served(function, name)
    served(single_side(function), f"{name}1d")


def _morphology(name: str, *passes: _Pass) -> None:
    def function(
        input: Image,
        size: Any = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
    ) -> Any:
        if structure is not None:
            heights = on_host(structure)
            require(
                size is None and not heights.any(),
                "only a flat structure is supported. Pass it as a footprint",
            )
            footprint = heights == 0 if footprint is None else on_host(footprint)
            require(
                footprint.shape == heights.shape and isinstance(mode, str),
                "structure and footprint must have one shape, with one mode",
            )
        return _extremes(list(passes), input, size, footprint, output, mode, cval, origin, axes)

    served(function, name)


_filter("minimum_filter", _EROSION)
_filter("maximum_filter", _MAXIMUM)
_morphology("grey_erosion", _EROSION)
_morphology("grey_dilation", _DILATION)
_morphology("grey_opening", _EROSION, _DILATION)
_morphology("grey_closing", _DILATION, _EROSION)
