"""One way of sampling a volume, and the three private ops that work with it.

Take the sum of `grad` times the warped `input`. Its gradients by `grad`, by `input` and by the
points are `sample`, `spread` and `slopes`. Within a cell that sum is a polynomial along each axis,
so a further derivative by a point only sets a bit of `axes`, and the three give each other's
derivatives.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from ..core.call import call
from ..core.shapes import Ints, per_axis
from ..core.torch_internals import OpOverload

_DEGREES = {"nearest": 0, "_torch_nearest": 0, "cubic": 3, "bicubic": 3, "spline": 3}


@dataclass(frozen=True)
class WarpOps:
    takes_grid: bool
    derivative: OpOverload
    backward: OpOverload
    slopes: OpOverload

    def sampling(self, size: Ints, channels_last: bool, axes: int, *args: Any) -> "Sampling":
        count = 1 if self.takes_grid else 2
        return Sampling(
            self, list(size), channels_last, axes, args[:count], args[count:-1], args[-1]
        )


@dataclass(frozen=True)
class Sampling:
    ops: WarpOps
    size: Ints  # of the input
    channels_last: bool
    axes: int  # bits a, a + 3 and a + 6 each take one derivative along axis a
    coordinates: Sequence[Any]
    options: Sequence[Any]
    fill: float

    @property
    def mode(self) -> str:
        return self.options[0 if self.ops.takes_grid else 1]

    def sample(self, input: Tensor) -> Tensor:
        return call(self.ops.derivative, input, *self._rest())

    def spread(self, grad: Tensor) -> Tensor:
        return call(self.ops.backward, grad, self.size, self.channels_last, *self._rest())

    def slopes(self, input: Tensor, grad: Tensor) -> Tensor:
        return call(self.ops.slopes, input, grad, *self._rest())

    def unfilled(self) -> "Sampling":
        """For a change of the input, which leaves what lies beyond the border as it is."""
        return replace(self, fill=0.0)

    def along(self, motion: Tensor | None, like: Tensor) -> Iterator[tuple["Sampling", Tensor]]:
        """For each axis that has an effect: one more derivative, and the motion along it."""
        for axis in range(3):
            bits = [1 << axis + 3 * taken for taken in range(_DEGREES.get(self.mode, 1))]
            unused = [bit for bit in bits if not self.axes & bit]
            if motion is not None and unused:
                own = motion[..., 2 - axis] if self.ops.takes_grid else motion[:, axis]
                yield replace(self, axes=self.axes | unused[0]), own[:, None].to(like.dtype)

    def motion(self, tangents: Sequence[Tensor | None]) -> Tensor | None:
        """How each point moves, from the tangents of the coordinates."""
        if self.ops.takes_grid or tangents[0] is None:
            return tangents[-1]
        real = torch.promote_types(tangents[0].dtype, torch.float32)
        matrix = tangents[0][..., None, None, None].to(real)
        indices = _indices(per_axis("size", self.options[0], 0), matrix)
        terms = [matrix[:, :, axis] * index for axis, index in enumerate(indices)]
        return total([matrix[:, :, 3], *terms, *([] if tangents[1] is None else [tangents[1]])])

    def coordinate_gradients(self, slopes: Tensor | None, needed: Sequence[bool]) -> list[Any]:
        """The adjoint of motion()."""
        if slopes is None:
            return [None] * len(needed)
        if self.ops.takes_grid:
            return [slopes]
        return [_matrix_gradient(slopes) if needed[0] else None, slopes if needed[1] else None]

    def _rest(self) -> tuple[Any, ...]:
        return self.axes, *self.coordinates, *self.options, self.fill


def total(terms: Sequence[Tensor]) -> Tensor | None:
    return reduce(torch.add, terms) if terms else None


def _indices(size: Sequence[int], like: Tensor) -> Iterator[Tensor]:
    """The index along each axis, shaped to broadcast over (D, H, W)."""
    for axis, length in enumerate(size):
        yield torch.arange(length, dtype=like.dtype, device=like.device).view(-1, *[1] * (2 - axis))


def _means(values: Tensor, size: Ints) -> Tensor:
    return call(torch.ops.volops.adaptive_avg_pool3d.default, values, list(size))


def _matrix_gradient(slopes: Tensor) -> Tensor:
    """Sums with our own pooling, whose bits do not depend on the number of threads."""
    depth, height, width = slopes.shape[2:]
    if slopes.numel() == 0:
        return slopes.new_zeros(slopes.shape[0], 3, 4)
    columns = _means(slopes, (1, height, width))
    margins = [
        _means(slopes, (depth, 1, 1)),
        _means(columns, (1, height, 1)),
        _means(columns, (1, 1, width)),
    ]
    indices = _indices(slopes.shape[2:], slopes)
    weighted = [margin * index for margin, index in zip(margins, indices, strict=True)]
    means = [_means(part, (1, 1, 1)).reshape(-1, 3, 1) for part in (*weighted, margins[0])]
    return torch.cat(means, 2) * (depth * height * width)
