"""The ops that `ndimage` and the adapters use, on arrays or on tensors.

Each takes (D, H, W) and, unless it follows SciPy's arithmetic, leading dimensions too. The public
function of the same job documents the arguments.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .backend import Pads, Volume, backend_of
from .dtypes import Dtype

Ints = Sequence[int]
Reals = Sequence[float]


def _run(op: str, x: Volume, *args: Any) -> Any:
    return backend_of(x).run(op, x, *args)


def pool(x: Volume, minimum: bool, window: Ints, pads: Pads = (), stride: Ints = (1,)) -> Volume:
    padding = [amount for pair in pads for amount in pair] or [0]
    op = "min_pool3d" if minimum else "max_pool3d"
    return _run(op, x, list(window), list(stride), padding, [1], False)


def largest(x: Volume) -> Any:
    """Of one volume, as a number. It is NaN if a voxel is."""
    return pool(x, False, x.shape, (), x.shape).item()


def box_means(x: Volume, window: Ints) -> Volume:
    return _run("avg_pool3d", x, window, [1], [0], False, True, None)


def pad_with_edges(x: Volume, pads: Pads) -> Volume:
    return _run("replication_pad3d", x, [amount for pair in reversed(pads) for amount in pair])


def in_c_order(x: Volume) -> Volume:
    """Our copy transposes in blocks, which torch's and NumPy's do not."""
    return x if backend_of(x).is_contiguous(x) else pad_with_edges(x, [(0, 0)] * 3)


def gaussian(x: Volume, sigmas: Reals, truncate: float, border: str) -> Volume:
    return _run("gaussian_blur3d", x, [float(sigma) for sigma in sigmas], float(truncate), border)


def correlate(x: Volume, weights: Reals, axis: int, border: str, fill: float = 0) -> Volume:
    """Along one axis, by symmetric weights from the centre outwards, summed in SciPy's order."""
    return _run("_correlate3d", x, weights, axis, border, float(fill))


def median(x: Volume, window: Ints, border: str) -> Volume:
    return _run("median_filter3d", x, window, border)


def rank_filter(x: Volume, footprint: Any, rank: int, border: str) -> Volume:
    """On the CPU. `footprint` is an array of odd sizes."""
    taps = footprint.ravel().nonzero()[0].tolist()
    return _run("_rank_filter3d", x, footprint.shape, taps, rank, border)


def binary_filter(mask: Volume, offsets: Sequence[Ints], every: bool, beyond: bool) -> Volume:
    """Whether every, or any, voxel at the offsets is set. `beyond` lies outside the volume."""
    return _run("_stencil3d", mask, [step for offset in offsets for step in offset], every, beyond)


def resample_axes(
    x: Volume, size: Ints, scales: Reals, shifts: Reals, order: int, centred: bool, border: str
) -> Volume:
    """Output o lies at (o + shift) * scale, or `centred` at (o + shift + 0.5) * scale - 0.5."""
    return _run("_zoom3d", x, size, scales, shifts, order, centred, border)


def warp(
    x: Volume, matrix: Volume, field: Volume, size: Ints, mode: str, border: str, fill: float
) -> Volume:
    """The operands all have a batch dimension."""
    return _run("warp3d", x, matrix, field, size, mode, border, float(fill))


def grid_sample_as_torch(
    x: Volume, grid: Volume, mode: str, border: str, align_corners: bool, fill: float = 0
) -> Volume:
    """With the bits of torch's CPU kernel. Under a float64 grid, float32 is summed in float64."""
    return _run("grid_sample3d", x, grid, f"_torch_{mode}", border, align_corners, float(fill))


def argmax_of_rounded(logits: Volume, size: Ints) -> Volume:
    """Of logits that are resized as SciPy does, and then rounded to their own dtype."""
    return _run("resize_argmax3d", logits, size, None, "linear", False, None, True)


def distances(x: Volume, spacing: Reals) -> Volume:
    return _run("distance_transform3d", x, spacing, False)


def distances_in_float64(x: Volume, spacing: Reals) -> Volume:
    return _run("_double_distances3d", x, spacing, False)


def components(x: Volume, connectivity: int) -> tuple[Volume, int]:
    """Of one volume."""
    numbers, count = _run("connected_components3d", x, connectivity)
    return numbers, int(count)


def keep_largest(x: Volume, connectivity: int) -> Volume:
    return _run("keep_largest3d", x, 1, connectivity)


def remove_small(x: Volume, min_size: int, connectivity: int) -> Volume:
    return _run("remove_small3d", x, min_size, connectivity)


def fill_holes(x: Volume, connectivity: int) -> Volume:
    return _run("fill_holes3d", x, connectivity)


def keep_seeded(x: Volume, seeds: Volume, connectivity: int) -> Volume:
    """The components that hold a voxel of the mask `seeds`."""
    return _run("_keep_seeded3d", x, seeds, connectivity)


class Statistics(NamedTuple):
    sizes: Volume
    start: Volume
    stop: Volume
    centroid: Volume
    mean: Volume
    std: Volume
    min: Volume
    max: Volume

    def box(self, label: int, margin: int = 0) -> tuple[slice, ...]:
        ends = zip(self.start[label].tolist(), self.stop[label].tolist(), strict=True)
        return tuple(slice(max(start - margin, 0), stop + margin) for start, stop in ends)


def statistics(labels: Volume, rows: int, image: Volume = None) -> Statistics:
    return Statistics(*_run("label_statistics3d", labels, image, rows))


# The rest follow SciPy or scikit-image. Each takes one volume, on the CPU.


def filter_lines(
    x: Volume,
    output: Volume,
    axes: Ints,
    reaches: Pads,
    weights: Reals,
    borders: Sequence[str],
    fill: float,
) -> None:
    """Along each axis in turn, by its part of the weights, or with no weights by means."""
    flat = [reach for pair in reaches for reach in pair]
    _run("_filter_lines3d", x, output, axes, flat, weights, ",".join(borders), fill)


def sum_window(x: Volume, kernel: Any, border: str, fill: float, dtype: Dtype) -> Volume:
    """The correlation with an array of odd sizes, whose zeros are skipped."""
    taps = kernel.ravel().nonzero()[0]
    weights = kernel.ravel()[taps].tolist()
    return _run(
        "_sum_window3d", x, kernel.shape, taps.tolist(), weights, border, float(fill), dtype
    )


def spline_filter(
    x: Volume, output: Volume, axes: Ints, order: int, border: str, prefilter: str
) -> None:
    _run("_spline_filter3d", x, output, axes, order, border, prefilter)


class Spline(NamedTuple):
    dims: int  # the last axes, along which it interpolates
    order: int
    border: str
    fill: float
    prefilter: str  # "none", "exact" or "inexact"
    dtype: Dtype  # of the result


def spline_zoom(
    x: Volume, size: Ints, scales: Reals, shifts: Reals, centred: bool, spline: Spline
) -> Volume:
    """At the places of `resample_axes`."""
    return _run("_spline_zoom3d", x, size, scales, shifts, centred, *spline)


def spline_sample(x: Volume, size: Ints, matrix: Reals, points: Volume, spline: Spline) -> Volume:
    """By three rows of (offset, D, H, W, offset), the last of which `points` may replace."""
    return _run("_spline_sample3d", x, size, matrix, points, *spline)


def zoom_labels(labels: Volume, size: Ints, scales: Reals, dims: int) -> Volume:
    """The label whose linearly interpolated indicator is largest, as in nnU-Net."""
    return _run("_zoom_labels3d", labels, size, scales, dims)


def nearest_background(mask: Volume, spacing: Reals, with_indices: bool) -> tuple[Volume, Volume]:
    """The distances, and the indices as (3, D, H, W) with SciPy's choice among ties."""
    return _run("_nearest_background3d", in_c_order(mask), spacing, with_indices)


def label_sums(
    labels: Volume,
    image: Volume,
    first: int,
    rows: int,
    task: str = "moments",
    centres: Volume = None,
) -> Volume:
    """For each label from `first` on, its size and four numbers. csrc/kernels.h has the tasks."""
    return _run("_label_sums3d", labels, image, first, rows, task, centres)


def watershed(image: Volume, labels: Volume, is_free: Volume, steps: Ints) -> None:
    """Grows `labels` in place. All are contiguous, and `steps` has three for each neighbour."""
    _run("_watershed3d", image, labels, is_free, steps)


def eigenvalues(entries: Sequence[Volume]) -> Volume:
    """Of the symmetric matrices with this upper triangle, as (3, D, H, W) from the highest down."""
    return backend_of(entries[0]).run("_eigenvalues3d", [*map(in_c_order, entries)])
