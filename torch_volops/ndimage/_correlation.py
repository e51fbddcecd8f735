"""Correlation and convolution with a kernel of the input's dimensions."""

from functools import partial
from typing import Any

import numpy as np

from .._native import ops
from .._native.dtypes import FLOAT64
from ._arguments import Image, Output, border_of, fill_of, require
from ._lines import require_same_casts, with_gradient
from ._serving import served
from ._windows import centred_values, reaches_of, weights_of

_MIRRORED = np.s_[::-1, ::-1, ::-1]


def _define(name: str, mirrors: bool) -> None:
    def function(
        input: Image,
        weights: Any,
        output: Any = None,
        mode: Any = "reflect",
        cval: Any = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
    ) -> Any:
        backend, output, border = input.backend, Output(input, output), border_of(mode)
        require(backend.is_on_cpu(input.x), "only the CPU has a kernel for it")
        require_same_casts(output)
        fill = fill_of(cval, border, FLOAT64)
        kernel = centred_values(weights_of(input, weights), origin, input.axes(axes))
        kernel = np.where(abs(kernel) > np.finfo(float).eps, kernel, 0)  # SciPy skips the others
        kernel = kernel[_MIRRORED] if mirrors else kernel
        if not (output.dtype.is_float and backend.needs_derivative(input.x)):
            x = backend.to_cpu(input.x)
            return output.deliver(ops.sum_window(x, kernel, border, fill, output.dtype))
        dtype = output.working_dtype()
        zeros = partial(ops.sum_window, border="zeros", fill=0, dtype=dtype)
        both = partial(zeros, kernel=kernel), partial(zeros, kernel=kernel[_MIRRORED])
        x = backend.cast(input.x, dtype)
        return output.deliver(with_gradient(*both, reaches_of(kernel), border, fill, x))

    served(function, name)


_define("correlate", False)
_define("convolve", True)
