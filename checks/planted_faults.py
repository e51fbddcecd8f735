"""Shows that the host tests of the CUDA code can fail, by planting indexing faults in a copy."""

import os
import shutil
import subprocess
import sys

from buildtools.native import ROOT, SOURCES, Build

FAULTS = [
    ("select.cu", "row + start - 1", "row + start - 2"),
    ("select_backward.cu", "output.w = first;", "output.w = 0;"),
    ("remap.cu", "if (i < count) store_one", "if (i + 1 < count) store_one"),
    ("blend.cu", "volume + plane + row + column", "volume + plane + column"),
]


def main() -> None:
    directory = ROOT / "build/planted"
    kernels = shutil.copytree(
        SOURCES / "cuda", directory / "cuda", dirs_exist_ok=True, copy_function=shutil.copy
    )
    for name, right, wrong in FAULTS:
        source = (kernels / name).read_text()
        if right not in source:
            sys.exit(f"{name} no longer contains {right!r}")
        (kernels / name).write_text(source.replace(right, wrong))
        build = Build(directory, flags=["-O1"])
        environment = os.environ | {"VOLOPS_HOST_LIBRARY": str(build.host_library(kernels))}
        build.run()
        command = [sys.executable, "-m", "pytest", "-x", "tests/test_reference.py", "-k", "host"]
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        if "1 failed" not in result.stdout:
            sys.exit(f"the tests missed {wrong!r} in {name}:\n{result.stdout}")
        print(f"caught {wrong!r} in {name}")
        (kernels / name).write_text(source)


if __name__ == "__main__":
    main()
