"""SciPy's forms of arguments, as volumes and as one value for each of D, H and W."""

from collections.abc import Sequence
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from .._native import arrays, ops
from .._native.backend import Volume, backend_of, is_tensor
from .._native.dtypes import BOOL, FLOAT32, FLOAT64, Dtype, as_dtype, dtype_of
from .._native.library import LIMITS
from .._patching.tally import require

BORDERS = {
    "constant": "zeros",
    "grid-constant": "zeros",
    "nearest": "replicate",
    "mirror": "reflect",
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "wrap": "wrap",
    "grid-wrap": "wrap",
}


def is_array(value: Any) -> bool:
    """Or a tensor."""
    return isinstance(value, np.ndarray) or is_tensor(value)


def on_host(value: Any) -> Any:
    """A small operand as an array."""
    return backend_of(value).to_numpy(value)


def as_bools(x: Volume) -> Volume:
    return backend_of(x).cast(x, BOOL)


def whole(value: Any, least: float = -inf, most: float = inf) -> int:
    require(
        isinstance(value, Integral) and least <= int(value) <= most,
        "an integer argument is of another type, or out of range",
    )
    return int(value)


def real(value: Any, finite: bool = True) -> float:
    if is_array(value) and value.ndim == 0:
        value = value.item()
    require(isinstance(value, Real | np.bool_), "each numeric argument must be a real number")
    require(not finite or isfinite(value), "each numeric argument must be finite")
    return float(value)


def repeated(value: Any, count: int) -> list[Any]:
    """`count` values, from one or from that many."""
    if is_tensor(value):
        value = on_host(value)
    values = list(value) if np.iterable(value) and not isinstance(value, str) else [value] * count
    require(len(values) == count, "an argument must have one value, or one for each axis")
    return values


def border_of(mode: Any) -> str:
    require(isinstance(mode, str) and mode in BORDERS, "we have no kernel for this mode")
    return BORDERS[mode]


def fill_of(cval: Any, border: str, dtype: Dtype) -> float:
    fill = real(cval, finite=False)
    if border != "zeros":
        return 0
    if dtype.is_float:
        require(not dtype.highest < abs(fill) < inf, "cval overflows the dtype")
        return fill
    low, high = max(dtype.lowest, -(2**53)), min(dtype.highest, 2**53)
    require(
        low <= fill <= high and fill.is_integer(), "cval must be a value that the dtype can hold"
    )
    return int(fill)


class Image:
    """A call's input as the volume `x`, whose first axes have length 1 if the input lacks them."""

    def __init__(self, given: Any, least: int) -> None:
        self.is_tensor, self.backend, self.x = is_tensor(given), backend_of(given), given
        self.least = least  # fewer outputs than this are left to SciPy
        values = self.operand(given)
        self.shape, self.ndim, self.dtype = tuple(values.shape), values.ndim, dtype_of(values)
        require(self.ndim, "the input has no dimensions")
        fits = 0 < min(self.shape) <= max(self.shape) <= LIMITS.region_axis
        require(fits, "an axis is empty, or too long")
        self.x = values[(None,) * (3 - self.ndim)]

    @property
    def is_eager(self) -> bool:
        """Whether the kernels for arrays can take it, with no gradient or trace to lose."""
        backend, x = self.backend, self.x
        return backend.is_on_cpu(x) and backend.can_be_read(x) and not backend.needs_derivative(x)

    def operand(self, value: Any) -> Volume:
        """In the input's kind, and on its device."""
        if not (self.is_tensor and is_tensor(value)):
            value = np.asarray(value)
            require(
                value.dtype.char not in "eg",
                "we have no kernel for this dtype. Use float32, or for labels uint8",
            )  # nor SciPy's
        require(
            as_dtype(value.dtype),
            "we have no kernel for this dtype. Use float32, or for labels uint8",
        )
        return self.backend.beside(value, self.x)

    def alike(self, value: Any) -> Volume:
        """Another operand of the input's shape, as a volume."""
        values = self.operand(value)
        require(values.shape == self.shape, "the operands differ in shape")
        return values[(None,) * (3 - self.ndim)]

    def own_number(self, value: Any) -> Any:
        """A finite number in its own dtype, for where SciPy computes in that."""
        number = real(value)
        self.leave_to_scipy(is_tensor(value), "a number is a tensor")
        return value if isinstance(value, np.generic | np.ndarray) else number

    def leave_to_scipy(self, condition: Any, reason: str) -> None:
        """For a quirk of SciPy's, or what it does sooner. A tensor is served all the same."""
        require(self.is_tensor or not condition, reason)

    def leave_if_not_finite(self, values: Volume) -> None:
        """How far NaN spreads in SciPy follows from its algorithms, not from a rule."""
        if not self.is_tensor and values.dtype.kind == "f":
            require(
                isfinite(np.einsum(values, range(values.ndim), ())),
                "the input holds a NaN or an infinity. Replace those first",
            )

    def leave_nan(self, volume: Volume) -> None:
        """For a filter that selects, and so minds no infinity."""
        if not self.is_tensor and volume.dtype.kind == "f":
            is_dense = volume.flags.forc  # then any shape will do, and long rows are quickest
            largest = ops.largest(
                volume.ravel("K").reshape(sorted(volume.shape)) if is_dense else volume
            )
            require(largest == largest, "the input holds a NaN. Replace those first")

    def axes(self, axes: Any) -> list[int]:
        """As axes of the volume, in the order given."""
        if axes is None:
            return list(range(3 - self.ndim, 3))
        require(isinstance(axes, Integral | Sequence | np.ndarray), "the axes are not ints")
        given = axes if np.iterable(axes) else [axes]
        places = [whole(axis, -self.ndim, self.ndim - 1) % self.ndim for axis in given]
        require(0 < len(set(places)) == len(places), "the axes are none, or not distinct")
        return [3 - self.ndim + place for place in places]

    def axis(self, axis: Any) -> int:
        return self.axes([axis])[0]

    def for_volume(self, values: Sequence[Any], missing: Any) -> list[Any]:
        """From a value for each axis of the input."""
        return [missing] * (3 - self.ndim) + list(values)


class Output:
    """SciPy's `output`: None, a dtype, or an array to fill."""

    def __init__(
        self,
        image: Image,
        given: Any,
        shape: Sequence[int] | None = None,
        default: Dtype | None = None,
    ) -> None:
        self.image, self.shape = image, tuple(image.shape if shape is None else shape)
        self.given = given if is_array(given) else None
        self.target = None if self.given is None else self._viewed(given)
        self.dtype = default or image.dtype
        if self.target is not None:
            self.dtype = dtype_of(self.target)
        elif given is not None:
            self.dtype = self._named(given)

    def _named(self, given: Any) -> Dtype:
        if self.image.is_tensor and type(given) is type(self.image.x.dtype):
            dtype = as_dtype(given)
            require(dtype, "we have no kernel for this dtype. Use float32, or for labels uint8")
            return cast(Dtype, dtype)
        is_named = isinstance(given, str) and given in np.sctypeDict and "bool" not in given
        require(is_named or isinstance(given, type | np.dtype), "output is no dtype or array")
        require(
            np.dtype(given).isnative,
            "we have no kernel for this dtype. Use float32, or for labels uint8",
        )
        return dtype_of(self.image.operand(np.empty(0, given)))

    def _viewed(self, given: Any) -> Volume:
        require(tuple(given.shape) == self.shape, "output has the wrong shape")
        if not self.image.is_tensor:
            is_plain = type(given) in (np.ndarray, np.memmap) and given.flags.writeable
            require(
                is_plain and arrays.is_readable(given),
                "output must be a plain, writable array in native byte order",
            )
            return self.image.operand(given)
        require(self.image.operand(given) is given, "output is no tensor on the input's device")
        return given

    def overlaps_input(self) -> bool:
        return self.target is not None and np.may_share_memory(self.image.x, self.target)

    def for_lines(self) -> tuple[Volume, Volume]:
        """The input and the volume to fill, for a kernel that reads each line before it writes."""
        x = self.image.x
        if self.image.is_tensor:
            return self.image.backend.to_cpu(x), self.image.backend.empty(x.shape, self.dtype)
        result = self.volume()
        return arrays.copy(x) if self.overlaps_input() and not arrays.is_same_view(
            x, result
        ) else x, result

    def working_dtype(self) -> Dtype:
        """One that holds the input, and is as precise as the output."""
        dtypes = {self.image.dtype, self.dtype}
        if len(dtypes) == 1:
            return self.dtype
        return FLOAT64 if any(d.itemsize > 2 and d != FLOAT32 for d in dtypes) else FLOAT32

    def require_no_wrapping(self) -> None:
        """SciPy's filters cast a result that an integer dtype cannot hold as C does."""
        require(
            self.dtype in (self.working_dtype(), FLOAT32),
            "output must have the input's dtype, or a floating one",
        )

    def volume(self) -> Any:
        """The array to fill, or a new one."""
        target = np.empty(self.shape, self.dtype.name) if self.target is None else self.target
        return target[(None,) * (3 - len(self.shape))]

    def leave_if_cval_is_cast(self, cval: Any) -> None:
        """Some of SciPy's selecting filters cast it to the input's dtype, and some do not."""
        image, fill = self.image, real(cval, finite=False)
        if self.dtype != image.dtype and not image.is_tensor:
            stored = arrays.cast(np.array(fill), image.dtype).item()
            require(stored == fill, "cval must be a value that the input's dtype can hold")

    def deliver(self, result: Volume) -> Any:
        if self.image.is_tensor:
            result = result.reshape(self.shape)
            if self.target is None:
                return self.image.backend.cast(result, self.dtype).contiguous()
            self.target.copy_(result)
        elif self.target is None:
            return arrays.owning(arrays.cast(result, self.dtype), self.shape)
        elif result.ctypes.data != self.target.ctypes.data:
            arrays.assign(self.target, result.reshape(self.shape))
        return self.given
