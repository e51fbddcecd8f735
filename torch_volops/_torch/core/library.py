"""Loads the native libraries and chooses their kernels."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

VERSION = "0.3.0"
INSTRUCTION_SETS = ("avx2", "baseline")

FOLDER = Path(__file__).parents[2]
_LIBRARY = FOLDER / ("libvolops.dll" if sys.platform == "win32" else "libvolops.so")
_REBUILD = (
    "With nvcc on PATH and a CUDA torch installed, run this in the source folder: "
    "VOLOPS_CUDA=1 pip install --no-build-isolation --force-reinstall --no-deps ."
)

try:
    torch.ops.load_library(_LIBRARY)
except OSError as error:
    raise ImportError(
        f"torch_volops {VERSION} cannot load its library under torch {torch.__version__}: "
        f"{error.__cause__ or error}. It needs torch 2.10 or newer, and in a checkout `make build`."
    ) from error

_native = ctypes.CDLL(str(_LIBRARY))
_native.volops_cpu_kernels.restype = ctypes.c_void_p
_native.volops_cpu_kernels_in_use.restype = ctypes.c_char_p
_native.volops_variants.restype = ctypes.c_char_p
_native.volops_forced_jobs.restype = ctypes.c_int64

# Holds every kernel written in Python, for as long as the process lives.
registry = torch.library.Library("volops", "IMPL")


def cpu_kernel_tables() -> dict[str, int]:
    """The address of the kernels for each instruction set that runs here, best first."""
    tables = {name: _native.volops_cpu_kernels(name.encode()) for name in INSTRUCTION_SETS}
    return {name: table for name, table in tables.items() if table}


def use_cpu_kernels(table: int) -> None:
    _native.volops_use_cpu_kernels(ctypes.c_void_p(table))


def instruction_set() -> str:
    return _native.volops_cpu_kernels_in_use().decode()


def cuda_kernel_table(library: ctypes.CDLL) -> int:
    library.volops_cuda_kernels.restype = ctypes.c_void_p
    return library.volops_cuda_kernels()


def variants(table: int) -> dict[str, list[torch.dtype]]:
    """The variants in a set of kernels, with the dtypes that each supports."""
    lines = _native.volops_variants(ctypes.c_void_p(table)).decode().splitlines()
    return {
        name: [getattr(torch, dtype) for dtype in dtypes] for name, *dtypes in map(str.split, lines)
    }


@contextmanager
def forcing(variant: str, bars: bool = False) -> Iterator[Callable[[], int]]:
    """The variant takes every job that it can do, or none. Yields a function that counts them."""
    _native.volops_force_variant(variant.encode(), bars)
    try:
        yield _native.volops_forced_jobs
    finally:
        _native.volops_force_variant(b"", False)


def _choose_instruction_set() -> None:
    tables = cpu_kernel_tables()
    name = os.environ.get("VOLOPS_CPU_ISA") or next(iter(tables))
    if name not in tables:
        raise ImportError(f"VOLOPS_CPU_ISA must be one of {list(tables)} here, got {name!r}")
    use_cpu_kernels(tables[name])


def _load_cuda() -> str | None:
    """Returns why CUDA tensors cannot be served, or None if they can."""
    path = FOLDER / "libvolops_cuda.so"
    if sys.platform != "linux":
        return "torch_volops has CUDA kernels only on Linux."
    if not path.exists():
        return f"torch_volops was built without CUDA. {_REBUILD}"
    if torch.version.cuda is None:
        return f"torch {torch.__version__} was built without CUDA."
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        return (
            f"The CUDA library of torch_volops does not load under torch {torch.__version__}: "
            f"{error}. {_REBUILD}"
        )
    _native.volops_use_cuda_kernels(
        ctypes.c_void_p(cuda_kernel_table(library)), library.volops_cuda_probe
    )
    return None


_choose_instruction_set()
cuda_obstacle = _load_cuda()
