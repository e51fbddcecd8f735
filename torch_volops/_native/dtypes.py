"""The dtypes that the kernels take, under one name for NumPy's and torch's."""

import sys
from typing import Any, NamedTuple


class Dtype(NamedTuple):
    name: str
    kind: str  # "bool", "uint", "int", "float" or "bfloat"
    itemsize: int
    lowest: float  # of the finite values
    highest: float

    @property
    def is_float(self) -> bool:
        return self.kind in ("float", "bfloat")


def _integer(kind: str, bits: int) -> Dtype:
    lowest = -(2 ** (bits - 1)) if kind == "int" else 0
    return Dtype(f"{kind}{bits}", kind, bits // 8, lowest, lowest + 2**bits - 1)


def _float(kind: str, bits: int, highest: float) -> Dtype:
    return Dtype(f"{kind}{bits}", kind, bits // 8, -highest, highest)


DTYPES = {
    dtype.name: dtype
    for dtype in (
        Dtype("bool", "bool", 1, 0, 1),
        *(_integer(kind, bits) for kind in ("uint", "int") for bits in (8, 16, 32, 64)),
        _float("float", 16, (2 - 2**-10) * 2**15),
        _float("bfloat", 16, (2 - 2**-7) * 2**127),
        _float("float", 32, (2 - 2**-23) * 2**127),
        _float("float", 64, sys.float_info.max),
    )
}
_BY_NUMPYS_CODE = {(d.kind[0], d.itemsize): d for d in DTYPES.values() if d.kind != "bfloat"}
BOOL, UINT8, UINT64 = DTYPES["bool"], DTYPES["uint8"], DTYPES["uint64"]
INT8, INT32, INT64 = DTYPES["int8"], DTYPES["int32"], DTYPES["int64"]
FLOAT32, FLOAT64 = DTYPES["float32"], DTYPES["float64"]


def as_dtype(dtype: Any) -> Dtype | None:
    """From NumPy's or torch's. None if no kernel takes it."""
    if hasattr(dtype, "kind"):  # NumPy works a name out anew each time
        return _BY_NUMPYS_CODE.get((dtype.kind, dtype.itemsize))
    return DTYPES.get(str(dtype).removeprefix("torch."))


def dtype_of(x: Any) -> Dtype:
    """Of an array or a tensor that the kernels take."""
    dtype = as_dtype(x.dtype)
    assert dtype, x.dtype
    return dtype
