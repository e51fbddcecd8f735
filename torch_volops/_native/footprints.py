"""Takes a footprint apart: into boxes, into offsets, or as a ball."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from math import sqrt
from operator import index, mul
from typing import Any, NamedTuple

Span = tuple[int, int]  # the first and the last offset
Box = tuple[Span, ...]
Planes = tuple[tuple[tuple[Any, ...], ...], ...]
Point = Sequence[float]

# Between the squared distances within a ball and beyond it. Float32 distances can tell that apart.
_LEAST_RATIO = 1 + 4e-6


class Footprint(NamedTuple):
    planes: Planes  # an entry counts unless it is zero
    first: tuple[int, ...]  # the offset of planes[0][0][0] from the centre

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.planes), len(self.planes[0]), len(self.planes[0][0])


def _reaching(length: int, n: int | None) -> slice:
    reach = length if n is None else n - 1
    return slice(max(length // 2 - reach, 0), min(length // 2 + reach + 1, length))


def footprint_of(entries: Any, size: Sequence[int | None] = (None,) * 3) -> Footprint:
    """The part of nested lists, an array or a tensor that can touch a volume of this size.

    For an even length, the centre is the upper of the middle two. None is a size that may change.
    """
    is_list = isinstance(entries, list | tuple)
    shape = (
        [*map(len, (entries, entries[0], entries[0][0]))]
        if is_list
        else [*map(index, entries.shape)]
    )
    d, h, w = parts = [_reaching(length, n) for length, n in zip(shape, size, strict=True)]
    if is_list:
        planes = [[row[w] for row in plane[h]] for plane in entries[d]]
    else:
        planes = entries[d, h, w].tolist()
    first = [part.start - length // 2 for part, length in zip(parts, shape, strict=True)]
    return Footprint(tuple(tuple(map(tuple, plane)) for plane in planes), tuple(first))


@lru_cache(maxsize=16)
def offsets_of(footprint: Footprint) -> list[tuple[int, int, int]]:
    return [
        (d, h, w)
        for d, plane in enumerate(footprint.planes, footprint.first[0])
        for h, row in enumerate(plane, footprint.first[1])
        for w, is_set in enumerate(row, footprint.first[2])
        if is_set
    ]


def _runs(row: Sequence[Any]) -> list[Span]:
    groups = (list(run) for on, run in groupby(range(len(row)), lambda w: bool(row[w])) if on)
    return [(run[0], run[-1]) for run in groups]


def _grown(at: int, length: int, fits: Callable[[int], bool]) -> range:
    first = last = at
    while first > 0 and fits(first - 1):
        first -= 1
    while last + 1 < length and fits(last + 1):
        last += 1
    return range(first, last + 1)


@lru_cache(maxsize=16)
def boxes_of(footprint: Footprint) -> list[Box]:
    """A greedy cover, as offsets from the centre. A ball of radius r takes under r^2 boxes.

    Each run along W that is not covered yet grows along H and then along D, as far as it can.
    """
    planes = footprint.planes
    rows = [[sum(1 << w for w, on in enumerate(row) if on) for row in plane] for plane in planes]
    left = [list(plane) for plane in rows]
    boxes: list[Box] = []

    def add_box(d: int, h: int, run: Span) -> None:
        bits = (2 << run[1]) - (1 << run[0])
        if not left[d][h] & bits:
            return
        along_h = _grown(h, len(rows[0]), lambda y: rows[d][y] & bits == bits)
        along_d = _grown(d, len(rows), lambda z: all(rows[z][y] & bits == bits for y in along_h))
        spans = (along_d[0], along_d[-1]), (along_h[0], along_h[-1]), run
        boxes.append(
            tuple((a + at, b + at) for (a, b), at in zip(spans, footprint.first, strict=True))
        )
        for z in along_d:
            for y in along_h:
                left[z][y] &= ~bits

    for d, plane in enumerate(planes):
        for h, row in enumerate(plane):
            for run in _runs(row):
                add_box(d, h, run)
    return boxes


def _dot(a: Point, b: Point) -> float:
    return sum(map(mul, a, b))


def _clipped(polygon: Sequence[Point], normal: Point) -> list[Point]:
    """Its part on the side of a plane through the origin to which `normal` points."""
    corners: list[Point] = []
    for a, b in zip(polygon, [*polygon[1:], polygon[0]], strict=True):
        here, there = _dot(a, normal), _dot(b, normal)
        if here > 0:
            corners.append(a)
        if (here > 0) != (there > 0):
            corners.append([p + (q - p) * here / (here - there) for p, q in zip(a, b, strict=True)])
    return corners


def _separate(inside: list[Point], outside: list[Point]) -> tuple[list[float], float] | None:
    """Weights under which every point inside sums to less than any outside, and a sum between.

    This is the cutting-plane method (Levin, 1965). The weights that remain form a polygon. Each
    step tries its middle, and cuts away all that order the worst pair of points as wrongly. A step
    reads every point once, and some dozens of steps suffice.
    """
    polygon: list[Point] = [(3, 0, 0), (0, 3, 0), (0, 0, 3)]
    for _ in range(100):
        weights = [sum(along) / len(polygon) for along in zip(*polygon, strict=True)]
        within, far = max((_dot(weights, point), point) for point in inside)
        beyond, near = min((_dot(weights, point), point) for point in outside)
        if beyond > within * _LEAST_RATIO and min(weights) > 1e-12:
            return weights, (within + beyond) / 2
        polygon = _clipped(polygon, [q - p * _LEAST_RATIO for p, q in zip(far, near, strict=True)])
        if not polygon:
            break
    return None


@lru_cache(maxsize=16)
def as_ball(footprint: Footprint, size: tuple[int, ...]) -> tuple[list[float], float] | None:
    """A spacing and a radius, if distances in a volume of this size give exactly this footprint."""
    planes, reaches = footprint.planes, [-first for first in footprint.first]
    mirrors = (planes, *planes, *(row for plane in planes for row in plane))
    if footprint.shape != tuple(2 * r + 1 for r in reaches) or any(m != m[::-1] for m in mirrors):
        return None
    # The squared offsets of the last voxel within each row of an octant, and of the first beyond.
    inside: list[Point] = []
    outside: list[Point] = [
        tuple((reach + 1) ** 2 * (a == axis) for a in range(3))
        for axis, reach in enumerate(reaches)
        if reach + 1 < size[axis]
    ]
    for d, plane in enumerate(planes[reaches[0] :]):
        for h, row in enumerate(plane[reaches[1] :]):
            length = sum(map(bool, row[reaches[2] :]))
            if any(row[reaches[2] + length :]):
                return None
            inside += [(d * d, h * h, (length - 1) ** 2)] * (length > 0)
            outside += [(d * d, h * h, length**2)] * (length <= reaches[2])
    found = _separate(inside, outside) if inside and outside else None
    return found and ([sqrt(weight) for weight in found[0]], sqrt(found[1]))
