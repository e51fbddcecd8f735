"""Builds a wheel for other machines: `python -m tools.build.wheel linux|macos|windows [FOLDER]`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.build import conda, cuda
from tools.build.native import MACHINE, ROOT, Build, zig

FOLDER = ROOT / "build/wheels"
TAGS = {"linux": f"manylinux_2_28_{MACHINE}", "macos": "macosx_11_0_arm64", "windows": "win_amd64"}
OLDEST_TORCH = "torch==2.10.0"


def _pip(*arguments: object, **environment: str) -> None:
    command = [sys.executable, "-m", "pip", "--quiet", *map(str, arguments), "--no-deps"]
    subprocess.run(command, env=os.environ | environment, check=True)


def _linux(libraries: Path) -> Build:
    """GCC from conda-forge, which the kernels are tuned for, against glibc 2.28."""
    arch = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[MACHINE]
    home = conda.environment(FOLDER / "gcc", f"gxx_impl_{arch}=12", f"sysroot_{arch}=2.28")
    compiler = str(home / f"bin/{MACHINE}-conda-linux-gnu-g++")
    # Such a system's libstdc++ is older than this compiler's. So we bring our own, and bind to it
    # alone: a CUDA torch loads the system's globally, and a mix of the two corrupts the heap.
    flags = ["-static-libstdc++", "-Wl,--exclude-libs=ALL,-Bsymbolic", "-s"]
    build = Build(FOLDER / "linux", [compiler], link_flags=flags)
    if cuda.wanted():
        os.environ["NVCC_CCBIN"] = compiler
        os.environ.setdefault("TORCH_CUDA_ARCH_LIST", cuda.COMMON_ARCHITECTURES)
        cuda.cuda_library(build, libraries)
    return build


def _crossing(name: str, system: str, machine: str, target: str) -> Build:
    """Zig, against the headers and libraries of that system's torch."""
    home = FOLDER / f"torch-{name}"
    if not home.exists():
        _pip("install", "--no-compile", "--platform", TAGS[name], "--target", home, OLDEST_TORCH)
    return Build(FOLDER / name, zig(target), machine, system=system, torch=home / "torch")


def main(name: str, destination: str = "dist") -> None:
    libraries = FOLDER / name / "libraries"
    shutil.rmtree(libraries, ignore_errors=True)
    build = {
        "linux": lambda: _linux(libraries),
        "macos": lambda: _crossing(name, "darwin", "aarch64", "aarch64-macos.11.0"),
        "windows": lambda: _crossing(name, "win32", "x86_64", "x86_64-windows-gnu"),
    }[name]()
    build.cpu_libraries(libraries)
    build.run()
    with TemporaryDirectory() as scratch:
        # Setuptools would pack whatever an earlier build left in its folder.
        settings = Path(scratch, "setup.cfg")
        settings.write_text(f"[build]\nbuild_base={scratch}\n[bdist_wheel]\nplat_name={TAGS[name]}")
        _pip(
            *("wheel", "--no-build-isolation", "--wheel-dir", destination, ROOT),
            DIST_EXTRA_CONFIG=str(settings),
            VOLOPS_LIBRARIES=str(libraries),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
