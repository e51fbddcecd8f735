"""Every set of kernels that can run here: instruction sets, CUDA code on the host, and a GPU."""

import ctypes
import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import torch

from torch_volops import _library

HOST_LIBRARY = os.environ.get(
    "VOLOPS_HOST_LIBRARY", str(Path(__file__).parents[1] / "build/host/libvolops_cuda_host.so")
)
CPU = list(_library.cpu_kernel_tables())
HOST = ["cuda-on-host", "cuda-on-host-64"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
ALL = [*CPU, *HOST, *(pytest.param(name, marks=needs_gpu) for name in ("gpu", "gpu-64"))]
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@cache
def cuda_library(on_host):
    return ctypes.CDLL(
        HOST_LIBRARY if on_host else str(Path(_library.__file__).with_name("libvolops_cuda.so"))
    )


@contextmanager
def using(name):
    """Yields the device whose tensors reach the named kernels. "-64" forces 64-bit indices."""
    tables = _library.cpu_kernel_tables()
    usual = tables[_library.instruction_set()]
    library = None if name in CPU else cuda_library(name in HOST)
    if library:
        library.volops_cuda_force_wide_indices(name.endswith("-64"))
    _library.use_cpu_kernels(
        _library.cuda_kernel_table(library) if name in HOST else tables.get(name, usual)
    )
    try:
        yield "cuda" if name.startswith("gpu") else "cpu"
    finally:
        _library.use_cpu_kernels(usual)
        if library:
            library.volops_cuda_force_wide_indices(False)


def variants(name):
    """The variants of the named kernels, with the dtypes that each supports."""
    if name in CPU:
        return _library.variants(_library.cpu_kernel_tables()[name])
    return _library.variants(_library.cuda_kernel_table(cuda_library(name in HOST)))
