"""Runs a filter on one slab of an array after another, so that its temporaries stay small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._torch.functions.padding import replication_pad3d
from ._arguments import Output

_SLAB_BYTES = 1 << 20
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


@dataclass(frozen=True)
class Step:
    function: Callable[..., Tensor]  # takes a slab, and the same of each further operand
    cut: int = 0  # the axis along which the slabs follow each other
    reach: int = 0  # how far along that an output reads


def along(axis: int, function: Callable[[Tensor], Tensor]) -> Step:
    """For a function that works along one axis."""
    return Step(function, int(axis == 0))


def in_c_order(x: Tensor) -> Tensor:
    """Our copy transposes in blocks, which torch's does not."""
    return x if x.is_contiguous() else replication_pad3d(x, 0)


def fits_one_call(output: Output) -> bool:
    """Whether an op's own result can be the caller's, with no copy before or after."""
    x = output.image.x
    return output.target is None and output.dtype == x.dtype and x.is_contiguous()


def _sweep(step: Step, x: Tensor, others: Sequence[Tensor], result: Tensor) -> None:
    length = x.shape[step.cut]
    thickness = max(_SLAB_BYTES * length // max(x.nbytes, result.nbytes), 8 * step.reach, 1)
    for first in range(0, length, thickness):
        count = min(thickness, length - first)
        start, stop = max(first - step.reach, 0), min(first + count + step.reach, length)
        slab = step.function(*(v.narrow(step.cut, start, stop - start) for v in (x, *others)))
        result.narrow(step.cut, first, count).copy_(slab.narrow(step.cut, first - start, count))


def run(output: Output, steps: Sequence[Step], *others: Tensor) -> Any:
    """Each step takes the result of the one before. Tensors go whole, which keeps gradients."""
    x = output.image.x
    if output.image.is_tensor:
        for step in steps:
            x = step.function(x, *others)
        return output.deliver(x if steps else x.clone())
    result = output.volume()
    for step in steps or [Step(lambda slab: slab)]:
        # A slab may be overwritten by its own result, but not by another's.
        if overlap(x, result) and (step.reach or not is_same_view(x, result)):
            x = x.clone()
        _sweep(step, x, [v.clone() if overlap(v, result) else v for v in others], result)
        x = result
    return output.deliver(result)


def overlap(a: Tensor, b: Tensor) -> bool:
    return np.may_share_memory(a.numpy(), b.numpy())


def is_same_view(a: Tensor, b: Tensor) -> bool:
    return (a.data_ptr(), a.stride(), a.itemsize) == (b.data_ptr(), b.stride(), b.itemsize)


def padded(x: Tensor, pads: Sequence[tuple[int, int]], border: str, fill: float) -> Tensor:
    """By any amounts before and after D, H and W."""
    result = replication_pad3d(x, [amount for pair in reversed(pads) for amount in pair])
    for axis, (before, after) in enumerate(pads):
        length = x.shape[axis]
        for start, count in ((0, before), (before + length, after)):
            if border == "zeros":
                result.narrow(axis, start, count).fill_(fill)
            elif border != "replicate" and count:
                mode: Any = border  # NumPy's names are ours
                voxels = np.pad(np.arange(before, before + length), (before, after), mode)
                index = torch.from_numpy(voxels[start : start + count]).to(x.device)
                bits = result.view(_SIGNED[x.dtype]) if x.dtype in _SIGNED else result
                bits.narrow(axis, start, count).copy_(bits.index_select(axis, index))
    return result


def within_border(
    function: Callable[[Tensor], Tensor],
    reaches: Sequence[int],
    border: str,
    fill: float,
    x: Tensor,
) -> Tensor:
    """For a function that keeps the size, and whose own border is not this one."""
    result = function(padded(x, [(reach, reach) for reach in reaches], border, fill))
    return result[tuple(slice(reach, reach + n) for reach, n in zip(reaches, x.shape, strict=True))]
