"""Loads the library of ops and kernels, which needs no torch, and chooses its instruction set."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

INSTRUCTION_SETS = ("avx2", "baseline")
NETWORK_INSTRUCTION_SETS = ("avx512", "avx2", "neon")
FOLDER = Path(__file__).parents[1]
REBUILD = "pip install --no-build-isolation --force-reinstall --no-deps ."


class _Limits(ctypes.Structure):
    """Their values stand in csrc/geometry/limits.h."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            "correlation_radius",
            "morphology_taps",
            "morphology_reach",
            "line_filter_reach",
            "median_taps",
            "region_axis",
            "table_rows",
        )
    )


def load(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(FOLDER / f"{name}.{'dll' if sys.platform == 'win32' else 'so'}"))


try:
    native = load("libvolops")
except OSError as error:
    raise ImportError(
        f"torch_volops cannot load its library: {error}. A checkout needs `make build`."
    ) from error

native.volops_ops.restype = ctypes.c_void_p
native.volops_limits.restype = ctypes.POINTER(_Limits)
native.volops_cpu_kernels.restype = ctypes.c_void_p
native.volops_network_kernels.restype = ctypes.c_void_p
native.volops_cpu_kernels_in_use.restype = ctypes.c_char_p
native.volops_variants.restype = ctypes.c_char_p
native.volops_forced_jobs.restype = ctypes.c_int64

LIMITS = native.volops_limits().contents


def cpu_kernel_tables() -> dict[str, int]:
    """The address of the kernels for each instruction set that runs here, best first."""
    tables = {name: native.volops_cpu_kernels(name.encode()) for name in INSTRUCTION_SETS}
    return {name: table for name, table in tables.items() if table}


def use_cpu_kernels(table: int) -> None:
    native.volops_use_cpu_kernels(ctypes.c_void_p(table))


def network_kernel_tables() -> dict[str, int]:
    """The same for the kernels of networks. A processor without FMA has none."""
    names = NETWORK_INSTRUCTION_SETS
    tables = {name: native.volops_network_kernels(name.encode()) for name in names}
    return {name: table for name, table in tables.items() if table}


def use_network_kernels(table: int) -> None:
    native.volops_use_network_kernels(ctypes.c_void_p(table))


def instruction_set() -> str:
    return native.volops_cpu_kernels_in_use().decode()


def cuda_kernel_table(library: ctypes.CDLL) -> int:
    library.volops_cuda_kernels.restype = ctypes.c_void_p
    return library.volops_cuda_kernels()


def variants(table: int) -> dict[str, list[str]]:
    """The variants in a set of kernels, with the dtypes that each supports."""
    lines = native.volops_variants(ctypes.c_void_p(table)).decode().splitlines()
    return {name: dtypes for name, *dtypes in map(str.split, lines)}


@contextmanager
def forcing(variant: str, bars: bool = False) -> Iterator[Callable[[], int]]:
    """The variant takes every job that it can do, or none. Yields a function that counts them."""
    native.volops_force_variant(variant.encode(), bars)
    try:
        yield native.volops_forced_jobs
    finally:
        native.volops_force_variant(b"", False)


def _choose_instruction_set() -> None:
    tables = cpu_kernel_tables()
    if not tables:
        raise ImportError(
            "torch_volops was built for a processor with AVX2, which this one lacks. "
            f"Install a wheel, or run this in the source folder on this machine: {REBUILD}"
        )
    name = os.environ.get("VOLOPS_CPU_ISA") or next(iter(tables))
    if name not in tables:
        raise ImportError(f"VOLOPS_CPU_ISA must be one of {list(tables)} here, got {name!r}")
    use_cpu_kernels(tables[name])


def _choose_for_networks() -> str | None:
    """VOLOPS_CPU_ISA is the most that they may use too."""
    barred = {"avx2": ["avx512"], "baseline": ["avx512", "avx2"]}
    for name, table in network_kernel_tables().items():
        if name not in barred.get(os.environ.get("VOLOPS_CPU_ISA", ""), []):
            use_network_kernels(table)
            return name
    return None


_choose_instruction_set()
NETWORK_INSTRUCTION_SET = _choose_for_networks()
