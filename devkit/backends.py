"""Every set of kernels that can run here: instruction sets, CUDA code on the host, and a GPU."""

import ctypes
import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import torch

from torch_volops._native import library

HOST_LIBRARY = os.environ.get(
    "VOLOPS_HOST_LIBRARY", str(Path(__file__).parents[1] / "build/host/libvolops_cuda_host.so")
)
CPU = list(library.cpu_kernel_tables())
NETWORKS = [*library.network_kernel_tables(), "sixteen-lanes"]
HOST = ["cuda-on-host", "cuda-on-host-64"]


@cache
def cuda_library(on_host):
    return ctypes.CDLL(HOST_LIBRARY if on_host else str(library.FOLDER / "libvolops_cuda.so"))


@contextmanager
def using(name):
    """Yields the device whose tensors reach the named kernels. "-64" forces 64-bit indices."""
    tables = library.cpu_kernel_tables()
    usual = tables[library.instruction_set()]
    loaded = None if name in CPU else cuda_library(name in HOST)
    if loaded:
        loaded.volops_cuda_force_wide_indices(name.endswith("-64"))
    library.use_cpu_kernels(
        library.cuda_kernel_table(loaded) if name in HOST else tables.get(name, usual)
    )
    try:
        yield "cuda" if name.startswith("gpu") else "cpu"
    finally:
        library.use_cpu_kernels(usual)
        if loaded:
            loaded.volops_cuda_force_wide_indices(False)


@contextmanager
def using_for_networks(name):
    tables, find = library.network_kernel_tables(), cuda_library(True).volops_sixteen_lanes
    find.restype = ctypes.c_void_p
    library.use_network_kernels(tables.get(name) or find())
    try:
        yield
    finally:
        library.use_network_kernels(tables[library.NETWORK_INSTRUCTION_SET])


class HostLaunches(ctypes.Structure):
    """As in csrc/cuda/common/launch.h."""

    _fields_ = tuple((name, ctypes.c_int64) for name in ("shuffle", "most_threads", "steps"))


def host_launches():
    find = cuda_library(True).volops_cuda_host_launches
    find.restype = ctypes.POINTER(HostLaunches)
    return find().contents


def variants(name):
    """The variants of the named kernels, with the dtypes that each supports."""
    if name in CPU:
        table = library.cpu_kernel_tables()[name]
    else:
        table = library.cuda_kernel_table(cuda_library(name in HOST))
    listed = library.variants(table).items()
    return {variant: [getattr(torch, dtype) for dtype in dtypes] for variant, dtypes in listed}
