"""Runs an op on NumPy arrays through ctypes, which releases the GIL. See csrc/bindings/c/."""

import ctypes
import os
import re
import struct
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p
from functools import cache, partial
from itertools import takewhile
from typing import Any

import numpy as np

from .dtypes import dtype_of
from .errors import NO_MEMORY
from .library import native

_KINDS = ("bool", "uint", "int", "float", "bfloat")
_MOST_DIMS, _MOST_RESULTS = 5, 8
# Data, kind, itemsize, dims, number, sizes, strides and binding.
_TENSOR = struct.Struct(f"P4i{2 * _MOST_DIMS}qP")
# The number of allocations, and the places of the results among them. The allocations follow.
_RESULTS = struct.Struct(f"{1 + _MOST_RESULTS}i0q")
_Allocations = ctypes.c_char * (_RESULTS.size + _MOST_RESULTS * _TENSOR.size)

Packed = tuple[bytes, int]  # a list, and the number of its items


class _Op(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("schema", c_char_p), ("run", c_void_p))


_run = native.volops_run
_run.argtypes, _run.restype = [c_void_p, c_char_p, c_int, c_int, c_void_p], c_char_p


def _tensor(array: Any) -> bytes:
    dtype, unused = dtype_of(array), [0] * (_MOST_DIMS - array.ndim)
    steps = [step // dtype.itemsize for step in array.strides]
    head = array.ctypes.data, _KINDS.index(dtype.kind), dtype.itemsize, array.ndim, 0
    return _TENSOR.pack(*head, *array.shape, *unused, *steps, *unused, 0)


def _tensors(value: Any) -> Packed:
    values = value if isinstance(value, list) else [value]
    return b"".join(map(_tensor, values)), len(values)


def _numbers(code: str, value: Any) -> Packed:
    values = value if isinstance(value, (list, tuple)) else [value]
    return struct.pack(code * len(values), *values), len(values)


# By the type's name in a schema.
_PACKERS: dict[str, Callable[[Any], Packed]] = {
    "Tensor": _tensors,
    "ScalarType": lambda dtype: (struct.pack("2i", _KINDS.index(dtype.kind), dtype.itemsize), 1),
    "str": lambda text: (text.encode("ascii"), len(text)),
    "float": partial(_numbers, "d"),
    **dict.fromkeys(("int", "SymInt", "bool"), partial(_numbers, "q")),
}


@cache
def _find(name: str) -> tuple[int, list[Callable[[Any], Packed]], int]:
    """The op's address, a packer for each parameter, and the number of results."""
    ops: Any = ctypes.cast(native.volops_ops(), ctypes.POINTER(_Op))
    (op,) = (op for op in takewhile(lambda op: op.name, ops) if op.name.decode() == name)
    parameters, results = op.schema.decode().split(" -> ")
    types = re.findall(r"(?:^\(|, )(\w+)", parameters)
    return ctypes.addressof(op), [_PACKERS[word] for word in types], results.count("Tensor")


def _pack(packers: list[Callable[[Any], Packed]], args: tuple[Any, ...]) -> bytes:
    """For each argument the number of its items and of their bytes, and then those in words."""
    parts: list[bytes] = []
    for pack, arg in zip(packers, args, strict=True):
        items, count = (b"", -1) if arg is None else pack(arg)
        padding = bytes(-len(items) % 8)
        parts += struct.pack("2q", count, len(items) + len(padding)), items, padding
    return b"".join(parts)


def thread_count() -> int:
    """Torch's if it is loaded, since its loader's workers set 1. Otherwise OpenMP's rule."""
    if torchs := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return torchs()
    if given := re.match(r"\s*([1-9]\d{0,3})\b", os.environ.get("OMP_NUM_THREADS", "")):
        return int(given[1])
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _allocate(allocations: Any, number: int, given: Any) -> Any:
    start = _RESULTS.size + number * _TENSOR.size
    _, kind, itemsize, dims, _, *lengths = _TENSOR.unpack_from(allocations, start)
    steps = [step * itemsize for step in lengths[_MOST_DIMS : _MOST_DIMS + dims]]
    dtype = f"{_KINDS[kind][0]}{itemsize}"
    array: Any = np.ndarray(lengths[:dims], dtype, given, strides=steps)
    struct.pack_into("P", allocations, start, array.ctypes.data)
    return array


def run(name: str, *args: Any, into: Any = None) -> Any:
    """Takes every argument of the op's schema. Arrays must be as `arrays.readable` gives them.

    `into` is a contiguous array, whose memory the op's one result takes.
    """
    address, packers, result_count = _find(name)
    arguments, allocations = _pack(packers, args), _Allocations()

    def call(threads: int) -> None:
        if error := _run(address, arguments, len(args), threads, allocations):
            message = error.decode()
            raise MemoryError(message) if message.startswith(NO_MEMORY) else RuntimeError(message)

    call(threads=0)  # the rehearsal
    count, *places = _RESULTS.unpack_from(allocations)
    arrays = [_allocate(allocations, number, into) for number in range(count)]
    call(thread_count())
    results = tuple(arrays[place] for place in places[:result_count])
    return results[0] if result_count == 1 else results
