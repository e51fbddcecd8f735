"""Components, their boxes, and distances."""

from collections.abc import Sequence
from math import hypot, inf, prod
from operator import mul
from typing import Any

import numpy as np

from .._native import ops
from .._native.backend import Volume, backend_of
from .._native.dtypes import BOOL, FLOAT64, INT32, UINT8, dtype_of
from ._arguments import Image, Output, as_bools, is_array, real, repeated, require, whole
from ._serving import served
from ._windows import connectivity_of, structure_of

_MOST_LABELS = 2**20


def _as_mask(x: Volume) -> Volume:
    """Our ops tell labels apart, and SciPy's only tell them from 0."""
    is_mask = dtype_of(x) == UINT8 and backend_of(x).is_on_cpu(x) and x.max() <= 1
    return x if is_mask else as_bools(x)


@served
def label(input: Image, structure: Any = None, output: Any = None) -> Any:
    require(
        structure is None or set(np.shape(structure)) == {3},
        "structure must be 3 long on each axis",
    )
    connectivity = connectivity_of(input, structure_of(input, structure, 0, None))
    require(connectivity, "structure must come from generate_binary_structure")
    input.leave_to_scipy(prod(input.shape) >= 2**31 - 2, "the input is too large")
    # SciPy numbers the components as it meets them, and goes along the output's shortest stride.
    along = int(np.argmin(output.strides)) - output.ndim if isinstance(output, np.ndarray) else -1
    require(along >= -input.ndim, "output has the wrong shape")
    # If its first numbers overflow the output, it starts again in C order.
    input.leave_to_scipy(along != -1 and output.itemsize < 4, "the numbering depends on overflow")
    mask = input.backend.moveaxis(_as_mask(input.x), along, -1)
    numbers, count = ops.components(mask, connectivity or 6)
    numbers = input.backend.moveaxis(numbers, -1, along)
    output = Output(input, output, None, dtype_of(numbers))
    is_integer = output.dtype.kind in ("int", "uint")
    require(
        is_integer and count <= output.dtype.highest,
        "output must have an integer dtype that holds every label",
    )
    result = output.deliver(numbers)
    return (result, count) if output.given is None else count


@served
def find_objects(input: Image, max_label: Any = 0) -> Any:
    require(not input.dtype.is_float, "the labels are not integers")
    input.leave_to_scipy(input.dtype == BOOL, "the labels are not integers")
    if whole(max_label) < 1:
        max_label = int(ops.largest(input.x))
    is_sparse = input.least and max_label > prod(input.shape) // 128
    require(not is_sparse, "the labels are many or far apart, and SciPy lists those sooner")
    table = ops.statistics(input.x, whole(max_label, 0, _MOST_LABELS) + 1)
    starts, stops = (ends[1:, 3 - input.ndim :].tolist() for ends in (table.start, table.stop))
    return [
        tuple(map(slice, start, stop)) if stop[0] else None
        for start, stop in zip(starts, stops, strict=True)
    ]


@served
def distance_transform_edt(
    input: Image,
    sampling: Any = None,
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    steps = [real(step) for step in repeated(1 if sampling is None else sampling, input.ndim)]
    require(1e-7 <= min(steps) <= max(steps) <= 1e7, "sampling must be from 1e-7 to 1e7")
    outputs = []
    for wanted, given, shape, dtype in (
        (return_distances, distances, input.shape, FLOAT64),
        (return_indices, indices, (input.ndim, *input.shape), INT32),
    ):
        require(
            given is None or (wanted and is_array(given)),
            "an output is given that is no array, or is not asked for",
        )
        outputs.append(Output(input, given, shape, dtype))
        require(outputs[-1].dtype == dtype, "distances must be float64, and indices int32")
    require(return_distances or return_indices, "it asks for neither distances nor indices")
    mask, spacing = _as_mask(input.x), input.for_volume(steps, steps[0])
    require(input.is_tensor or not mask.all(), "with no background, SciPy measures to a corner")
    if not return_indices and (input.is_tensor or _squares_are_exact(spacing, mask.shape)):
        lengths, nearest = ops.distances_in_float64(mask, spacing), None
    else:
        lengths, nearest = ops.nearest_background(
            input.backend.to_cpu(mask), spacing, bool(return_indices)
        )
    results = [(outputs[0], lengths)] if return_distances else []
    if nearest is not None and return_indices:
        if lengths[0, 0, 0] == inf:
            nearest[...] = -1
        results.append((outputs[1], nearest[3 - input.ndim :]))
    delivered = [
        output.deliver(input.backend.beside(result, input.x)) for output, result in results
    ]
    returned = [
        value for value, (output, _) in zip(delivered, results, strict=True) if output.given is None
    ]
    return tuple(returned) if len(returned) == 2 else next(iter(returned), None)


def _squares_are_exact(spacing: list[float], size: Sequence[int]) -> bool:
    """Then the quicker algorithm of `distance_transform3d` has SciPy's bits too."""
    steps = [step * 256 for step in spacing]
    is_short = hypot(*map(mul, steps, size)) < 2**26
    return is_short and all(step.is_integer() for step in steps)
