"""Sums, spreads and extremes of an image within each label."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from .._native import ops
from .._native.dtypes import BOOL, INT64, UINT64, dtype_of
from .._native.library import LIMITS
from ._arguments import Image, as_bools, on_host, require, whole
from ._serving import served

_COUNT, _SUM = 0, 1  # columns of the tables


class _Groups:
    """The labels that SciPy's `labels` and `index` ask for. Tables are float64, with its bits."""

    def __init__(self, image: Image, labels: Any, index: Any, sums_only: bool = False) -> None:
        self.image, backend = image, image.backend
        self.is_single = labels is None or index is None or np.isscalar(index)
        # NumPy sums one group in pairs, and in the input's dtype. Only exact sums agree with that.
        is_exact = sums_only and labels is not None and not image.dtype.is_float
        image.leave_to_scipy(self.is_single and not is_exact, "NumPy is as quick for one label")
        if labels is None:
            labels, index = backend.full_like(image.x, True, BOOL), 1
        elif index is None:
            given = image.alike(labels)
            labels, index = given > 0 if dtype_of(given).lowest < 0 else as_bools(given), 1
        else:
            labels = image.alike(labels)
        wanted = on_host(index)
        require(wanted.dtype.kind in "iu" and wanted.size > 0, "the index is not integers")
        require(self.is_single or wanted.ndim > 0, "the index is an array of no dimensions")
        self.first = whole(wanted.min(), -(2**47), 2**47)
        self.count = whole(int(wanted.max()) - self.first, 0, LIMITS.table_rows - 1) + 1
        is_sparse = self.count > max(4 * wanted.size, prod(image.shape) // 16, 1024)
        image.leave_to_scipy(is_sparse, "the labels lie far apart. Number them from 1 on")
        image.leave_if_not_finite(labels)
        self.rows = wanted.astype(np.int64) - self.first
        self.labels, self.values = (ops.in_c_order(backend.to_cpu(v)) for v in (labels, image.x))

    def of_range(self, task: str, centres: Any = None) -> Any:
        """With a row for each label from the first on."""
        centres = None if centres is None else self.image.backend.beside(centres, self.values)
        table = ops.label_sums(self.labels, self.values, self.first, self.count, task, centres)
        return on_host(table)

    def columns(self, table: Any) -> list[Any]:
        return [column[self.rows] for column in table.T]

    def result(self, values: Any) -> Any:
        return (
            self.image.backend.beside(np.asarray(values), self.image.x)
            if self.image.is_tensor
            else values
        )

    def sums(self) -> list[Any]:
        """The sizes, the image's sums, and its moments along D, H and W."""
        columns = self.columns(self.of_range("moments"))
        is_large = self.is_single and max(map(abs, columns)) > 2**44
        self.image.leave_to_scipy(is_large, "a sum is too large")
        return [*map(self.result, columns)]

    def members(self) -> Iterator[Any]:
        """The values within each label that is asked for."""
        is_few = self.count <= min(2**16, max(prod(self.image.shape) // 256, 16))
        self.image.leave_to_scipy(not is_few, "SciPy's one sort is quicker for so many labels")
        labels, values = (on_host(volume).ravel() for volume in (self.labels, self.values))
        require(labels.dtype.kind in "biu", "the labels are not integers")
        is_wanted = (labels >= self.first) & (labels < self.first + self.count)
        # NumPy sorts 16 bits by counting.
        rows = (labels[is_wanted].astype(np.int64) - self.first).astype(
            np.min_scalar_type(self.count - 1)
        )
        order = rows.argsort(kind="stable")
        values = values[is_wanted][order]
        ends = np.r_[0, np.bincount(rows, minlength=self.count).cumsum()]
        return (values[ends[row] : ends[row + 1]] for row in self.rows.flat)


@served
def sum_labels(input: Image, labels: Any = None, index: Any = None) -> Any:
    groups, dtype = _Groups(input, labels, index, sums_only=True), input.dtype
    if not groups.is_single:
        return groups.sums()[_SUM]
    # It has the dtype of NumPy's sum.
    is_unsigned = dtype.kind == "uint" and not input.is_tensor
    whole_dtype = UINT64 if is_unsigned else INT64
    return input.backend.cast(groups.sums()[_SUM], dtype if dtype.is_float else whole_dtype)


served(sum_labels, "sum")


@served
def mean(input: Image, labels: Any = None, index: Any = None) -> Any:
    counts, sums, *_ = _Groups(input, labels, index, sums_only=True).sums()
    return sums / counts


@served
def center_of_mass(input: Image, labels: Any = None, index: Any = None) -> Any:
    if labels is None and input.dtype == BOOL:
        centre = ops.statistics(input.x, 2).centroid[1, 3 - input.ndim :]
        input.leave_if_not_finite(centre)
        return tuple(centre)
    groups = _Groups(input, labels, index, sums_only=True)
    require(groups.rows.ndim <= 1, "the index has several dimensions")
    _, sums, *moments = groups.sums()
    centres = [moments[axis] / sums for axis in input.axes(None)]
    return tuple(centres) if groups.is_single else list(zip(*centres, strict=True))


@served
def variance(input: Image, labels: Any = None, index: Any = None) -> Any:
    groups = _Groups(input, labels, index)
    table = groups.of_range("moments")
    means = table[:, _SUM] / table[:, _COUNT].clip(1)
    counts, squares, *_ = map(groups.result, groups.columns(groups.of_range("squares", means)))
    return squares / counts


@served
def standard_deviation(input: Image, labels: Any = None, index: Any = None) -> Any:
    return variance(input, labels, index) ** 0.5


def _extremes(name: str, *wanted: int) -> None:
    """The lowest and the highest value are 0 and 1, and their positions 2 and 3."""

    def function(input: Image, labels: Any = None, index: Any = None) -> Any:
        groups = _Groups(input, labels, index)
        input.leave_nan(groups.values)
        counts, *columns = groups.columns(groups.of_range("extremes"))
        require(counts.all() or not groups.is_single, "the label is absent")
        found = [np.where(counts > 0, columns[which], 0) for which in wanted]
        results = [
            (_positions if which > 1 else _values)(groups, column)
            for which, column in zip(wanted, found, strict=True)
        ]
        return tuple(results) if wanted[1:] else results[0]

    served(function, name)


def _values(groups: _Groups, column: Any) -> Any:
    image = groups.image
    require(image.dtype.is_float or abs(column).max() < 2**53, "a value is over 2^53")
    return image.backend.cast(groups.result(column), image.dtype)


def _positions(groups: _Groups, flat: Any) -> Any:
    groups.image.leave_to_scipy(
        flat.min() < 0, "among equal values SciPy's choice follows its sort"
    )
    firsts = np.where(flat < 0, -1 - flat, flat).astype(np.intp).ravel()
    places = list(
        zip(*map(groups.result, np.unravel_index(firsts, groups.image.shape)), strict=True)
    )
    return places[0] if groups.is_single else places


_extremes("minimum", 0)
_extremes("maximum", 1)
_extremes("minimum_position", 2)
_extremes("maximum_position", 3)
_extremes("extrema", 0, 1, 2, 3)


@served
def median(input: Image, labels: Any = None, index: Any = None) -> Any:
    groups, middles = _Groups(input, labels, index), []
    input.leave_nan(groups.values)
    require(groups.of_range("moments")[groups.rows, _COUNT].all(), "a label is absent")
    for values in groups.members():
        ranks = [(len(values) - 1) // 2, len(values) // 2]
        middles.append(np.partition(values, ranks)[ranks])
    low, high = np.array(middles, None if input.dtype.is_float else float).T
    return groups.result(((low + high) / 2).reshape(groups.rows.shape).copy())


@served
def histogram(
    input: Image, min: Any, max: Any, bins: Any, labels: Any = None, index: Any = None
) -> Any:
    require(not input.is_tensor, "its result is an array of objects")
    groups = _Groups(input, labels, index)
    ends = groups.first, groups.first + groups.count - 1
    dtype = dtype_of(groups.labels)
    require(
        groups.rows.ndim == 1 and dtype.lowest <= ends[0] <= ends[1] <= dtype.highest,
        "the index does not suit the labels",
    )
    edges, result = np.linspace(min, max, bins + 1), np.full(len(groups.rows), None)
    for row, values in enumerate(groups.members()):
        result[row] = np.histogram(values, edges)[0] if len(values) else None
    return result
