"""Sobel's and Prewitt's filters, Laplacians and gradient magnitudes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._native import arrays
from .._native.backend import backend_of
from .._native.dtypes import BOOL, INT64
from ._arguments import Image, Output, border_of, repeated, require
from ._linear import gaussian_filter, line_of
from ._lines import filter_lines
from ._serving import served

# From an axis of the input, a mode, and SciPy's `output`.
Derivative = Callable[[int, Any, Any], Any]


def _edge_filter(name: str, smoothing: list[int]) -> None:
    def function(
        input: Image, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
    ) -> Any:
        axis = input.axis(axis)
        modes = dict(zip(input.axes(None), repeated(mode, input.ndim), strict=True))
        lines = [line_of(axis, [-1, 0, 1], modes.pop(axis), cval)]
        lines += [line_of(other, smoothing, name, cval) for other, name in modes.items()]
        return filter_lines(Output(input, output), lines)

    served(function, name)


_edge_filter("sobel", [1, 2, 1])
_edge_filter("prewitt", [1, 1, 1])


def _combined(output: Output, derivative: Derivative, mode: Any, axes: Any, squares: bool) -> Any:
    """The sum over the axes, or the root of the sum of squares, in the output's dtype."""
    image, backend = output.image, output.image.backend
    places = [axis - 3 for axis in image.axes(axes)]
    first, *rest = ways = list(zip(places, repeated(mode, len(places)), strict=True))
    require(all(border_of(name) for _, name in ways) and output.dtype != BOOL, "it sums into bool")
    if image.is_tensor:
        like = backend.empty([0], output.dtype).dtype
        terms = [derivative(*way, like) for way in ways]
        return output.deliver(_of_tensors(terms, squares))
    require(not output.overlaps_input(), "output must not be the input")
    total = derivative(*first, output.volume().reshape(output.shape))
    term = np.empty_like(total)
    if squares:
        total *= total
    for way in rest:
        derivative(*way, term)
        arrays.add_to(total, np.square(term, out=term) if squares else term)
    return output.deliver(np.sqrt(total, out=total, casting="unsafe") if squares else total)


def _of_tensors(terms: list[Any], squares: bool) -> Any:
    backend = backend_of(terms[0])
    if not terms[0].is_floating_point():
        require(not squares, "it squares integers. Use a float output")
        return sum(backend.cast(term, INT64) for term in terms)
    if squares and backend.needs_derivative(terms[0]):  # a root has no derivative at 0
        return backend.concatenate([term[None] for term in terms], 0).norm(dim=0)
    total, *rest = (term.square_() if squares else term for term in terms)
    for term in rest:
        total = total + term if backend.needs_derivative(term) else total.add_(term)
    return total.sqrt_() if squares else total


@served
def laplace(
    input: Image, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Any:
    def derivative(axis: int, name: Any, into: Any) -> Any:
        return filter_lines(Output(input, into), [line_of(3 + axis, [1, -2, 1], name, cval)])

    return _combined(Output(input, output), derivative, mode, axes, False)


def _of_gaussian(name: str, order: int) -> None:
    def function(
        input: Image,
        sigma: Any,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        *,
        axes: Any = None,
        **kwargs: Any,
    ) -> Any:
        require(kwargs.keys() <= {"truncate", "radius"}, "the arguments are not SciPy's")
        if order == 2:  # this one smooths only along `axes`
            own = input.axes(axes)
            sigmas = dict(zip(own, repeated(sigma, len(own)), strict=True))
            sigma = [sigmas.get(axis, 0) for axis in input.axes(None)]

        def derivative(axis: int, name: Any, into: Any) -> Any:
            orders = [order * (other == axis) for other in range(-input.ndim, 0)]
            return gaussian_filter(input, sigma, orders, into, name, cval, **kwargs)

        return _combined(Output(input, output), derivative, mode, axes, order == 1)

    served(function, name)


_of_gaussian("gaussian_gradient_magnitude", 1)
_of_gaussian("gaussian_laplace", 2)
