"""Shows that the tests of a variant can fail, by planting a fault in a copy of its source."""

import shutil
import sys
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from buildtools.native import ROOT, SOURCES, Build
from checks.staging import run_staged, stage_package

FAULTS = [
    ("cpu/select/direct.cpp", "pass.earlier_planes > 1", "pass.earlier_planes > 2"),
    ("cpu/select_backward/voxels.cpp", "outer.offset + offset", "offset"),
    ("cpu/remap/rows.cpp", "sources[i - 1] + 1)", "sources[i - 1] + 1 && sources[i] != 1)"),
    ("cpu/blend/boxes.cpp", "axis.kernel - 1 - axis.pad : axis.pad", "axis.pad : axis.pad"),
    ("cuda/select/march.cu", "+ step * G::kRadixD", ""),
    ("cuda/select_backward/march.cu", "uint32_t(t - d.skipped(i))", "uint32_t(t)"),
    ("cuda/remap/march.cu", "tile.w * Columns + i;", "tile.w * Columns;"),
    ("cuda/blend/march.cu", "spare + 1 - greater(k, 1)", "spare - greater(k, 1)"),
]


def status_of_tests(name: str, sources: Path) -> int:
    build = Build(sources.parent, flags=["-O1"], sources=sources)
    build.cpu_library(stage_package(build.directory))
    host_library = build.host_library()
    build.run()
    variant = name.split("/", 1)[1].split(".")[0]
    tests = [str(ROOT / "tests/test_variants.py"), "--import-mode=append", "-qx", "--tb=no"]
    try:
        run_staged(
            build.directory,
            *("-m", "pytest", *tests, "-k", variant),
            VOLOPS_HOST_LIBRARY=str(host_library),
        )
    except CalledProcessError as failure:
        return failure.returncode
    return pytest.ExitCode.OK


def main() -> None:
    sources = shutil.copytree(
        SOURCES, ROOT / "build/planted/csrc", dirs_exist_ok=True, copy_function=shutil.copy
    )
    for name, right, wrong in FAULTS:
        text = (sources / name).read_text()
        if right not in text:
            sys.exit(f"{name} no longer contains {right!r}")
        (sources / name).write_text(text.replace(right, wrong))
        if status_of_tests(name, sources) != pytest.ExitCode.TESTS_FAILED:
            sys.exit(f"the tests missed {wrong!r} in {name}")
        print(f"caught {wrong!r} in {name}")
        (sources / name).write_text(text)


if __name__ == "__main__":
    main()
