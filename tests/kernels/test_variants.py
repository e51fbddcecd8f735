"""Every variant, forced, against the reference in every dtype that it supports."""

from random import Random

import pytest
import torch
from torch.utils._pytree import tree_leaves

from devkit import backends, cases
from devkit.comparisons import check_case, check_unpooling
from devkit.specs import ours
from tests.processes import run_code
from torch_volops._native import library

RUNS = 4  # in each dtype
OPS = {
    "max_pool": cases.MAX_POOL,
    "max_pool_backward": cases.MAX_POOL,
    "gather": cases.GATHER,
    "weighted_sum": cases.WEIGHTED_SUM + cases.GATHER,
    "label_resize": cases.LABEL_RESIZE,
    "warp": cases.WARP,
    "unpool": ["max_pool3d"],
    "median": cases.MEDIAN,
    "regions": cases.REGIONS,
}
# Each of these is alone in its table, so those tests reach it on every set of kernels.
IN_NDIMAGES_TESTS = ("correlate", "morphology", "interpolate")
IN_NDIMAGES_TESTS += ("regions/nearest_background", "regions/label_sums", "median/any_rank")
IN_NDIMAGES_TESTS += ("regions/watershed", "eigenvalues")  # of the adapter for scikit-image
# Every other run takes these arguments, which so few draws might never give.
TELLING = {
    "warp": {"padding_mode": "zeros", "fill": 1},
    "label_resize": {"size": None, "scale_factor": [2.2, 2.0, 1.3], "mode": "linear"},
}


def every_variant():
    names = [*backends.CPU, "gpu" if torch.cuda.is_available() else "cuda-on-host"]
    pairs = [(name, variant) for name in names for variant in backends.variants(name)]
    # The last two families have test files of their own.
    return [
        pair for pair in pairs if not pair[1].startswith((*IN_NDIMAGES_TESTS, "conv", "accumulate"))
    ]


def reach(case):
    """The calls that a check makes, without its slow reference."""
    call = ours(case.op, case.args_on(case.x.device) | case.coordinates())
    call(case.x, **({"return_indices": True} if case.op in cases.MAX_POOL else {}))
    output = tree_leaves(call(case.x.detach().requires_grad_(case.x.is_floating_point())))[0]
    if output.requires_grad:
        output.backward(output.detach())


@pytest.mark.parametrize(("kernels", "variant"), every_variant())
@pytest.mark.quick
def test_forced_variant(kernels, variant):
    family = variant.split("/")[0]
    with backends.using(kernels) as device, library.forcing(variant) as jobs:
        for turn, dtype in enumerate(backends.variants(kernels)[variant]):
            runs = 0
            for seed in range(turn * 3000, turn * 3000 + 3000):
                ops, before = OPS[family], jobs()
                case = cases.draw_case(ops[seed % len(ops)], seed, device, [dtype], 6000)
                if runs % 2:
                    case.args.update(TELLING.get(family, {}))
                (check_unpooling if family == "unpool" else reach)(case)
                if jobs() > before:
                    check_case(case)
                    if (runs := runs + 1) == RUNS:
                        break
            assert runs == RUNS, f"too few cases reach {variant} in {dtype}"


def test_verbose_mode_names_the_variant_and_why_others_declined():
    code = """
        import torch, torch_volops
        torch_volops.replication_pad3d(torch.ones(2, 3, 4, 5, 6, dtype=torch.int16), 1)
        torch_volops.max_pool3d(torch.full((4, 4, 64), torch.nan), 2)
    """
    assert run_code(code).stderr == ""
    lines = run_code(code, VOLOPS_VERBOSE="1").stderr.splitlines()
    isa = library.instruction_set()
    assert lines[:3] == [
        f"volops::replication_pad3d 2x3x4x5x6 -> 2x3x6x7x8 int16 ncdhw {isa} gather/row_copies",
        "  gather/fortran_order needs a source whose adjacent voxels run along another axis than W",
        f"volops::max_pool3d 1x1x4x4x64 -> 1x1x2x2x32 float32 ncdhw {isa} max_pool/separable",
    ]
    assert "  max_pool/direct needs an input without NaN, and without -0 in a half type" in lines


def test_a_barred_variant_leaves_its_jobs_to_the_next():
    case = cases.Case("max_pool3d", 0, torch.randn(1, 1, 4, 4, 64), {"kernel_size": 2}, Random(0))
    for bars in (False, True):
        with library.forcing("max_pool/direct", bars) as jobs:
            check_case(case)
            assert (jobs() == 0) == bars
