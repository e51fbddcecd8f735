"""Morphology of masks."""

from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from .._native import arrays, ops
from .._native.backend import Volume, backend_of
from .._native.dtypes import BOOL, INT8, dtype_of
from .._native.footprints import footprint_of
from .._native.morphology import is_small, under_structure
from ._arguments import Image, Output, as_bools, is_array, require, whole
from ._serving import served
from ._slabs import Step, run
from ._windows import Footprint, connectivity_in_slices, reaches_of, structure_of

# SciPy's later iterations visit only what changes, and beyond this many that is quicker.
_MOST_ITERATIONS = 16


@dataclass(frozen=True)
class _Element:
    structure: Footprint
    border_value: bool

    def once(self, erodes: bool, x: Volume) -> Volume:
        return under_structure(x, self.structure, erodes, self.border_value)

    def apply(
        self, erosions: Any, iterations: int, x: Volume, mask: Volume | None = None
    ) -> Volume:
        """`erosions` says of each stage whether it erodes. Under 1 iteration is until it rests."""
        x = ops.in_c_order(as_bools(x))
        mask = None if mask is None else ops.in_c_order(as_bools(mask))
        for erodes in erosions:
            for _ in range(iterations) if iterations > 0 else count():
                before = x  # on its own line, which frees the last one first
                x = self.once(erodes, before)
                if mask is not None:
                    x ^= before
                    x &= mask
                    x ^= before
                if not 0 < iterations <= _MOST_ITERATIONS and backend_of(x).equal(x, before):
                    break
        return x

    def propagate(self, connectivity: int, stacked: list[int], x: Volume, mask: Volume) -> Volume:
        """Dilation until it rests keeps the components of the mask that its first step reaches.

        The structure joins no voxels along the `stacked` axes.
        """
        backend, count = backend_of(x), len(stacked)
        order = stacked + [axis for axis in range(3) if axis not in stacked]
        slices = (ops.in_c_order(backend.permute(v, order)) for v in (mask, self.once(False, x)))
        apart = (slice(None),) * count + (None,) * count
        kept = ops.keep_seeded(next(slices)[apart], next(slices)[apart], connectivity)
        reached = backend.permute(
            kept.reshape([x.shape[a] for a in order]), np.argsort(order).tolist()
        )
        reached = ops.in_c_order(reached)
        reached |= x
        return reached


def _output(input: Image, output: Any) -> Output:
    """SciPy ignores a dtype here."""
    return Output(input, output if is_array(output) else None, None, BOOL)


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
        as_bytes = arrays.cast(masks[0], INT8)
        require(
            np.array_equal(as_bytes != 0, masks[0] != 0),
            "SciPy would misread a mask that is not 0 and 1. Pass it as bool",
        )
    if iterations < 1:
        require(
            element.structure[tuple(reaches_of(element.structure))],
            "the structure lacks its centre, so iterating might never end",
        )
        if erosions == (False,) and (usual := connectivity_in_slices(element.structure)):
            require(not input.least or len(usual[1]) < 2, "SciPy is quicker along single lines")
            x = ops.in_c_order(as_bools(input.x))
            within = as_bools(masks[0]) if masks else input.backend.full_like(x, True, BOOL)
            return output.deliver(element.propagate(*usual, x, within))
    input.leave_to_scipy(not 0 < iterations <= _MOST_ITERATIONS, "it has many iterations")
    needs_no_copy = output.target is None and all(dtype_of(v) == BOOL for v in (input.x, *masks))
    if needs_no_copy and is_small(footprint_of(element.structure)):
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
    usual, x = connectivity_in_slices(element.structure), as_bools(input.x)
    output = _output(input, output)
    if usual and not usual[1]:
        filled = ops.fill_holes(x, usual[0])
    elif usual:  # a slice, as a volume, would be all border
        x = ops.in_c_order(x)
        filled = ~element.propagate(*usual, input.backend.full_like(x, False, BOOL), ~x)
    else:
        input.leave_to_scipy(True, "structure must come from generate_binary_structure")
        require(
            element.structure[tuple(reaches_of(element.structure))],
            "the structure lacks its centre, so iterating might never end",
        )
        filled = ~element.apply([False], -1, input.backend.full_like(x, False, BOOL), ~x)
    result = output.deliver(filled)
    return result if output.given is None else None
