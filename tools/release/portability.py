"""The package passes when built by clang, and the aarch64 kernels give the bits of the x86-64 ones.

Needs clang++, aarch64-linux-gnu-g++ and qemu-aarch64.
"""

import subprocess
import sys

from tools.build.native import ROOT, Build
from tools.release.staging import run_staged, stage_package


def digests(build: Build, *emulator: str) -> str:
    kernels, programs = build.cpu_kernels(), []
    for name in ("digest", "network_digest"):
        objects = [build.compile_cpp(ROOT / f"tools/release/{name}.cpp"), *kernels]
        programs.append(build.link(build.directory / name, objects, "-static"))
    build.run()
    return "".join(subprocess.check_output([*emulator, one], text=True) for one in programs)


def main() -> None:
    clang = Build(ROOT / "build/clang", ["clang++"])
    clang.cpu_libraries(stage_package(clang.directory))
    clang.run()
    run_staged(
        clang.directory,
        "-m",
        "pytest",
        str(ROOT / "tests/kernels/test_reference.py"),
        str(ROOT / "tests/kernels/test_conv.py"),
        "--import-mode=append",
        "-k",
        "not cuda",
    )

    native = digests(Build(clang.directory, clang.compiler))
    if native != digests(
        Build(ROOT / "build/aarch64", ["aarch64-linux-gnu-g++"], "aarch64"), "qemu-aarch64"
    ):
        sys.exit("the aarch64 kernels give other results")
    print(f"aarch64 agrees on {len(native.splitlines())} results")


if __name__ == "__main__":
    main()
