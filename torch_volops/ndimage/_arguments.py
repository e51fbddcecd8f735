"""SciPy's forms of arguments, as volumes and as one value for each of D, H and W."""

from collections.abc import Sequence
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._patching.tally import require
from .._torch.core.arrays import from_array

BORDERS = {
    "constant": "zeros",
    "grid-constant": "zeros",
    "nearest": "replicate",
    "mirror": "reflect",
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
}


def on_host(value: Any) -> Any:
    """A small operand as an array."""
    return value.numpy(force=True) if isinstance(value, Tensor) else np.asarray(value)


def whole(value: Any, least: float = -inf, most: float = inf) -> int:
    require(isinstance(value, Integral) and least <= int(value) <= most, "an int is out of range")
    return int(value)


def real(value: Any, finite: bool = True) -> float:
    if isinstance(value, Tensor | np.ndarray) and value.ndim == 0:
        value = value.item()
    require(isinstance(value, Real | np.bool_), "a number is not real")
    require(not finite or isfinite(value), "a number is not finite")
    return float(value)


def repeated(value: Any, count: int) -> list[Any]:
    """`count` values, from one or from that many."""
    if isinstance(value, Tensor):
        value = on_host(value)
    values = list(value) if np.iterable(value) and not isinstance(value, str) else [value] * count
    require(len(values) == count, "a sequence has the wrong length")
    return values


def border_of(mode: Any) -> str:
    require(isinstance(mode, str) and mode in BORDERS, "the mode is not one of ours")
    return BORDERS[mode]


def fill_of(cval: Any, border: str, dtype: torch.dtype) -> float:
    fill = real(cval, finite=False)
    if border != "zeros":
        return 0
    if dtype.is_floating_point:
        require(not torch.finfo(dtype).max < abs(fill) < inf, "cval overflows the dtype")
        return fill
    info = None if dtype == torch.bool else torch.iinfo(dtype)
    low, high = (max(info.min, -(2**53)), min(info.max, 2**53)) if info else (0, 1)
    require(low <= fill <= high and fill.is_integer(), "cval is no value of the dtype")
    return int(fill)


def _is_scipys(dtype: Any) -> bool:
    return dtype.kind in "biu" or dtype.char in "fd"


class Image:
    """A call's input as the volume `x`, whose first axes have length 1 if the input lacks them."""

    def __init__(self, given: Any, least: int) -> None:
        self.is_tensor = isinstance(given, Tensor)
        self.device = given.device if self.is_tensor else torch.device("cpu")
        self.least = least  # fewer outputs than this are left to SciPy
        values = self.operand(given)
        self.shape, self.ndim = tuple(values.shape), values.dim()
        require(1 <= self.ndim <= 3, "the input does not have 1 to 3 dimensions")
        require(0 < min(self.shape) <= max(self.shape) <= 2**30, "an axis is empty, or too long")
        self.x = values[(None,) * (3 - self.ndim)]

    def operand(self, value: Any) -> Tensor:
        if self.is_tensor and isinstance(value, Tensor):
            require(not value.is_complex(), "the dtype is not one of ours")
            return value.to(self.device)
        array = np.asarray(value)
        require(_is_scipys(array.dtype), "the dtype is not one of ours")
        return from_array("array", array).to(self.device)

    def alike(self, value: Any) -> Tensor:
        """Another operand of the input's shape, as a volume."""
        values = self.operand(value)
        require(values.shape == self.shape, "the operands differ in shape")
        return values[(None,) * (3 - self.ndim)]

    def own_number(self, value: Any) -> Any:
        """A finite number in its own dtype, for where SciPy computes in that."""
        number = real(value)
        self.leave_to_scipy(isinstance(value, Tensor), "a number is a tensor")
        return value if isinstance(value, np.generic | np.ndarray) else number

    def back(self, result: Tensor) -> Any:
        return result if self.is_tensor else result.numpy()

    def leave_to_scipy(self, condition: Any, reason: str) -> None:
        """For a quirk of SciPy's, or what it does sooner. A tensor is served all the same."""
        require(self.is_tensor or not condition, reason)

    def leave_if_not_finite(self, values: Tensor) -> None:
        """How far NaN spreads in SciPy follows from its algorithms, not from a rule."""
        if not self.is_tensor and values.is_floating_point():
            require(isfinite(values.sum()), "a value is not finite")

    def axes(self, axes: Any) -> list[int]:
        """As axes of the volume, in the order given."""
        if axes is None:
            return list(range(3 - self.ndim, 3))
        require(isinstance(axes, Integral | Sequence | np.ndarray), "the axes are not ints")
        given = axes if np.iterable(axes) else [axes]
        places = [whole(axis, -self.ndim, self.ndim - 1) % self.ndim for axis in given]
        require(0 < len(set(places)) == len(places), "the axes are none, or not distinct")
        return [3 - self.ndim + place for place in places]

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
        default: torch.dtype | None = None,
    ) -> None:
        self.image, self.shape = image, tuple(image.shape if shape is None else shape)
        self.given = given if isinstance(given, np.ndarray | Tensor) else None
        self.target = None if self.given is None else self._viewed(given)
        self.dtype = default or image.x.dtype
        if self.target is not None:
            self.dtype = self.target.dtype
        elif isinstance(given, torch.dtype) and image.is_tensor and not given.is_complex:
            self.dtype = given
        elif given is not None:
            is_named = isinstance(given, str) and given in np.sctypeDict and "bool" not in given
            require(is_named or isinstance(given, type | np.dtype), "output is no dtype or array")
            require(np.dtype(given).isnative, "the dtype is not one of ours")
            self.dtype = image.operand(np.empty(0, given)).dtype

    def _viewed(self, given: Any) -> Tensor:
        require(tuple(given.shape) == self.shape, "output has the wrong shape")
        target = self.image.operand(given)
        if self.image.is_tensor:
            require(target is given, "output is no tensor on the input's device")
        else:
            require(
                type(given) in (np.ndarray, np.memmap)
                and given.flags.writeable
                and target.data_ptr() == given.ctypes.data,
                "output cannot be written in place",
            )
        return target

    def turn_if_fortran(self) -> bool:
        """Swaps D and W, if that makes both the input and the array to fill contiguous."""
        image, target = self.image, self.target
        if target is None or image.is_tensor or image.ndim < 3:
            return False
        x, target = image.x.permute(2, 1, 0), target.permute(2, 1, 0)
        if turns := x.is_contiguous() and target.is_contiguous():
            image.x, self.target, self.shape = x, target, tuple(x.shape)
        return turns

    def working_dtype(self) -> torch.dtype:
        """One that holds the input, and is as precise as the output."""
        dtypes = {self.image.x.dtype, self.dtype}
        if len(dtypes) == 1:
            return self.dtype
        is_wide = any(d.itemsize > 2 and d != torch.float32 for d in dtypes)
        return torch.float64 if is_wide else torch.float32

    def require_no_wrapping(self) -> None:
        """SciPy's filters cast a result that an integer dtype cannot hold as C does."""
        fits = self.dtype in (self.working_dtype(), torch.float32)
        require(fits, "output is another integer dtype")

    def volume(self) -> Tensor:
        """The array to fill, or a new one."""
        target = self.target
        if target is None:  # NumPy asks for huge pages, which torch does not
            target = torch.from_numpy(np.empty(self.shape, str(self.dtype).removeprefix("torch.")))
        return target[(None,) * (3 - len(self.shape))]

    def leave_if_cval_is_cast(self, cval: Any) -> None:
        """Some of SciPy's selecting filters cast it to the input's dtype, and some do not."""
        x, fill = self.image.x, real(cval, finite=False)
        if self.dtype != x.dtype:
            cast = torch.tensor(fill, dtype=torch.float64).to(x.dtype).item()
            self.image.leave_to_scipy(cast != fill, "cval is no value of the input's dtype")

    def deliver(self, result: Tensor) -> Any:
        result = result.reshape(self.shape)
        if self.target is None:
            return self.image.back(result.to(self.dtype).contiguous())
        if self.image.is_tensor or result.data_ptr() != self.target.data_ptr():
            self.target.copy_(result)
        return self.given
