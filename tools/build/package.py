"""Builds the package's libraries. `python -m tools.build.package` does so in the checkout."""

import sys
from pathlib import Path

from tools.build import cuda
from tools.build.native import ROOT, Build, runs_avx2


def build_package(package: Path) -> None:
    build = Build(ROOT / "build/native", skips_baseline=runs_avx2())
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
