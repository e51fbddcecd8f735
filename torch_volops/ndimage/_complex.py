"""Linear filters of complex arrays, or by complex weights, from those of their two parts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._patching.tally import require

LINEAR = {
    *(f"{name}{form}" for name in ("correlate", "convolve") for form in ("", "1d")),
    *(f"{name}_filter{form}" for name in ("gaussian", "uniform") for form in ("", "1d")),
    *("sobel", "prewitt", "laplace", "gaussian_laplace"),
}


def _result_for(x: Any, output: Any) -> Any:
    if not isinstance(output, np.ndarray):
        require(
            output is None or isinstance(output, type | np.dtype), "output is no dtype or array"
        )
        output = np.empty(x.shape, np.promote_types(x.dtype, "F") if output is None else output)
    require(output.dtype.char in "FD", "output must be complex64 or complex128")
    require(not np.may_share_memory(x, output), "output must not be the input")
    return output


def serve_complex(name: str, real_filter: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """`real_filter` takes an array, and the arguments that change."""
    x, cval = np.asarray(arguments["input"]), arguments["cval"]
    result, weights = _result_for(x, arguments["output"]), np.asarray(arguments.get("weights", 0))
    require(np.ndim(cval) == 0 and np.asarray(cval).dtype.kind in "biufc", "cval must be a number")
    if not np.iscomplexobj(weights):
        real_filter(x.real, output=result.real, cval=cval.real)
        real_filter(x.imag, output=result.imag, cval=cval.imag)
        return result
    require(np.iscomplexobj(x) or not np.iscomplexobj(cval), "cval is complex, and the input real")
    weights = weights.conj() if name.startswith("correlate") else weights
    real_filter(x.real, weights=weights.real, output=result.real, cval=cval.real)
    real_filter(x.real, weights=weights.imag, output=result.imag, cval=cval.real)
    if np.iscomplexobj(x):
        result.real -= real_filter(x.imag, weights=weights.imag, output=None, cval=cval.imag)
        result.imag += real_filter(x.imag, weights=weights.real, output=None, cval=cval.imag)
    return result
