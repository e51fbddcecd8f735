"""Footprints, and how to take one apart: into boxes, or as a ball."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, groupby
from math import floor, inf, prod, sqrt
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from ..core.arguments import Ratio, Size, integers, is_sequence, numbers, real, reals
from ..core.errors import refuse
from ..core.shapes import Ints

Footprint = Size | Tensor
Span = tuple[int, int]  # the first and the last offset
Box = tuple[Span, ...]

_SPACINGS = WeakTensorKeyDictionary()  # of the balls that we made
_ON_HOST = WeakTensorKeyDictionary()  # a device's footprint -> its version, and a copy


def ball(radius: float, spacing: Ratio = (1, 1, 1)) -> Tensor:
    """The footprint of all offsets within a distance.

    Args:
        radius: in the units of `spacing`.
        spacing: the size of a voxel, as one number or as (D, H, W).

    Returns:
        The smallest 3D bool tensor of odd sizes that holds them, on the CPU.

    Example:
        >>> torch_volops.ball(2.0, spacing=(3.0, 1.0, 0.5)).shape
        torch.Size([1, 5, 9])
    """
    radius, steps = real("radius", radius), reals("spacing", spacing)
    if not 0 <= radius < inf:
        refuse(ValueError, f"radius must be finite and at least 0, got {radius}")
    if not all(0 < step < inf for step in steps):
        refuse(ValueError, f"spacing must be positive and finite, got {spacing}")
    radius *= 1 + 1e-6  # file headers round spacings to float32
    reaches = [floor(min(radius / step, 2**31)) for step in steps]
    if (reaches[0] + 1) * (reaches[1] + 1) * (reaches[2] + 1) > 2**28:
        refuse(
            ValueError, f"radius must give a ball of under 2^31 voxels, got {radius:g} at {spacing}"
        )
    d, h, w = (_squares(-reach, reach, step) for reach, step in zip(reaches, steps, strict=True))
    footprint = (d[:, None] + h)[..., None] <= radius**2 - w
    if not torch.compiler.is_compiling():
        _SPACINGS[footprint] = steps
    return footprint


def _squares(first: int, last: int, step: float) -> Tensor:
    return (torch.arange(first, last + 1, dtype=torch.float64, device="cpu") * step).square()


def _runs(flags: Sequence[Any]) -> list[Span]:
    groups = (list(run) for on, run in groupby(range(len(flags)), flags.__getitem__) if on)
    return [(run[0], run[-1]) for run in groups]


@lru_cache(maxsize=16)
def _cover(rows: tuple[tuple[int, ...], ...]) -> list[Box]:
    """Covers a footprint whose rows are given as bits. A ball of radius r takes under r^2 boxes.

    Each run that is not covered yet grows along H and then along D, as far as it can.
    """
    left = [list(plane) for plane in rows]
    boxes: list[Box] = []

    def grown(at: int, length: int, fits: Callable[[int], bool]) -> range:
        first = last = at
        while first > 0 and fits(first - 1):
            first -= 1
        while last + 1 < length and fits(last + 1):
            last += 1
        return range(first, last + 1)

    def add_box(d: int, h: int, run: Span) -> None:
        bits = (2 << run[1]) - (1 << run[0])
        if not left[d][h] & bits:
            return
        along_h = grown(h, len(rows[0]), lambda y: rows[d][y] & bits == bits)
        along_d = grown(d, len(rows), lambda z: all(rows[z][y] & bits == bits for y in along_h))
        boxes.append(((along_d[0], along_d[-1]), (along_h[0], along_h[-1]), run))
        for z in along_d:
            for y in along_h:
                left[z][y] &= ~bits

    for d, plane in enumerate(rows):
        for h, row in enumerate(plane):
            for run in _runs([row >> w & 1 for w in range(row.bit_length())]):
                add_box(d, h, run)
    return boxes


def _is_mask(footprint: Any) -> bool:
    if isinstance(footprint, list | tuple):
        return any(map(is_sequence, footprint))
    return getattr(footprint, "ndim", 0) > 1


def _reaching(length: int, n: int) -> Span:
    """The places along a footprint that can touch an axis of n voxels. A traced n may change."""
    reach = n - 1 if type(n) is int and not torch.compiler.is_compiling() else length
    return max(length // 2 - reach, 0), min(length // 2 + reach, length - 1)


def _on_host(footprint: Tensor) -> Tensor:
    """Reading a GPU's memory synchronises, so a tensor is read again only once it has changed."""
    if footprint.is_cpu or footprint.is_inference():  # the second does not count its changes
        return footprint.cpu()
    version, copy = _ON_HOST.get(footprint, (None, None))
    if version != footprint._version:
        _ON_HOST[footprint] = _, copy = footprint._version, footprint.cpu()
    return copy


def _cover_mask(given: Any, size: Ints) -> list[Box]:
    mask = _on_host(numbers("footprint", given))
    is_list = isinstance(given, list | tuple)  # an exporter cannot read the tensor made of one
    if mask.dim() != 3 or not (any(map(any, chain(*given))) if is_list else mask.any()):
        refuse(
            ValueError,
            "footprint must be 1 or 3 ints, or a 3D array that is not all zeros, "
            f"got one of shape {list(mask.shape)}",
        )
    lengths = [operator.index(length) for length in mask.shape]
    spans = list(map(_reaching, lengths, size))
    d, h, w = (slice(first, last + 1) for first, last in spans)
    planes = (
        [[row[w] for row in plane[h]] for plane in given[d]] if is_list else mask[d, h, w].tolist()
    )
    rows = tuple(
        tuple(sum(1 << at for at, on in enumerate(row) if on) for row in plane) for plane in planes
    )
    origin = [first - length // 2 for (first, _), length in zip(spans, lengths, strict=True)]
    return [
        tuple((first + at, last + at) for (first, last), at in zip(box, origin, strict=True))
        for box in _cover(rows)
    ]


def as_large_ball(footprint: Any, size: Ints) -> tuple[list[float], float] | None:
    """The spacing and a radius, if float32 distances give exactly this footprint, and sooner."""
    if not _is_mask(footprint):
        return None
    given = numbers("footprint", footprint)
    mask, steps = _on_host(given).bool(), _SPACINGS.get(given, [1.0] * 3)
    if mask.dim() != 3 or not all(length % 2 for length in mask.shape):
        return None
    spans = list(map(_reaching, mask.shape, size))
    reaches = [(last - first) // 2 for first, last in spans]
    # Boxes take about 0.6 poolings for each of these, and the distances as long as 20.
    if prod(sorted(reaches)[:2]) < 36 or not all(1e-7 < step < 1e7 for step in steps):
        return None
    mask = mask[tuple(slice(first, last + 1) for first, last in spans)]
    if not all(torch.equal(mask, mask.flip(axis)) for axis in range(3)):
        return None
    octant = mask[reaches[0] :, reaches[1] :, reaches[2] :]
    d, h, w = (_squares(0, reach, step) for reach, step in zip(reaches, steps, strict=True))
    squares = (d[:, None] + h)[..., None] + w
    inside = squares.where(octant, -1).max().item()
    beyond = [
        ((r + 1) * step) ** 2 for r, step, n in zip(reaches, steps, size, strict=True) if r + 1 < n
    ]
    outside = min(squares.where(~octant, 2 * inside).min().item(), *beyond, inf)
    return (steps, sqrt((inside + outside) / 2)) if outside > inside * (1 + 4e-6) > 0 else None


def boxes_of(footprint: Footprint, size: Ints) -> list[Box]:
    """Those that can reach within a volume of this size, as offsets from the footprint's centre.

    For an even length, the centre is the upper of the middle two.
    """
    if _is_mask(footprint):
        return _cover_mask(footprint, size)
    lengths = integers("footprint", footprint)
    if not all(1 <= length < 2**31 for length in lengths):
        refuse(RuntimeError, f"footprint must be from 1 to 2^31 - 1 voxels long, got {footprint}")
    return [tuple((-(length // 2), (length - 1) // 2) for length in lengths)]
