"""Builds the package's libraries. `python -m tools.build.package` does so in the checkout."""

import sys
from pathlib import Path

import torch

from tools.build import cuda
from tools.build.native import ROOT, Build


def build_package(package: Path) -> None:
    has_avx2 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    build = Build(ROOT / "build/native", skips_baseline=has_avx2)
    build.cpu_libraries(package)
    if cuda.wanted():
        cuda.cuda_library(build, package)
    else:
        (package / "libvolops_cuda.so").unlink(missing_ok=True)
    build.run()


def build_for_tests() -> None:
    build = Build(ROOT / "build/host", flags=["-O1"])
    build.host_library()
    build.run()


if __name__ == "__main__":
    build_package(ROOT / "torch_volops")
    if "--tests" in sys.argv:
        build_for_tests()
