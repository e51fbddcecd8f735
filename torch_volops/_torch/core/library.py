"""Loads the binding for torch and the CUDA kernels, and defines the ops in torch.ops.volops."""

import ctypes
import sys

import torch

from ..._native.library import FOLDER, REBUILD, cuda_kernel_table, load, native

_REBUILD = (
    "With nvcc on PATH and a CUDA torch installed, run this in the source folder: "
    f"VOLOPS_CUDA=1 {REBUILD}"
)

try:
    _binding = load("libvolops_torch")
except OSError as error:
    raise ImportError(
        f"torch_volops cannot load its library under torch {torch.__version__}: {error}. "
        "It needs torch 2.10 or newer."
    ) from error


def _register_ops(dispatch_key: bytes) -> None:
    _binding.volops_register_ops(ctypes.c_void_p(native.volops_ops()), dispatch_key)


def _load_cuda() -> str | None:
    """Returns why CUDA tensors cannot be served, or None if they can."""
    if sys.platform != "linux":
        return "torch_volops has CUDA kernels only on Linux."
    if not (FOLDER / "libvolops_cuda.so").exists():
        return f"torch_volops was built without CUDA. {_REBUILD}"
    if torch.version.cuda is None:
        return f"torch {torch.__version__} was built without CUDA."
    try:
        library = load("libvolops_cuda")
    except OSError as error:
        return (
            f"The CUDA library of torch_volops does not load under torch {torch.__version__}: "
            f"{error}. {_REBUILD}"
        )
    table = ctypes.c_void_p(cuda_kernel_table(library))
    native.volops_use_cuda_kernels(table, library.volops_cuda_probe)
    _register_ops(b"CUDA")
    return None


_register_ops(b"CPU")
cuda_obstacle = _load_cuda()
# Holds every kernel written in Python, for as long as the process lives.
registry = torch.library.Library("volops", "IMPL")
