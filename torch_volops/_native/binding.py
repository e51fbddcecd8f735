"""Runs an op on NumPy arrays through ctypes, which releases the GIL. See csrc/ops/op.h."""

import ctypes
import os
import re
import sys
from collections.abc import Callable
from ctypes import Structure, c_char_p, c_double, c_int, c_int64, c_void_p
from functools import cache
from itertools import starmap, takewhile
from typing import Any

import numpy as np

from .dtypes import Dtype, dtype_of
from .errors import NO_MEMORY
from .library import native

_KINDS = ("bool", "uint", "int", "float", "bfloat")
_MOST_DIMS, _MOST_RESULTS = 5, 8


class _Dtype(Structure):
    _fields_ = (("kind", c_int), ("itemsize", c_int))


class _Argument(Structure):
    _fields_ = (("items", c_void_p), ("count", c_int64))


class _Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", _Dtype),
        ("dims", c_int),
        ("number", c_int),
        ("size", c_int64 * _MOST_DIMS),
        ("stride", c_int64 * _MOST_DIMS),
        ("binding", c_void_p),
    )


class _Allocations(Structure):
    _fields_ = (
        ("count", c_int),
        ("results", c_int * _MOST_RESULTS),
        ("tensors", _Tensor * _MOST_RESULTS),
    )


class _Op(Structure):
    _fields_ = (("name", c_char_p), ("schema", c_char_p), ("run", c_void_p))


_run = native.volops_run
_run.argtypes, _run.restype = [c_void_p, c_void_p, c_int, c_void_p], c_char_p


def _tensor(array: Any) -> Any:
    dtype = dtype_of(array)
    steps = tuple(step // dtype.itemsize for step in array.strides)
    tensor = _Tensor(array.ctypes.data, _dtype(dtype)[0], array.ndim, 0, array.shape, steps)
    return (_Tensor * 1)(tensor)


def _dtype(dtype: Dtype) -> Any:
    return (_Dtype * 1)(_Dtype(_KINDS.index(dtype.kind), dtype.itemsize))


def _list_of(item: Any, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def as_list(value: Any) -> Any:
        values = value if isinstance(value, list | tuple) else [value]
        return (item * len(values))(*map(convert, values))

    return as_list


# By the type's name in a schema. Each gives an array of ctypes.
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "Tensor": _tensor,
    "ScalarType": _dtype,
    "str": lambda text: (ctypes.c_char * len(text)).from_buffer_copy(text.encode("ascii")),
    "float": _list_of(c_double, float),
    **dict.fromkeys(("int", "SymInt", "bool"), _list_of(c_int64, int)),
}


@cache
def _find(name: str) -> tuple[int, list[Callable[[Any], Any]], int]:
    """The op's address, a converter for each parameter, and the number of results."""
    ops: Any = ctypes.cast(native.volops_ops(), ctypes.POINTER(_Op))
    (op,) = (op for op in takewhile(lambda op: op.name, ops) if op.name.decode() == name)
    parameters, results = op.schema.decode().split(" -> ")
    types = re.findall(r"(?:^\(|, )(\w+)", parameters)
    return ctypes.addressof(op), [_CONVERTERS[word] for word in types], results.count("Tensor")


def thread_count() -> int:
    """Torch's if it is loaded, since its loader's workers set 1. Otherwise OpenMP's rule."""
    if torchs := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return torchs()
    if given := re.match(r"\s*([1-9]\d{0,3})\b", os.environ.get("OMP_NUM_THREADS", "")):
        return int(given[1])
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _allocate(tensor: _Tensor) -> Any:
    kind, dims, itemsize = _KINDS[tensor.dtype.kind], tensor.dims, tensor.dtype.itemsize
    steps = [step * itemsize for step in tensor.stride[:dims]]
    dtype = kind if kind == "bool" else f"{kind}{8 * itemsize}"
    array: Any = np.ndarray(tensor.size[:dims], dtype, strides=steps)
    tensor.data = array.ctypes.data
    return array


def run(name: str, *args: Any) -> Any:
    """Takes every argument of the op's schema. Arrays must be as `arrays.readable` gives them."""
    address, converters, result_count = _find(name)
    lists = [None if a is None else to(a) for to, a in zip(converters, args, strict=True)]
    pairs = ((0, -1) if items is None else (ctypes.addressof(items), len(items)) for items in lists)
    arguments, allocations = (_Argument * len(lists))(*starmap(_Argument, pairs)), _Allocations()

    def call(threads: int) -> None:
        if error := _run(address, arguments, threads, ctypes.byref(allocations)):
            message = error.decode()
            raise MemoryError(message) if message.startswith(NO_MEMORY) else RuntimeError(message)

    call(threads=0)  # the rehearsal
    arrays = [_allocate(tensor) for tensor in allocations.tensors[: allocations.count]]
    call(thread_count())
    results = tuple(arrays[number] for number in allocations.results[:result_count])
    return results[0] if result_count == 1 else results
