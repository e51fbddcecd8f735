"""Components, their boxes and sums, and distances."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._api.measures import label_statistics3d
from .._api.pooling import adaptive_max_pool3d
from .._api.regions import connected_components3d
from ._arguments import Image, Output, on_host, real, repeated, require, whole
from ._serving import served
from ._windows import connectivity_of, on_axis, structure_of

_MOST_LABELS = 2**20
_PIECE = 1 << 15  # stays in the cache


def _as_mask(x: Tensor) -> Tensor:
    """Our ops tell labels apart, and SciPy's only tell them from 0."""
    return x if x.dtype == torch.uint8 and x.is_cpu and x.amax() <= 1 else x.detach().bool()


@served
def label(input: Image, structure: Any = None, output: Any = None) -> Any:
    require(structure is None or set(np.shape(structure)) == {3}, "the structure is not 3 long")
    connectivity = connectivity_of(input, structure_of(input, structure, 0, None))
    require(connectivity, "the structure is not a usual one")
    input.leave_to_scipy(input.x.numel() >= 2**31 - 2, "the input is too large")
    numbers, counts = connected_components3d(_as_mask(input.x), connectivity or 6)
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
    """SciPy's `labels` and `index`."""

    def __init__(self, image: Image, labels: Any, index: Any) -> None:
        image.leave_to_scipy(labels is None, "NumPy sums a whole array")
        image.leave_if_not_finite(image.x)
        self.image, self.is_single = image, labels is None or index is None or np.isscalar(index)
        if labels is None:
            self.labels, index = torch.ones_like(image.x, dtype=torch.bool), 1
        elif index is None:
            given = image.alike(labels)
            self.labels, index = given > 0 if given.is_signed() else given.bool(), 1
        else:
            self.labels = image.alike(labels)
        rows = on_host(index)
        require(rows.dtype.kind in "iu" and rows.size > 0, "the index is not integers")
        require(self.is_single or rows.ndim > 0, "the index is an array of no dimensions")
        whole(rows.min(), 0)
        self.count = whole(rows.max(), 0, _MOST_LABELS) + 1
        self.rows = torch.from_numpy(rows.astype(np.int64)).to(image.device)
        if self.labels.is_floating_point():
            image.leave_if_not_finite(self.labels)

    def sums(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Of the values in each group, in float64, and of ones."""
        table = label_statistics3d(self.labels, values.detach(), num_labels=self.count)
        assert table.mean is not None
        sums = torch.where(table.count > 0, table.mean * table.count, 0)[self.rows]
        if not values.is_floating_point():
            self.image.leave_to_scipy(sums.abs().max() > 2**44, "a sum is too large to be exact")
            sums = sums.round()
        return sums, table.count[self.rows]

    def back(self, values: Tensor) -> Any:
        return values if self.image.is_tensor else values.numpy()[()]


@served
def sum_labels(input: Image, labels: Any = None, index: Any = None) -> Any:
    groups, dtype = _Groups(input, labels, index), input.x.dtype
    sums, _ = groups.sums(input.x)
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
    sums, counts = map(groups.back, groups.sums(input.x))
    return sums / counts


@served
def center_of_mass(input: Image, labels: Any = None, index: Any = None) -> Any:
    x = input.x
    if labels is None and x.dtype == torch.bool:
        centre = label_statistics3d(x, num_labels=2).centroid[1, 3 - input.ndim :]
        input.leave_if_not_finite(centre)
        return tuple(input.back(centre))
    groups = _Groups(input, labels, index)
    require(groups.rows.dim() <= 1, "the index has several dimensions")
    mass, centres = groups.back(groups.sums(x)[0]), []
    for axis in input.axes(None):
        places = torch.arange(x.shape[axis], dtype=torch.float64, device=x.device)
        weighted = x.to(torch.float64, copy=True).mul_(places.view(on_axis(axis, -1, 1)))
        centres.append(groups.back(groups.sums(weighted)[0]) / mass)
        del weighted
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
    volops, arguments = torch.ops.volops, (_as_mask(input.x), input.for_volume(steps, steps[0]))
    if return_indices:
        lengths, flat = volops._double_distances3d_with_indices(*arguments)
    else:
        lengths = volops._double_distances3d(*arguments)
    input.leave_if_not_finite(lengths[0, 0, 0])  # with no background, SciPy measures to a corner
    results = [(outputs[0], lengths)] if return_distances else []
    if return_indices:
        results.append((outputs[1], _unravelled(flat, input.shape)))
    delivered = [output.deliver(result) for output, result in results]
    returned = [
        value for value, (output, _) in zip(delivered, results, strict=True) if output.given is None
    ]
    return tuple(returned) if len(returned) == 2 else next(iter(returned), None)


def _unravelled(flat: Tensor, shape: tuple[int, ...]) -> Tensor:
    """On the CPU, NumPy divides a vector of ints at once, which torch does not."""
    indices = flat.new_empty((len(shape), *shape), dtype=torch.int32)
    if not flat.is_cpu:
        return indices.copy_(torch.stack(torch.unravel_index(flat.view(shape), shape)))
    places, parts = flat.view(-1).numpy(), indices.view(len(shape), -1).numpy()
    for start in range(0, len(places), _PIECE):
        rest: Any = places[start : start + _PIECE].astype(np.min_scalar_type(-len(places) - 1))
        for axis in range(len(shape) - 1, 0, -1):
            before = rest // shape[axis]
            parts[axis, start : start + _PIECE], rest = rest - before * shape[axis], before
        parts[0, start : start + _PIECE] = rest
    return indices
