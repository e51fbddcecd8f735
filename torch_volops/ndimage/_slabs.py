"""Runs a filter on one slab of an array after another, so that its temporaries stay small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._native import arrays, ops
from .._native.backend import Pads, Volume, backend_of
from ._arguments import Output

_SLAB_BYTES = 1 << 21


@dataclass(frozen=True)
class Step:
    function: Callable[..., Volume]  # takes a slab, and the same of each further operand
    cut: int = 0  # the axis along which the slabs follow each other
    reach: int = 0  # how far along that an output reads
    wraps: bool = False  # around the ends of that axis


def along(axis: int, function: Callable[[Volume], Volume]) -> Step:
    """For a function that works along one axis."""
    return Step(function, int(axis == 0))


def around(x: Volume, reaches: Sequence[int], border: str, function: Callable[..., Volume]) -> Step:
    """For a function that reads a window. A few large planes are cut into bands."""
    cut = int(x.shape[0] < min(16, x.shape[1]))
    return Step(function, cut, reaches[cut], border == "wrap")


def fits_one_call(output: Output) -> bool:
    """Whether an op's own result can be the caller's, with no copy before or after."""
    image = output.image
    is_new = output.target is None and output.dtype == image.dtype
    return is_new and image.backend.is_contiguous(image.x)


def _part(axis: int, start: int, count: int) -> tuple[slice, ...]:
    return *[slice(None)] * axis, slice(start, start + count)


def _sweep(step: Step, x: Volume, others: Sequence[Volume], result: Volume) -> None:
    length = x.shape[step.cut]
    thickness = max(_SLAB_BYTES * length // max(x.nbytes, result.nbytes), 8 * step.reach, 1)
    for first in range(0, length, thickness):
        count = min(thickness, length - first)
        start, stop = max(first - step.reach, 0), min(first + count + step.reach, length)
        part: Any = _part(step.cut, start, stop - start)
        if step.wraps and step.reach and count < length:
            start = first - step.reach
            part = (*part[:-1], np.arange(start, first + count + step.reach) % length)
        slab = step.function(*(v[part] for v in (x, *others)))
        arrays.assign(
            result[_part(step.cut, first, count)], slab[_part(step.cut, first - start, count)]
        )


def run(output: Output, steps: Sequence[Step], *others: Volume) -> Any:
    """Each step takes the result of the one before. Tensors go whole, which keeps gradients."""
    x = output.image.x
    if output.image.is_tensor:
        for step in steps:
            x = step.function(x, *others)
        return output.deliver(x if steps else output.image.backend.copy(x))
    result = output.volume()
    for step in steps or [Step(lambda slab: slab)]:
        # A slab may be overwritten by its own result, but not by another's.
        if np.may_share_memory(x, result) and (step.reach or not arrays.is_same_view(x, result)):
            x = arrays.copy(x)
        apart = [arrays.copy(v) if np.may_share_memory(v, result) else v for v in others]
        _sweep(step, x, apart, result)
        x = result
    return output.deliver(result)


def padded(x: Volume, pads: Pads, border: str, fill: float) -> Volume:
    """By any amounts."""
    result = ops.pad_with_edges(x, pads)
    for axis, (before, after) in enumerate(pads):
        length = x.shape[axis]
        for start, count in ((0, before), (before + length, after)):
            if border == "zeros":
                result[_part(axis, start, count)] = fill
            elif border != "replicate" and count:
                mode: Any = border  # NumPy's names are ours
                voxels = np.pad(np.arange(before, before + length), (before, after), mode)
                mirrored = backend_of(x).take(result, voxels[start : start + count], axis)
                result[_part(axis, start, count)] = mirrored
    return result


def within_border(
    function: Callable[[Volume], Volume],
    reaches: Sequence[int],
    border: str,
    fill: float,
    x: Volume,
) -> Volume:
    """For a function that keeps the size, and whose own border is not this one."""
    result = function(padded(x, [(reach, reach) for reach in reaches], border, fill))
    return result[tuple(slice(reach, reach + n) for reach, n in zip(reaches, x.shape, strict=True))]
