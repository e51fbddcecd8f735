"""Shows that the tests of a variant can fail, by planting a fault in a copy of its source."""

import filecmp
import re
import shutil
import sys
from pathlib import Path
from subprocess import CalledProcessError

import pytest

from tools.build.native import ROOT, SOURCES, Build, runs_avx2
from tools.release.staging import run_staged, stage_package

# A variant or a function of ndimage, then the file, the right text and the wrong one.
FAULTS = [
    ("accumulate", "cpu/accumulate/rows.cpp", "weights + w)", "weights)"),
    (
        "conv/winograd_4x4x4",
        "cpu/conv/winograd_transforms.cpp",
        "plus(odd_a, a, odd_b)",
        "plus(odd_a, 0.6667, odd_b)",
    ),
    ("conv/direct", "cpu/conv/direct.cpp", "term > first, lookahead", "false, lookahead"),
    ("max_pool/direct", "cpu/max_pool/direct_loops.h", "earlier_planes > 1", "earlier_planes > 2"),
    ("max_pool/voxel_sweep", "cpu/max_pool/voxel_sweep.cpp", "earlier > 1", "earlier > 2"),
    (
        "max_pool_backward/separable",
        "cpu/max_pool_backward/separable.cpp",
        "rest + load<Codes>(shifts + i)",
        "rest",
    ),
    (
        "max_pool_backward/channels_last",
        "cpu/max_pool_backward/channels_last.cpp",
        "outer.offset + offset",
        "offset",
    ),
    (
        "gather/row_copies",
        "cpu/gather/row_copies.cpp",
        "sources[i - 1] + 1)",
        "sources[i - 1] + 1 && sources[i] != 1)",
    ),
    (
        "weighted_sum/box_mean",
        "cpu/weighted_sum/box_mean.cpp",
        "o * stride - pad + kernel",
        "o * stride + kernel",
    ),
    ("unpool/gather", "cpu/unpool/gather.cpp", "to[i] = 0;", "to[i] = from[0];"),
    (
        "label_resize/argmax",
        "cpu/label_resize/candidates.h",
        "larger(high, next_along_w(high))",
        "high",
    ),
    (
        "label_resize/corner_vote",
        "cpu/label_resize/corner_vote.cpp",
        "score <= kMajority",
        "score <= kMajority / 2",
    ),
    (
        "warp/nearest_or_vote",
        "cpu/warp/nearest_or_vote.cpp",
        "offsets[i] < 0 ? fill :",
        "offsets[i] < 0 ? Bits(0) :",
    ),
    ("warp/trilinear", "cpu/warp/trilinear.cpp", "slots) + added", "slots) + added * Real(1.002)"),
    (
        "warp/input_gradient",
        "cpu/warp/input_gradient.cpp",
        "Sum<T>(terms[k][lane])",
        "Sum<T>(terms[k][lane] * (sizeof(T) == 2 ? 1.01f : 1))",
    ),
    (
        "warp/grid_gradient",
        "cpu/warp/grid_gradient.cpp",
        "inside ? 0 : fill",
        "inside || sizeof(Real) == 4 ? 0 : fill",
    ),
    ("max_pool/plane_sweep", "cuda/max_pool/plane_sweep.cu", "+ step * G::kRadixD", ""),
    (
        "max_pool_backward/plane_sweep",
        "cuda/max_pool_backward/plane_sweep.cu",
        "uint32_t(t - d_.skipped(i))",
        "uint32_t(t)",
    ),
    (
        "gather/plane_sweep",
        "cuda/gather/plane_sweep.cu",
        "tile.w * Columns + i;",
        "tile.w * Columns;",
    ),
    (
        "weighted_sum/plane_sweep",
        "cuda/weighted_sum/plane_sweep.cu",
        "sum.weight[k] /= 2",
        "sum.weight[k]",
    ),
    ("unpool/gather", "cuda/unpool/gather.cu", "p.h = height.divide", "p.h = width.divide"),
    (
        "label_resize/argmax_by_cell",
        "cuda/label_resize/argmax_by_cell.cu",
        "d.fraction[i / Columns / Side]",
        "d.fraction[0]",
    ),
    (
        "label_resize/corner_vote",
        "cuda/label_resize/corner_vote.cu",
        "h[r].weight[k / 2]",
        "h[0].weight[k / 2]",
    ),
    (
        "warp/plane_sweep",
        "cuda/warp/plane_sweep.cu",
        "if (fill != 0)",
        "if (fill != 0 && sizeof(T) != 2)",
    ),
    ("warp/input_gradient", "cuda/warp/input_gradient.cu", "if (is_real(point.slots, k))", ""),
    (
        "warp/tricubic",
        "cpu/warp/tricubic_taps.h",
        "stride_[0] + j * stride_[1] + k * stride_[2]",
        "stride_[0] + j * stride_[1] + k",
    ),
    (
        "warp/spline_prefilter",
        "cuda/warp/spline_prefilter.cu",
        "first - filter.kReach",
        "first - 4",
    ),
    (
        "gaussian_filter",
        "cpu/common/line_buffers.cpp",
        "strip.pitch, window_.fill)",
        "strip.pitch, 0.0)",
    ),
    (
        "uniform_filter",
        "cpu/correlate/one_dimensional.cpp",
        "sum / double(size)",
        "sum * (1 / double(size))",
    ),
    ("zoom", "cpu/interpolate/zoom.cpp", "Rounding::kHalvesAway", "Rounding::kTowardsZero"),
    ("distance_transform_edt", "cpu/regions/nearest_background.cpp", "])) < least", "])) <= least"),
    ("gaussian_filter", "cuda/correlate/one_dimensional.cu", "voxel < 0 ?", "voxel <= 0 ?"),
    ("large_arrays", "cpu/morphology/nonzero.cpp", ">> job.dtype.floating()", ">> 0"),
    ("binary_erosion", "cpu/morphology/binary.cpp", "+ kCount + offset", "+ kCount"),
    ("binary_erosion", "cuda/morphology/binary.cu", ": rule.beyond", ": rule.every"),
    (
        "median/sorting_network",
        "cpu/median/sorting_network.cpp",
        "    return nan;",
        "    return false;",
    ),
    ("convolve", "cpu/correlate/three_dimensional.cpp", "*weight++", "*weight"),
    ("ridges", "cpu/eigenvalues/jacobi.cpp", "kSweeps = 4", "kSweeps = 2"),
    (
        "watershed",
        "cpu/regions/watershed.cpp",
        "!(heap[(hole - 1) / 2] < last)",
        "last < heap[(hole - 1) / 2]",
    ),
    ("median/selection", "cuda/median/selection.cu", "t / 3 % 3, t % 3", "t / 3 % 3, t % 2"),
    ("regions/distance_transform", "cpu/regions/distance_transform.cpp", "{-1, 1}", "{1}"),
    (
        "regions/connected_components",
        "cuda/regions/union_find.h",
        "forest.reach, 13",
        "forest.reach, 12",
    ),
    (
        "warp/grid_gradient",
        "cuda/warp/grid_gradient.cu",
        "point.inside ? 0 : fill",
        "point.inside || sizeof(T) < 8 ? 0 : fill",
    ),
]


def status_of_tests(variant: str, sources: Path) -> int:
    build = Build(sources.parent, flags=["-O1"], sources=sources, skips_baseline=runs_avx2())
    build.cpu_libraries(stage_package(build.directory))
    host_library = build.host_library()
    build.run()
    name = "kernels/test_variants.py" if "/" in variant else "ndimage/test_ndimage.py"
    if (family := variant.split("/")[0]) in ("accumulate", "conv"):
        name = f"kernels/test_{family}.py"
    if variant in ("ridges", "watershed"):
        name = "adapters/test_skimage.py"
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
