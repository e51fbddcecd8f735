"""Every variant, forced, against the reference in every dtype that it supports."""

import pytest
import torch

from tests import backends, cases
from tests.checks import check_case, check_unpooling
from tests.processes import run_code
from tests.specs import ours
from torch_volops import _library

RUNS = 4  # in each dtype
OPS = {
    "select": cases.SELECT,
    "select_backward": cases.SELECT,
    "remap": cases.REMAP,
    "blend": cases.BLEND + cases.REMAP,
    "vote": cases.VOTE,
    "warp": cases.WARP,
    "unpool": ["max_pool3d"],
}


def every_variant():
    names = [*backends.CPU, "gpu" if torch.cuda.is_available() else "cuda-on-host"]
    return [(name, variant) for name in names for variant in backends.variants(name)]


def reach(case):
    """The calls that a check makes, without its slow reference."""
    call = ours(case.op, case.args_on(case.x.device) | case.coordinates())
    call(case.x, **({"return_indices": True} if case.op in cases.SELECT else {}))
    output = call(case.x.detach().requires_grad_(case.x.is_floating_point()))
    if output.requires_grad:
        output.backward(output.detach())


@pytest.mark.parametrize(("kernels", "variant"), every_variant())
def test_forced_variant(kernels, variant):
    family = variant.split("/")[0]
    with backends.using(kernels) as device, _library.forcing(variant) as jobs:
        for turn, dtype in enumerate(backends.variants(kernels)[variant]):
            runs = 0
            for seed in range(turn * 3000, turn * 3000 + 3000):
                ops, before = [op for op in OPS[family] if cases.takes(op, dtype)], jobs()
                case = cases.draw_case(ops[seed % len(ops)], seed, device, [dtype], 6000)
                (check_unpooling if family == "unpool" else reach)(case)
                if jobs() > before:
                    check_case(case)
                    if (runs := runs + 1) == RUNS:
                        break
            assert runs == RUNS, f"too few cases reach {variant} in {dtype}"


def test_verbose_mode_names_the_variant():
    code = """
        import torch, torch_volops
        torch_volops.replication_pad3d(torch.ones(2, 3, 4, 5, 6, dtype=torch.int16), 1)
    """
    assert run_code(code).stderr == ""
    assert run_code(code, VOLOPS_VERBOSE="1", VOLOPS_CPU_ISA="baseline").stderr == (
        "volops::replication_pad3d 2x3x4x5x6 -> 2x3x6x7x8 int16 ncdhw baseline remap/rows\n"
    )
