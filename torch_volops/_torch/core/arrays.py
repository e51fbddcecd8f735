"""NumPy arrays as tensors, and back. NumPy is imported only once an array has come."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ..._native.errors import refuse
from .errors import warn


def is_array(value: Any) -> bool:
    """Zarr's arrays and nibabel's proxies count too."""
    return hasattr(value, "__array__") and not isinstance(value, Tensor)


def from_array(name: str, value: Any) -> Tensor:
    """Shares the array's memory if torch can view it. The result must only be read."""
    import numpy as np

    from ..._native.arrays import readable

    if isinstance(value, np.ma.MaskedArray):
        warn(f"the mask of {name} is ignored")
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        refuse(TypeError, f"{name} must hold bools, integers or floats, got dtype {array.dtype}")
    array = readable(array)
    # Torch warns of a read-only array, and knows only one of NumPy's two names for uint64.
    interface = array.__array_interface__
    writable = interface | {"data": (interface["data"][0], False)}
    return torch.from_numpy(np.asarray(SimpleNamespace(__array_interface__=writable, base=array)))


def to_arrays(result: Any) -> Any:
    """For a tensor, or a tuple of them, named or not."""
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(to_arrays, result))
    if result is not None and result.requires_grad:
        warn("a NumPy input gives a NumPy result, which has no gradient")
    return None if result is None else result.numpy(force=True)


def dtype_of(name: str, value: Any) -> torch.dtype:
    """From torch's dtype or NumPy's."""
    if isinstance(value, torch.dtype):
        return value
    if not (value if isinstance(value, type) else type(value)).__module__.startswith("numpy"):
        refuse(TypeError, f"{name} must be a dtype of torch or NumPy, got {type(value)}")
    import numpy as np

    return from_array(name, np.empty(0, value)).dtype
