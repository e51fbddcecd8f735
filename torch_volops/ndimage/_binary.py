"""Morphology of masks."""

from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._native.morphology import fits_a_stencil, morph
from .._torch.functions.regions import fill_holes3d
from ._arguments import Image, Output, require, whole
from ._serving import served
from ._slabs import Step, run
from ._windows import Footprint, connectivity_of, reaches_of, structure_of

# SciPy's later iterations visit only what changes, and beyond this many that is quicker.
_MOST_ITERATIONS = 16


@dataclass(frozen=True)
class _Element:
    structure: Footprint
    border_value: bool

    def once(self, erodes: bool, x: Tensor) -> Tensor:
        return morph(x, self.structure, erodes, self.border_value)

    def apply(
        self, erosions: Any, iterations: int, x: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        """`erosions` says of each stage whether it erodes. Under 1 iteration is until it rests."""
        x, mask = x.bool(), None if mask is None else mask.bool()
        for erodes in erosions:
            for _ in range(iterations) if iterations > 0 else count():
                before = x  # on its own line, which frees the last one first
                x = self.once(erodes, before)
                if mask is not None:
                    x = x.bitwise_xor_(before).bitwise_and_(mask).bitwise_xor_(before)
                if not 0 < iterations <= _MOST_ITERATIONS and torch.equal(x, before):
                    break
        return x

    def propagate(self, connectivity: int, x: Tensor, mask: Tensor) -> Tensor:
        """Dilation until it rests keeps the components of the mask that its first step reaches."""
        reached = torch.ops.volops._keep_seeded3d(mask, self.once(False, x), connectivity)
        return reached.bitwise_or_(x)


def _output(input: Image, output: Any) -> Output:
    """SciPy ignores a dtype here."""
    return Output(
        input, output if isinstance(output, np.ndarray | Tensor) else None, None, torch.bool
    )


def _morph(
    erosions: tuple[bool, ...],
    input: Image,
    structure: Any,
    iterations: Any,
    mask: Any,
    output: Any,
    border_value: Any,
    origin: Any,
    axes: Any,
) -> Any:
    border_value = whole(
        int(border_value) if isinstance(border_value, np.bool_) else border_value, 0, 1
    )
    element = _Element(structure_of(input, structure, origin, axes), bool(border_value))
    iterations, output = whole(iterations), _output(input, output)
    masks = [] if mask is None else [input.alike(mask)]
    if masks and masks[0].itemsize > 1 and iterations != 1 and not input.is_tensor:
        # SciPy casts the mask to bytes, but only from the second iteration on.
        require(torch.equal(masks[0].char().bool(), masks[0].bool()), "the mask is not 0 and 1")
    if iterations < 1:
        require(element.structure[tuple(reaches_of(element.structure))], "it might never rest")
        if erosions == (False,) and (connectivity := connectivity_of(input, element.structure)):
            x = input.x.bool()
            within = masks[0].bool() if masks else torch.ones_like(x)
            return output.deliver(element.propagate(connectivity, x, within))
    input.leave_to_scipy(not 0 < iterations <= _MOST_ITERATIONS, "it has many iterations")
    needs_no_copy = output.target is None and all(v.dtype == torch.bool for v in (input.x, *masks))
    if needs_no_copy and fits_a_stencil(element.structure):
        return output.deliver(element.apply(erosions, iterations, input.x, *masks))
    reach = len(erosions) * iterations * (len(element.structure) // 2)
    return run(output, [Step(partial(element.apply, erosions, iterations), reach=reach)], *masks)


def _one_stage(name: str, erodes: bool) -> None:
    def function(
        input: Image,
        structure: Any = None,
        iterations: Any = 1,
        mask: Any = None,
        output: Any = None,
        border_value: Any = 0,
        origin: Any = 0,
        brute_force: Any = False,
        *,
        axes: Any = None,
    ) -> Any:
        return _morph(
            (erodes,), input, structure, iterations, mask, output, border_value, origin, axes
        )

    served(function, name)


def _two_stages(name: str, *erosions: bool) -> None:
    def function(
        input: Image,
        structure: Any = None,
        iterations: Any = 1,
        output: Any = None,
        origin: Any = 0,
        mask: Any = None,
        border_value: Any = 0,
        brute_force: Any = False,
        *,
        axes: Any = None,
    ) -> Any:
        return _morph(
            erosions, input, structure, iterations, mask, output, border_value, origin, axes
        )

    served(function, name)


_one_stage("binary_erosion", True)
_one_stage("binary_dilation", False)
_two_stages("binary_opening", True, False)
_two_stages("binary_closing", False, True)


@served
def binary_propagation(
    input: Image,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: Any = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    return _morph((False,), input, structure, -1, mask, output, border_value, origin, axes)


@served
def binary_fill_holes(
    input: Image, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    element = _Element(structure_of(input, structure, origin, axes), True)
    connectivity, x = connectivity_of(input, element.structure), input.x.bool()
    output = _output(input, output)
    if connectivity and input.ndim == 3:
        filled = fill_holes3d(x, connectivity)
    elif connectivity:  # the axes that the volume adds would be all border
        filled = ~element.propagate(connectivity, torch.zeros_like(x), ~x)
    else:
        input.leave_to_scipy(True, "the structure is not a usual one")
        require(element.structure[tuple(reaches_of(element.structure))], "it might never rest")
        filled = ~element.apply([False], -1, torch.zeros_like(x), ~x)
    result = output.deliver(filled)
    return result if output.given is None else None
