"""Components, their boxes and sums, and distances."""

from collections.abc import Sequence
from math import hypot
from operator import mul
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._torch.functions.measures import label_statistics3d
from .._torch.functions.pooling import adaptive_max_pool3d
from .._torch.functions.regions import connected_components3d
from ._arguments import Image, Output, on_host, real, repeated, require, whole
from ._serving import served
from ._slabs import in_c_order
from ._windows import connectivity_of, structure_of

_MOST_LABELS = 2**20


def _as_mask(x: Tensor) -> Tensor:
    """Our ops tell labels apart, and SciPy's only tell them from 0."""
    return x if x.dtype == torch.uint8 and x.is_cpu and x.amax() <= 1 else x.detach().bool()


@served
def label(input: Image, structure: Any = None, output: Any = None) -> Any:
    require(structure is None or set(np.shape(structure)) == {3}, "the structure is not 3 long")
    connectivity = connectivity_of(input, structure_of(input, structure, 0, None))
    require(connectivity, "the structure is not a usual one")
    input.leave_to_scipy(input.x.numel() >= 2**31 - 2, "the input is too large")
    # SciPy numbers the components as it meets them, and goes along the output's shortest stride.
    along = int(np.argmin(output.strides)) - output.ndim if isinstance(output, np.ndarray) else -1
    require(along >= -input.ndim, "output has the wrong shape")
    # If its first numbers overflow the output, it starts again in C order.
    input.leave_to_scipy(along != -1 and output.itemsize < 4, "the numbering depends on overflow")
    numbers, counts = connected_components3d(
        _as_mask(input.x).movedim(along, -1), connectivity or 6
    )
    numbers = numbers.movedim(-1, along)
    output, count = Output(input, output, None, numbers.dtype), int(counts)
    is_integer = not output.dtype.is_floating_point and output.dtype != torch.bool
    require(is_integer and count <= torch.iinfo(output.dtype).max, "output cannot hold the labels")
    result = output.deliver(numbers)
    return (result, count) if output.given is None else count


@served
def find_objects(input: Image, max_label: Any = 0) -> Any:
    require(not input.x.is_floating_point(), "the labels are not integers")
    input.leave_to_scipy(input.x.dtype == torch.bool, "the labels are not integers")
    if whole(max_label) < 1:
        max_label = int(adaptive_max_pool3d(input.x, 1).item())
    table = label_statistics3d(input.x, num_labels=whole(max_label, 0, _MOST_LABELS) + 1)
    starts, stops = (ends[1:, 3 - input.ndim :].tolist() for ends in (table.start, table.stop))
    return [
        tuple(map(slice, start, stop)) if stop[0] else None
        for start, stop in zip(starts, stops, strict=True)
    ]


class _Groups:
    """The sums that SciPy's `labels` and `index` ask for, in float64 and with its bits."""

    def __init__(self, image: Image, labels: Any, index: Any) -> None:
        self.image, self.is_single = image, labels is None or index is None or np.isscalar(index)
        x = image.x.detach()
        image.leave_to_scipy(labels is None, "NumPy sums a whole array")
        # NumPy sums one group in pairs, and in the input's dtype. Only exact sums agree with that.
        image.leave_to_scipy(self.is_single and x.is_floating_point(), "NumPy sums one label")
        if labels is None:
            labels, index = torch.ones_like(x, dtype=torch.bool), 1
        elif index is None:
            given = image.alike(labels)
            labels, index = given > 0 if given.is_signed() else given.bool(), 1
        else:
            labels = image.alike(labels).detach()
        image.leave_if_not_finite(labels)
        rows = on_host(index)
        require(rows.dtype.kind in "iu" and rows.size > 0, "the index is not integers")
        require(self.is_single or rows.ndim > 0, "the index is an array of no dimensions")
        whole(rows.min(), 0)
        count = whole(rows.max(), 0, _MOST_LABELS) + 1
        table = torch.ops.volops._label_sums3d(in_c_order(labels.cpu()), in_c_order(x.cpu()), count)
        table = table[torch.from_numpy(rows.astype(np.int64))].to(image.device)
        image.leave_to_scipy(self.is_single and table.abs().max() > 2**44, "a sum is too large")
        self.counts, self.sums, *self.moments = table.unbind(-1)

    def back(self, values: Tensor) -> Any:
        return values.contiguous() if self.image.is_tensor else np.array(values.numpy())[()]


@served
def sum_labels(input: Image, labels: Any = None, index: Any = None) -> Any:
    groups, dtype = _Groups(input, labels, index), input.x.dtype
    sums = groups.sums
    if groups.is_single:  # it has the dtype of NumPy's sum
        is_unsigned = not dtype.is_signed and dtype != torch.bool and not input.is_tensor
        sums = sums.to(
            dtype if dtype.is_floating_point else torch.uint64 if is_unsigned else torch.int64
        )
    return groups.back(sums)


served(sum_labels, "sum")


@served
def mean(input: Image, labels: Any = None, index: Any = None) -> Any:
    groups = _Groups(input, labels, index)
    return groups.back(groups.sums) / groups.back(groups.counts)


@served
def center_of_mass(input: Image, labels: Any = None, index: Any = None) -> Any:
    x = input.x
    if labels is None and x.dtype == torch.bool:
        centre = label_statistics3d(x, num_labels=2).centroid[1, 3 - input.ndim :]
        input.leave_if_not_finite(centre)
        return tuple(input.back(centre))
    groups = _Groups(input, labels, index)
    require(groups.sums.dim() <= 1, "the index has several dimensions")
    mass = groups.back(groups.sums)
    centres = [groups.back(groups.moments[axis]) / mass for axis in input.axes(None)]
    return tuple(centres) if groups.is_single else list(zip(*centres, strict=True))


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
    require(1e-7 <= min(steps) <= max(steps) <= 1e7, "the sampling is out of range")
    outputs = []
    for wanted, given, shape, dtype in (
        (return_distances, distances, input.shape, torch.float64),
        (return_indices, indices, (input.ndim, *input.shape), torch.int32),
    ):
        require(
            given is None or (wanted and isinstance(given, np.ndarray | Tensor)),
            "an output is not used",
        )
        outputs.append(Output(input, given, shape, dtype))
        require(outputs[-1].dtype == dtype, "an output has the wrong dtype")
    require(return_distances or return_indices, "it asks for nothing")
    mask, spacing = _as_mask(input.x), input.for_volume(steps, steps[0])
    if not return_indices and (input.is_tensor or _squares_are_exact(spacing, mask.shape)):
        lengths, nearest = torch.ops.volops._double_distances3d(mask, spacing), None
    else:
        lengths, nearest = torch.ops.volops._nearest_background3d(
            in_c_order(mask.cpu()), spacing, bool(return_indices)
        )
    input.leave_if_not_finite(lengths[0, 0, 0])  # with no background, SciPy measures to a corner
    results = [(outputs[0], lengths)] if return_distances else []
    if nearest is not None and return_indices:
        if lengths[0, 0, 0].isinf():
            nearest.fill_(-1)
        results.append((outputs[1], nearest[3 - input.ndim :]))
    delivered = [output.deliver(result.to(input.device)) for output, result in results]
    returned = [
        value for value, (output, _) in zip(delivered, results, strict=True) if output.given is None
    ]
    return tuple(returned) if len(returned) == 2 else next(iter(returned), None)


def _squares_are_exact(spacing: list[float], size: Sequence[int]) -> bool:
    """Then the quicker algorithm of `distance_transform3d` has SciPy's bits too."""
    steps = [step * 256 for step in spacing]
    is_short = hypot(*map(mul, steps, size)) < 2**26
    return is_short and all(step.is_integer() for step in steps)
