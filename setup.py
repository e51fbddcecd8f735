"""Hooks the native build into setuptools. Metadata is in pyproject.toml."""

import os
import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))

from tools.build import cuda
from tools.build.native import ROOT
from tools.build.package import build_package


class BuildNative(build_ext):
    def run(self) -> None:
        package = (ROOT if self.inplace else Path(self.build_lib).resolve()) / "torch_volops"
        if built := os.environ.get("VOLOPS_LIBRARIES"):  # by tools/build/wheel.py
            for pattern in ("*.so", "*.dll"):
                for library in Path(built).glob(pattern):
                    shutil.copy(library, package)
        else:
            build_package(package)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


def _licence() -> str:
    """The library with the CUDA kernels has NVIDIA's runtime linked in."""
    built = os.environ.get("VOLOPS_LIBRARIES")
    has_cuda = Path(built, "libvolops_cuda.so").exists() if built else cuda.wanted()
    return "BSD-3-Clause AND LicenseRef-NVIDIA-CUDA-Runtime" if has_cuda else "BSD-3-Clause"


setup(
    license_expression=_licence(),
    ext_modules=[Extension("torch_volops.libvolops", sources=[])],
    cmdclass={"build_ext": BuildNative, "bdist_wheel": WheelForAnyPython},
)
