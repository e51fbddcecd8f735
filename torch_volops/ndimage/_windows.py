"""SciPy's sizes, footprints and origins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import generate_binary_structure

from .._native.backend import Volume, backend_of, is_tensor
from .._native.dtypes import Dtype
from ._arguments import Image, Output, border_of, fill_of, on_host, repeated, require, whole
from ._slabs import Step, along, around, padded

Footprint = NDArray[np.bool_]
_LONGEST_AT_ONCE = 4
_usual_structure = cache(generate_binary_structure)


def reach_of(length: int, origin: Any) -> tuple[int, int]:
    """How far a window reads before and after its voxel."""
    before = length // 2 + whole(origin, -(length // 2), (length - 1) // 2)
    return before, length - 1 - before


def on_axis(axis: int, value: Any, otherwise: Any) -> list[Any]:
    return [value if a == axis else otherwise for a in range(3)]


def weights_of(image: Image, weights: Any) -> Any:
    """In float64."""
    is_fixed = not (is_tensor(weights) and image.backend.needs_derivative(weights))
    require(is_fixed, "weights get no gradient. Use torch's conv3d")
    given = on_host(weights)
    require(
        given.dtype.kind in "biuf" and given.size and np.isfinite(given).all(),
        "weights must be finite real numbers",
    )
    return given.astype(float)


def centred(footprint: Any, origin: Any, axes: Sequence[int]) -> Footprint:
    mask = centred_values(on_host(footprint), origin, axes) != 0
    require(mask.any(), "the footprint is empty")
    return mask


def centred_values(given: Any, origin: Any, axes: Sequence[int]) -> Any:
    """An array in three dimensions of odd lengths, with its origin in the middle."""
    require(
        given.dtype.kind in "biuf" and given.ndim == len(axes) and given.size,
        "a footprint or a kernel must have one dimension for each filtered axis",
    )
    # SciPy takes a footprint's axes in ascending order, but not always their origins.
    origins = repeated(origin, len(axes))
    is_odd = all(length % 2 for length in given.shape)
    require(
        list(axes) == sorted(axes) or (is_odd and not any(origins)),
        "axes must be in rising order for an even or shifted window",
    )
    spans = list(map(reach_of, given.shape, origins))
    pads = [(max(span) - span[0], max(span) - span[1]) for span in spans]
    values = np.pad(given, pads) if any(map(any, pads)) else given
    return np.expand_dims(values, tuple(set(range(3)) - set(axes)))


def reaches_of(footprint: Footprint) -> list[int]:
    return [length // 2 for length in footprint.shape]


def structure_of(image: Image, structure: Any, origin: Any, axes: Any) -> Footprint:
    """The default connects across faces."""
    axes = image.axes(axes)
    given = _usual_structure(len(axes), 1) if structure is None else structure
    return centred(given, origin, axes)


def connectivity_of(image: Image, structure: Footprint) -> int | None:
    """6, 18 or 26 for the usual structures."""
    found = connectivity_in_slices(structure)
    return found[0] if found and len(found[1]) == 3 - image.ndim else None


def connectivity_in_slices(structure: Footprint) -> tuple[int, list[int]] | None:
    """For a usual structure of fewer dimensions too. It also gives the axes that lacks."""
    spanned = [np.ptp(places) > 0 for places in structure.nonzero()]
    middles = (
        slice(None) if on else n // 2 for on, n in zip(spanned, structure.shape, strict=True)
    )
    part = structure[tuple(middles)]
    for steps, connectivity in enumerate((6, 18, 26)[: part.ndim], 1):
        if np.array_equal(part, _usual_structure(part.ndim, steps)):
            return connectivity, [axis for axis in range(3) if not spanned[axis]]
    return None


def converted(function: Callable[[Volume], Volume], output: Output) -> Callable[[Volume], Volume]:
    """Runs a filter in a dtype that suits the output."""
    dtype = output.working_dtype()
    output.require_no_wrapping()
    return lambda x: function(backend_of(x).cast(x, dtype))


@dataclass(frozen=True)
class Side:
    """Of a box."""

    axis: int
    span: tuple[int, int]  # how far it reads before and after its voxel
    border: str
    fill: float


def box_sides(
    dtype: Dtype,
    axes: Sequence[int],
    sizes: Any,
    modes: Any,
    cval: Any,
    origins: Any,
    mirrored: bool = False,
) -> list[Side]:
    """Those that are longer than one voxel."""
    sides = []
    options = (repeated(option, len(axes)) for option in (sizes, modes, origins))
    for axis, size, mode, origin in zip(axes, *options, strict=True):
        if whole(size, 0, 2**24) > 1:
            (before, after), border = reach_of(int(size), origin), border_of(mode)
            span = (after, before) if mirrored else (before, after)
            sides.append(Side(axis, span, border, fill_of(cval, border, dtype)))
    return sides


def single_side(box_filter: Callable[..., Any]) -> Callable[..., Any]:
    """A box filter's form for one axis."""

    def function(
        input: Image,
        size: Any,
        axis: Any = -1,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
    ) -> Any:
        reach_of(whole(size, 1), origin), border_of(mode)  # SciPy checks them for a size of 1 too
        options = {"output": output, "mode": mode, "cval": cval, "origin": origin}
        return box_filter(input, size, **options, axes=[axis])

    return function


def box_steps(
    pool: Callable[[Volume, list[int]], Volume],
    output: Output,
    sides: Sequence[Side],
    at_once: bool = True,
) -> list[Step]:
    """`pool` takes a padded slab and the window's size."""

    def step(group: Sequence[Side]) -> Step:
        spans = {side.axis: side.span for side in group}
        pads = [spans.get(axis, (0, 0)) for axis in range(3)]

        def pooled(x: Volume) -> Volume:
            return pool(padded(x, pads, group[0].border, group[0].fill), [sum(p) + 1 for p in pads])

        function = converted(pooled, output)
        whole_box = around(output.image.x, [*map(max, pads)], group[0].border, function)
        return whole_box if group[1:] else along(group[0].axis, function)

    # All at once reads beyond a slab, which cannot be done in place, and suits only short sides.
    at_once &= output.target is None and len({side.border for side in sides}) == 1
    if at_once and all(max(side.span) <= _LONGEST_AT_ONCE for side in sides):
        return [step(sides)]
    return [step([side]) for side in sides]
