"""Components, their cleaning, and the watershed."""

import sys
from inspect import signature
from math import ceil, floor
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._native import arrays, ops
from .._native.dtypes import INT64
from .._patching.gains import require_gain, require_rows, require_runs
from .._patching.operands import CONNECTIVITIES, statistics_of_all
from .._patching.tally import Unserved, require
from ._operands import labels_of, volume_of


def _connectivity(given: Any, image: Any) -> int:
    is_usual = isinstance(given, Integral) and 1 <= int(given) <= image.ndim
    require(is_usual, "connectivity must be from 1 to the number of dimensions")
    return CONNECTIVITIES[given]


def label(
    original: Any,
    label_image: Any,
    background: Any = None,
    return_num: bool = False,
    connectivity: Any = None,
) -> Any:
    x = labels_of(label_image)
    require(x.dtype != bool, "it gives a mask to `ndimage.label`, which has its own line")
    require(
        background is None or (isinstance(background, Integral) and not background),
        "the background must be 0",
    )
    require(1 not in label_image.shape, "an axis has length 1. Squeeze it out")
    require_rows(x.shape)
    steps = label_image.ndim if connectivity is None else connectivity
    numbers, count = ops.components(x, _connectivity(steps, label_image))
    result = arrays.owning(arrays.cast(numbers, INT64), label_image.shape)
    return (result, count) if return_num else result


def _into(out: Any, image: Any, result: Any) -> Any:
    if out is None:
        return arrays.owning(result, image.shape)
    arrays.assign(out, result.reshape(image.shape))
    return out


def _require_alike(out: Any, image: Any) -> None:
    require(image.dtype.isnative, "the image must be in native byte order")
    if out is not None:
        is_alike = labels_of(out).dtype == out.dtype == image.dtype and out.shape == image.shape
        require(is_alike and out.flags.writeable, "out must have the image's shape and dtype")


def clear_border(
    original: Any,
    labels: Any,
    buffer_size: Any = 0,
    bgval: Any = 0,
    mask: Any = None,
    *,
    out: Any = None,
) -> Any:
    labels_of(labels)
    _require_alike(out, labels)
    x = labels_of(labels if out is None else out)  # it reads `out` in place of `labels`
    require(isinstance(bgval, Integral) and not bgval, "bgval must be 0")
    if mask is None:
        is_within = isinstance(buffer_size, Integral) and 0 <= int(buffer_size) < min(labels.shape)
        require(is_within, "buffer_size must be less than each axis")
        border = np.ones(labels.shape, bool)
        border[(slice(int(buffer_size) + 1, -int(buffer_size) - 1),) * labels.ndim] = False
    else:
        require(
            labels_of(mask).dtype == bool and mask.shape == labels.shape,
            "mask must be bool, and of the image's shape",
        )
        border = ~mask
    touching = ops.keep_seeded(x, volume_of(border), 26)
    touching ^= x
    return _into(out, labels, touching)


def remove_small(original: Any, *args: Any, **kwargs: Any) -> Any:
    """Its sizes have changed their names and defaults between releases."""
    try:
        bound = signature(original).bind(*args, **kwargs)
    except TypeError:
        raise Unserved("the arguments are not scikit-image's") from None
    bound.apply_defaults()
    image, out, given = bound.arguments["ar"], bound.arguments["out"], bound.arguments
    x = labels_of(image)
    _require_alike(out, image)
    is_inclusive = "max_size" in given and not isinstance(given["min_size"], Real)
    size = given["max_size" if is_inclusive else "min_size"]
    require(
        isinstance(size, Real) and 0 < float(size) < 2**62, "the size must be a positive number"
    )
    least = floor(size) + 1 if is_inclusive else ceil(size)
    if x.dtype == bool:
        connectivity = _connectivity(given["connectivity"], image)
        return _into(out, image, ops.remove_small(x, least, connectivity))
    require(x.dtype != np.uint64, "NumPy does not count uint64. Use int64")
    require_gain(x.size >= 1 << 19 and x.flags.c_contiguous, "NumPy counts these labels as quickly")
    require_runs(x)
    table = statistics_of_all(x, max(x.size // 64, 1024))
    require(len(table.sizes) != 2, "it warns of a single label. Pass a bool mask")
    is_small, result = table.sizes < least, ops.pad_with_edges(x, [(0, 0)] * 3)
    doomed = np.flatnonzero(is_small & (table.sizes > 0))
    # A box costs as much as about 2,000 voxels.
    if ((table.stop - table.start)[doomed].prod(1) + 2000).sum() > x.size:
        result[is_small[x]] = 0
    else:
        for number in doomed.tolist():
            box = result[table.box(number)]
            box[box == number] = 0
    return _into(out, image, result)


def watershed(
    original: Any,
    image: Any,
    markers: Any = None,
    connectivity: Any = 1,
    offset: Any = None,
    mask: Any = None,
    compactness: Any = 0,
    watershed_line: Any = False,
) -> Any:
    module, x = sys.modules[original.__module__], volume_of(image)
    require_gain(x.size >= 1 << 17)
    require(isinstance(compactness, Real) and not float(compactness) > 0, "compactness must be 0")
    require(not watershed_line, "watershed_line must be off")
    require(
        x.dtype.kind != "f" or not np.isnan(ops.largest(x)),
        "the image holds a NaN. Replace those first",
    )
    if isinstance(markers, np.ndarray) and (mask is None or isinstance(mask, np.ndarray)):
        require(
            markers.shape == image.shape == getattr(mask, "shape", image.shape),
            "the operands differ in shape",
        )
        within = np.ones(image.shape, bool) if mask is None else np.asarray(mask, bool)
        markers = markers * within
    else:
        _, markers, within = module._validate_inputs(image, markers, mask, connectivity)
    require(labels_of(markers).dtype != bool, "the markers are not integers")
    require(markers.flags.c_contiguous, "scikit-image floods only markers in C order")
    structure, centre = module._validate_connectivity(image.ndim, connectivity, offset)
    require(np.array_equal(2 * np.array(centre) + 1, structure.shape), "offset must be the centre")
    require(x.size < 2**31 and max(structure.shape) < 2048, "the image has over 2^31 voxels")
    # In its order, which decides ties.
    flat = module._offsets_to_raveled_neighbors(structure.shape, structure, center=centre)
    places = np.unravel_index(flat + structure.size // 2, structure.shape)
    steps = np.pad(np.transpose(places) - centre, [(0, 0), (3 - image.ndim, 0)])
    is_free = volume_of(np.array(within, bool, order="C"))
    ops.watershed(ops.in_c_order(x), labels_of(markers), is_free, steps.ravel().tolist())
    return markers
