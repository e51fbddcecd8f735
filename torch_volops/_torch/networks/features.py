"""Feature maps in blocks of 16 channels, with their bias, norm and ReLU still to be applied.

A map is never changed, so that any number of tensors can share it. It is also always finite, since
Winograd's tiles would spread a NaN further than torch does. A step that would give anything else
raises Unserved.
"""

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite, prod
from typing import NamedTuple

import torch
from torch import Tensor

from ..._patching.tally import require
from .memory import fresh, pool

BLOCK = 16
# Of an activation: v = x * scale + shift, and y = v * (below if v < 0 else above) + offset.
SCALE, SHIFT, BELOW, ABOVE, OFFSET = range(5)
Size = tuple[int, ...]
# Writes to a target, with an activation if that is an ordinary tensor, and returns the moments.
Recipe = Callable[[Tensor, Tensor | None], Tensor]

_NEUTRAL = torch.tensor([1, 0, 1, 1, 0], dtype=torch.float64, device="cpu").view(5, 1, 1)

_add = torch.ops.volops._add_features.default
_convolve = torch.ops.volops._convolve_features.default


class Kernel(NamedTuple):
    weight: Tensor  # (outputs, inputs, taps)
    taps: Sequence[int]
    stride: Sequence[int]
    padding: Sequence[int]
    transposed: bool


@dataclass
class Part:
    """Some channels of a map. Without `values`, `recipe` makes them when they are wanted."""

    shape: Size
    values: Tensor | None = None  # as csrc/ops/conv.cpp describes
    moments: Tensor | None = None
    recipe: Recipe | None = None
    is_large: bool = False  # beside its recipe, so that the values are not worth keeping

    @property
    def channels(self) -> int:
        return self.shape[1]

    def made(self, keep: bool = False) -> Tensor:
        if self.values is not None:
            return self.values
        assert self.recipe
        values = _room_for(*self.shape)
        self.moments = self.recipe(values, None)
        if keep or not self.is_large:
            self.values, self.recipe = values, None
        return values


class _Thread(threading.local):
    waiting: "weakref.ref[Part] | None" = None  # the last part that was left for later


_thread = _Thread()


def _finite(values: Tensor) -> Tensor:
    require(isfinite(values.sum().item()), "it meets a NaN or an infinity")
    return values


def _neutral(samples: int, channels: int) -> Tensor:
    return _NEUTRAL.expand(5, samples, channels)


def _room_for(samples: int, channels: int, *size: int) -> Tensor:
    if channels <= BLOCK // 4:  # a block would be mostly padding
        return pool.take(samples, channels, *size)
    return pool.take(samples * -(-channels // BLOCK), size[0], size[1], size[2] * BLOCK)


@dataclass(frozen=True)
class Features:
    parts: tuple[Part, ...]  # side by side along C
    activation: Tensor | None = None  # (5, N, C) in float64
    is_bent: bool = False  # by a ReLU

    @staticmethod
    def view_of(tensor: Tensor) -> "Features":
        """For one step only, since the tensor may be changed afterwards, and may not be finite."""
        if not tensor.is_contiguous(memory_format=torch.channels_last_3d):
            tensor = tensor.contiguous()
        return Features((Part(tuple(tensor.shape), tensor),))

    @staticmethod
    def joined(maps: Sequence["Features"]) -> "Features":
        parts = tuple(part for one in maps for part in one.parts)
        is_plain = all(one.activation is None for one in maps)
        activation = None if is_plain else torch.cat([one._coefficients() for one in maps], 2)
        is_bent = any(one.is_bent for one in maps)
        return Features(parts, activation, is_bent)

    @property
    def samples(self) -> int:
        return self.parts[0].shape[0]

    @property
    def size(self) -> Size:
        return self.parts[0].shape[2:]

    @property
    def channels(self) -> int:
        return sum(part.channels for part in self.parts)

    @property
    def shape(self) -> Size:
        return self.samples, self.channels, *self.size

    def _coefficients(self) -> Tensor:
        return _neutral(self.samples, self.channels) if self.activation is None else self.activation

    def _sources(self) -> tuple[list[Tensor], list[int], Tensor | None]:
        values = [part.made() for part in self.parts]
        return values, [part.channels for part in self.parts], self.activation

    def _in_whole_blocks(self) -> "Features":
        if all(part.channels % BLOCK == 0 for part in self.parts[:-1]):
            return self
        return Features.view_of(self.tensor(channels_last=True))

    def tensor(self, channels_last: bool) -> Tensor:
        result = pool.result(self.shape, channels_last)
        if len(self.parts) == 1 and self.parts[0].recipe:
            self.parts[0].recipe(result, self.activation)
        else:
            self._add_to(1, result, None)
        return result

    def _add_to(self, terms: int, target: Tensor | None, activation: Tensor | None) -> Tensor:
        return _add(*self._sources(), terms, target, activation)

    def _made_by(self, recipe: Recipe, channels: int, size: Size, later: bool) -> "Features":
        """`later` waits for the first use, which may want an ordinary tensor instead of blocks."""
        # A recipe keeps its sources alive, so only the latest may wait.
        if (earlier := _thread.waiting and _thread.waiting()) and not earlier.is_large:
            earlier.made()
        is_large = prod(size) > prod(self.size)
        part = Part((self.samples, channels, *size), recipe=recipe, is_large=is_large)
        if later:
            _thread.waiting = weakref.ref(part)
        else:
            part.made(keep=True)
            assert part.moments is not None
            _finite(part.moments)
        return Features((part,))

    def plus(self, *others: "Features", later: bool = False) -> "Features":
        """With no others, a copy in one part, with nothing left to apply."""
        terms = [term._in_whole_blocks() for term in (self, *others)]
        recipe = partial(Features.joined(terms)._add_to, len(terms))
        return self._made_by(recipe, self.channels, self.size, later)

    def _convolve_to(self, kernel: Kernel, target: Tensor, activation: Tensor | None) -> Tensor:
        return _convolve(*self._sources(), *kernel, target, activation, pool.spare())

    def convolved(self, kernel: Kernel, size: Size, later: bool) -> "Features":
        if later:
            kernel = kernel._replace(weight=_finite(kernel.weight).clone())
        return self._made_by(partial(self._convolve_to, kernel), len(kernel.weight), size, later)

    def convolved_tensor(
        self, kernel: Kernel, size: Size, bias: Tensor | None, channels_last: bool
    ) -> Tensor:
        channels = len(kernel.weight)
        result, activation = fresh((self.samples, channels, *size), channels_last), None
        if bias is not None:
            activation = _neutral(self.samples, channels).clone()
            activation[SHIFT] = bias
        _finite(self._convolve_to(kernel, result, activation))
        return result

    def moments(self) -> Tensor:
        """The mean and the variance of each sample's channels, as (2, N, C)."""
        if self.is_bent:
            return self._add_to(1, None, None)
        found = []
        for part in self.parts:
            values = part.made(keep=True)
            if part.moments is None:
                part.moments = _add([values], [part.channels], None, 1, None, None)
            found.append(part.moments)
        mean, variance = torch.cat(found, 2)
        scale, shift = self._coefficients()[:BELOW]
        return torch.stack([mean * scale + shift, variance * scale.square()])

    def scaled(self, factor: Tensor | None, term: Tensor) -> "Features":
        """Both broadcast to (N, C)."""
        activation = self._coefficients().clone()
        last = activation[BELOW:] if self.is_bent else activation[:BELOW]
        if factor is not None:
            last *= factor
        last[-1] += term
        return replace(self, activation=_finite(activation))

    def bent(self, slope: Tensor | float) -> "Features":
        straight = self.plus() if self.is_bent else self
        activation = straight._coefficients().clone()
        activation[BELOW] = slope
        return replace(straight, activation=_finite(activation), is_bent=True)

    def keeps_order(self) -> bool:
        """Whether the activation never falls as its input rises."""
        return self.activation is None or bool(self.activation[[SCALE, BELOW, ABOVE]].min() >= 0)

    def mapped(self, function: Callable[[Tensor], Tensor], commutes: bool) -> "Features":
        """`function` gets each block as a sample in channels-last, and must treat channels alike.

        If it `commutes` with the activation, that stays pending.
        """
        source = self if commutes or self.activation is None else self.plus()
        parts = []
        for part in source.parts:
            values = part.made()
            has_blocks = values.dim() == 4
            result = function(
                values.unflatten(3, (-1, BLOCK)).movedim(4, 1) if has_blocks else values
            )
            require(result.numel(), "its result is empty")
            stored = result.movedim(1, 4).flatten(3) if has_blocks else result
            parts.append(Part((*part.shape[:2], *result.shape[2:]), stored.contiguous()))
        return replace(source, parts=tuple(parts))
