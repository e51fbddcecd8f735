"""Shows that the tests of a variant can fail, by planting a fault in a copy of its source."""

import filecmp
import re
import shutil
import sys
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from buildtools.native import ROOT, SOURCES, Build
from checks.staging import run_staged, stage_package

# A variant or a function of ndimage, then the file, the right text and the wrong one.
FAULTS = [
    ("select/direct", "cpu/select/direct_band.h", "earlier_planes > 1", "earlier_planes > 2"),
    (
        "select_backward/passes",
        "cpu/select_backward/passes.cpp",
        "rest + load<Codes>(shifts + i)",
        "rest",
    ),
    ("select_backward/voxels", "cpu/select_backward/voxels.cpp", "outer.offset + offset", "offset"),
    (
        "remap/rows",
        "cpu/remap/rows.cpp",
        "sources[i - 1] + 1)",
        "sources[i - 1] + 1 && sources[i] != 1)",
    ),
    ("blend/boxes", "cpu/blend/boxes.cpp", "o * stride - pad + kernel", "o * stride + kernel"),
    ("unpool/gather", "cpu/unpool/gather.cpp", "to[i] = 0;", "to[i] = from[0];"),
    ("vote/argmax", "cpu/vote/candidates.h", "larger(high, next_along_w(high))", "high"),
    ("vote/labels", "cpu/vote/labels.cpp", "score <= kMajority", "score <= kMajority / 2"),
    ("warp/copies", "cpu/warp/copies.cpp", "offsets[i] < 0 ? fill :", "offsets[i] < 0 ? Bits(0) :"),
    ("warp/linear", "cpu/warp/linear.cpp", "slots) + added", "slots) + added * Real(1.002)"),
    (
        "warp/scatter",
        "cpu/warp/scatter.cpp",
        "Sum<T>(terms[k][lane])",
        "Sum<T>(terms[k][lane] * (sizeof(T) == 2 ? 1.01f : 1))",
    ),
    (
        "warp/slopes",
        "cpu/warp/slopes.cpp",
        "inside ? 0 : fill",
        "inside || sizeof(Real) == 4 ? 0 : fill",
    ),
    ("select/march", "cuda/select/march.cu", "+ step * G::kRadixD", ""),
    (
        "select_backward/march",
        "cuda/select_backward/march.cu",
        "uint32_t(t - d_.skipped(i))",
        "uint32_t(t)",
    ),
    ("remap/march", "cuda/remap/march.cu", "tile.w * Columns + i;", "tile.w * Columns;"),
    ("blend/march", "cuda/blend/march.cu", "sum.weight[k] /= 2", "sum.weight[k]"),
    ("unpool/gather", "cuda/unpool/gather.cu", "p.h = height.divide", "p.h = width.divide"),
    ("vote/cells", "cuda/vote/cells.cu", "d.fraction[i / Columns / Side]", "d.fraction[0]"),
    ("vote/labels", "cuda/vote/labels.cu", "h[r].weight[k / 2]", "h[0].weight[k / 2]"),
    ("warp/march", "cuda/warp/march.cu", "if (fill != 0)", "if (fill != 0 && sizeof(T) != 2)"),
    ("warp/scatter", "cuda/warp/scatter.cu", "if (is_real(point.slots, k))", ""),
    (
        "warp/cubic",
        "cpu/warp/taps.h",
        "stride_[0] + j * stride_[1] + k * stride_[2]",
        "stride_[0] + j * stride_[1] + k",
    ),
    ("warp/prefilter", "cuda/warp/prefilter.cu", "first - filter.kReach", "first - 4"),
    ("gaussian_filter", "cpu/common/strips.cpp", "strip.pitch, window_.fill)", "strip.pitch, 0.0)"),
    ("uniform_filter", "cpu/correlate/lines.cpp", "sum / double(size)", "sum * (1 / double(size))"),
    ("zoom", "cpu/interpolate/zoom.cpp", "Rounding::kHalvesAway", "Rounding::kTowardsZero"),
    ("distance_transform_edt", "cpu/regions/nearest_background.cpp", "])) < least", "])) <= least"),
    ("gaussian_filter", "cuda/correlate/lines.cu", "voxel < 0 ?", "voxel <= 0 ?"),
    ("binary_erosion", "cpu/stencil/masks.cpp", "+ kCount + offset", "+ kCount"),
    ("binary_erosion", "cuda/stencil/masks.cu", ": rule.beyond", ": rule.every"),
    ("median/windows", "cpu/median/windows.cpp", "plane.has_nan = nan;", "plane.has_nan = false;"),
    ("median/windows", "cuda/median/windows.cu", "t / 3 % 3, t % 3", "t / 3 % 3, t % 2"),
    ("regions/distance", "cpu/regions/distance.cpp", "{-1, 1}", "{1}"),
    ("regions/components", "cuda/regions/forest.h", "forest.reach, 13", "forest.reach, 12"),
    (
        "warp/slopes",
        "cuda/warp/slopes.cu",
        "point.inside ? 0 : fill",
        "point.inside || sizeof(T) < 8 ? 0 : fill",
    ),
]


def status_of_tests(variant: str, sources: Path) -> int:
    build = Build(sources.parent, flags=["-O1"], sources=sources)
    build.cpu_library(stage_package(build.directory))
    host_library = build.host_library()
    build.run()
    name = "test_variants.py" if "/" in variant else "test_ndimage.py"
    tests = [str(ROOT / "tests" / name), "--import-mode=append", "-qx", "--tb=no"]
    try:
        run_staged(
            build.directory,
            *("-m", "pytest", *tests, "-k", variant),
            VOLOPS_HOST_LIBRARY=str(host_library),
        )
    except CalledProcessError as failure:
        return failure.returncode
    return pytest.ExitCode.OK


def main(only: str = "") -> None:
    """`only` is a regular expression for the files."""
    sources = ROOT / "build/planted/csrc"
    # Only what differs is copied, so that a second run builds little.
    for path in SOURCES.rglob("*.*"):
        copy = sources / path.relative_to(SOURCES)
        if not (copy.exists() and filecmp.cmp(path, copy, shallow=False)):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
    families = {path.parent.relative_to(SOURCES) for path in SOURCES.glob("*/*/choose.*")}
    if spared := families - {Path(name).parent for _, name, _, _ in FAULTS}:
        sys.exit(f"no fault is planted in {spared}")
    if gone := [name for _, name, right, _ in FAULTS if right not in (sources / name).read_text()]:
        sys.exit(f"the text of the fault is no longer in {gone}")
    missed = []
    for variant, name, right, wrong in FAULTS:
        if not re.search(only, name):
            continue
        text = (sources / name).read_text()
        (sources / name).write_text(text.replace(right, wrong))
        is_caught = status_of_tests(variant, sources) == pytest.ExitCode.TESTS_FAILED
        print(f"{'caught' if is_caught else 'missed'} {wrong!r} in {name}", flush=True)
        if not is_caught:
            missed.append(name)
        (sources / name).write_text(text)
    if missed:
        sys.exit(f"the tests missed the faults in {missed}")


if __name__ == "__main__":
    main(*sys.argv[1:])
