"""Tells at a glance, and before anything is copied, the calls on which SciPy is as quick.

Our calls cost 0.1 to 1 ms before their first voxel, and their vectors lie along the last axis.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from .._patching.gains import (
    SHORT_ROW,
    THIN,
    is_line,
    require_gain,
    require_many_rows,
    require_rows,
    require_runs,
    share_of_changes,
)
from .._patching.tally import Unserved

Arguments = dict[str, Any]  # those that were given, by name


def _lengths(value: Any, x: Any, given: Arguments) -> list[Any]:
    """From one number, or from one for each filtered axis."""
    if not isinstance(value, int | float | None) and np.iterable(value):
        return list(value)
    axes = given.get("axes")
    return [value] * (x.ndim if axes is None else np.size(axes))


def _kernel_along_axes(x: Any, given: Arguments) -> None:
    require_gain(x.size >= 1 << (17 if x.flags.c_contiguous else 19))
    require_gain(not is_line(x.shape), THIN)


def _rows(x: Any, given: Arguments) -> None:
    _kernel_along_axes(x, given)
    require_rows(x.shape)


def _one_kernel(x: Any, given: Arguments) -> None:
    taps = np.size(given["weights"]) if "weights" in given else 8 * given.get("sigma", 0) + 1
    require_gain(x.size >= 1 << 17 and x.size * taps >= 1 << (22 if is_line(x.shape) else 20))
    require_gain(x.flags.c_contiguous or x.shape[-1] >= SHORT_ROW, THIN)


def _gaussian(x: Any, given: Arguments) -> None:
    sigmas, radii = (_lengths(given.get(key), x, given) for key in ("sigma", "radius"))
    reaches = (
        4 * sigma if r is None else r for sigma, r in zip(sigmas, radii, strict=True) if sigma
    )
    require_gain(x.size * sum(reaches) >= 1 << (21 if is_line(x.shape) else 18))


def _box_mean(x: Any, given: Arguments) -> None:
    _rows(x, given)
    require_many_rows(x.shape)
    require_gain(any(side != 1 for side in _lengths(given.get("size", 3), x, given)))
    require_gain(x.dtype.kind == "f" or (x.dtype != bool and x.itemsize < 8))


def _extremes(x: Any, given: Arguments) -> None:
    require_rows(x.shape)
    footprint = given.get("structure") if given.get("footprint") is None else given["footprint"]
    if footprint is None:  # a pass along an axis costs SciPy about four taps
        taps = 4 * sum(side != 1 for side in _lengths(given.get("size"), x, given))
    else:
        taps = int(np.count_nonzero(footprint))
    # Our vectors hold few 8-byte values, and we copy an input that is not in C order.
    least = (1 << 20) * (2 if x.itemsize == 8 else 1) * (1 if x.flags.c_contiguous else 4)
    require_gain(taps >= 4 and x.size * taps >= least and min(x.shape[-2:]) > 3)


def _extremes_along_an_axis(x: Any, given: Arguments) -> None:
    require_gain(x.size >= 1 << 19)
    _extremes(x, given | {"axes": 0})


def _rank(x: Any, given: Arguments) -> None:
    footprint, sides = given.get("footprint"), _lengths(given.get("size"), x, given)
    taps = prod(sides) if footprint is None else int(np.count_nonzero(footprint))
    require_gain(taps >= 5 and x.size * taps >= 1 << 19 and not is_line(x.shape))
    require_gain(x.shape[-1] <= 1 << 16, "its rows are so long that we would need more memory")
    require_gain(x.itemsize < 8 or min(x.shape) > 1 or x.flags.c_contiguous, THIN)
    require_gain(x.shape[-1] >= SHORT_ROW or (taps >= 25 and x.shape[-1] > x.itemsize), THIN)
    rank = given["rank"] if "rank" in given else int(taps * given.get("percentile", 50) / 100)
    if rank % taps in (0, taps - 1):
        _extremes(x, given)


def _correlation(x: Any, given: Arguments) -> None:
    require_gain(x.shape[-1] >= SHORT_ROW, THIN)
    require_gain(x.size * np.count_nonzero(given.get("weights", 0)) >= 1 << 20)


def _binary(x: Any, given: Arguments) -> None:
    require_rows(x.shape)
    require_gain(x.size >= 1 << 17 or given.get("structure") is None)


def _holes(x: Any, given: Arguments) -> None:
    _rows(x, given)
    require_gain(x.flags.c_contiguous or x.shape[0] >= SHORT_ROW, THIN)


def _distances(x: Any, given: Arguments) -> None:
    require_gain(x.shape[-1] > 1 and not is_line(x.shape), THIN)


def _components(x: Any, given: Arguments) -> None:
    require_gain(not is_line(x.shape) and (x.flags.c_contiguous or x.shape[0] > 3), THIN)


def _boxes(x: Any, given: Arguments) -> None:
    require_gain(x.flags.c_contiguous or x.size >= 1 << 19)
    require_runs(x)


def _by_label(x: Any, given: Arguments) -> None:
    labels = given.get("labels")
    require_gain(hasattr(given.get("index"), "__len__"), "NumPy is as quick for one label")
    if isinstance(labels, np.ndarray) and labels.shape == x.shape:
        require_runs(labels)


def _histogram(x: Any, given: Arguments) -> None:
    _sums(x, given)
    require_gain(len(given["index"]) >= 8, "with under eight labels SciPy is as quick")


def _positions(x: Any, given: Arguments) -> None:
    _by_label(x, given)
    require_gain(share_of_changes(x) > 0.5, "it has flat regions, where SciPy's sort decides ties")


def _sums(x: Any, given: Arguments) -> None:
    _by_label(x, given)
    _in_one_order(x, np.asarray(given.get("labels")))


def _centres(x: Any, given: Arguments) -> None:
    _rows(x, given)
    if given.get("labels") is not None and not np.iterable(given.get("index")):
        _in_one_order(x, np.asarray(given["labels"]))


def _in_one_order(x: Any, labels: Any) -> None:
    operands = x, labels
    # We copy others into C order, which pays only where SciPy has to transpose both too.
    is_fortran = min(x.shape) >= SHORT_ROW and all(one.flags.f_contiguous for one in operands)
    require_gain(
        is_fortran or all(one.flags.c_contiguous for one in operands),
        "an operand is not in C order",
    )


def _interpolation(x: Any, given: Arguments) -> None:
    order, outputs = given.get("order", 3), x.size
    if "coordinates" in given:
        outputs = np.size(given["coordinates"]) // x.ndim
    elif "zoom" in given:
        outputs *= prod(_lengths(given["zoom"], x, given))
    elif "shift" in given:
        steps = zip(x.shape, _lengths(given["shift"], x, given), strict=True)
        outputs = prod(max(length - abs(step), 0) // 1 for length, step in steps)
    elif given.get("output_shape") is not None:
        outputs = prod(given["output_shape"])
    has_prefilter = order not in (0, 1) and given.get("prefilter", True)
    require_gain(
        has_prefilter or outputs >= 1 << 15,
        "it reads under 32,768 points, so there is nothing to gain",
    )
    require_gain(not is_line(x.shape), THIN)
    require_gain(min(x.shape) > 1 or x.shape[-1] >= SHORT_ROW, THIN)
    is_dense = x.flags.c_contiguous or x.flags.f_contiguous
    require_gain(
        has_prefilter or is_dense or 8 * outputs >= x.size, "copying the input would not pay"
    )
    require_gain(order != 0 or x.flags.c_contiguous or outputs >= 1 << 17)
    is_folded = given.get("mode", "constant") not in ("constant", "nearest")
    is_light = order == 0 or (order == 1 and x.ndim < 3)
    require_gain(not (is_light and is_folded and "coordinates" in given))
    require_gain("angle" not in given or min(x.shape) >= SHORT_ROW or x.size >= 1 << 18, THIN)
    is_mostly_border = min(x.shape) <= 8 and given.get("mode", "constant") != "constant"
    require_gain(
        not is_mostly_border or order not in (0, 1, 2) or given.keys() & {"zoom", "shift"},
        "nearly every point lies at the border",
    )


_RULES: dict[str, Callable[[Any, Arguments], None]] = {
    name: rule
    for rule, names in {
        _kernel_along_axes: "laplace sobel prewitt gaussian_laplace gaussian_gradient_magnitude",
        _one_kernel: "correlate1d convolve1d gaussian_filter1d",
        _rows: "spline_filter spline_filter1d",
        _holes: "binary_fill_holes",
        _centres: "center_of_mass",
        _gaussian: "gaussian_filter",
        _box_mean: "uniform_filter uniform_filter1d",
        _extremes: "minimum_filter maximum_filter "
        "grey_erosion grey_dilation grey_opening grey_closing",
        _extremes_along_an_axis: "minimum_filter1d maximum_filter1d",
        _rank: "median_filter rank_filter percentile_filter",
        _correlation: "correlate convolve",
        _binary: "binary_erosion binary_dilation binary_opening binary_closing binary_propagation",
        _distances: "distance_transform_edt",
        _components: "label",
        _boxes: "find_objects",
        _by_label: "minimum maximum median",
        _histogram: "histogram",
        _positions: "minimum_position maximum_position extrema",
        _sums: "sum sum_labels mean variance standard_deviation",
        _interpolation: "affine_transform map_coordinates zoom shift rotate",
    }.items()
    for name in names.split()
}


def leave_losses(name: str, x: Any, given: Arguments) -> None:
    """For an array of up to three dimensions, or a call along one axis."""
    try:
        if rule := _RULES.get(name):
            rule(x, given)
    except (ArithmeticError, TypeError, ValueError):
        raise Unserved("an argument is invalid") from None
