"""Without a GPU: the CUDA build spills nothing, loads, registers, and says when it cannot run."""

import shutil
import sys

from tools.build import cuda
from tools.build.native import ROOT, Build
from tools.release.staging import run_staged, stage_package

REGISTERED = """
import ctypes, torch
from torch_volops._torch.core import library, records
assert library.cuda_obstacle is None, library.cuda_obstacle
for overload in records.OVERLOADS.values():
    assert overload.op.has_kernel_for_dispatch_key(torch.DispatchKey.CUDA)
probe = ctypes.CDLL("torch_volops/libvolops_cuda.so").volops_cuda_probe
probe.restype = ctypes.c_char_p
assert torch.cuda.is_available() or probe(0), "the probe passes without a GPU"
"""


def main() -> None:
    if not cuda.wanted():
        sys.exit("this check needs nvcc and a CUDA torch")
    build = Build(ROOT / "build/cuda-check")
    package = stage_package(build.directory)
    for name in ("libvolops.so", "libvolops_torch.so"):  # they serve any torch
        shutil.copy(ROOT / "torch_volops" / name, package)
    strict = "-Xptxas=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error"
    cuda.cuda_library(build, package, strict)
    build.run()
    run_staged(build.directory, "-c", REGISTERED)
    run_staged(build.directory, "-m", "torch_volops")


if __name__ == "__main__":
    main()
