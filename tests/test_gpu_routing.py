"""What enable() asks before it routes a GPU's call. Here the CPU stands in for the GPU."""

import pytest
import torch
from torch.nn import functional

import torch_volops as tv
from devkit import backends
from devkit.recording import volops_calls
from tests.marks import needs_gpu
from torch_volops import _checks
from torch_volops._core import errors, library
from torch_volops._routing import gpu
from torch_volops._routing.routes import ROUTES

X = torch.ones(1, 1, 2, 2, 2)
LARGE = gpu.LEAST_ELEMENTS_IN_TRAINING


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(library, "cuda_obstacle", None)
    monkeypatch.setattr(gpu, "_verdicts", {})


def test_cuda_kernels_pass_each_routes_check_and_draw_no_random_number():
    state = torch.get_rng_state()
    with backends.using("cuda-on-host"), tv.enabled(), torch.inference_mode():
        assert all(gpu.admits(route.check, X, LARGE) for route in ROUTES)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_check_meets_torchs_own_kernel_once(monkeypatch):
    seen = []
    monkeypatch.setattr(
        gpu, "check", lambda *_: seen.append(volops_calls(lambda: functional.avg_pool3d(X, 2)))
    )
    with tv.enabled():
        assert gpu.admits("avg_pool3d", X, LARGE) and gpu.admits("avg_pool3d", X, LARGE)
    assert seen == [set()]


def broken(x):
    raise RuntimeError("no kernel image")


@pytest.mark.parametrize("ours", [torch.neg, broken])
def test_a_failed_check_warns_once_and_leaves_the_route(ours, monkeypatch):
    monkeypatch.setitem(_checks.CHECKS, "max_pool3d", (ours, torch.clone))
    with pytest.warns(UserWarning, match="leaves max_pool3d on cpu to torch"):
        assert not gpu.admits("max_pool3d", X, LARGE)
    assert not gpu.admits("max_pool3d", X, LARGE)
    assert gpu.admits("avg_pool3d", X, LARGE)


def test_small_calls_and_warpings_gradient_wait_for_the_deterministic_flag():
    leaf = X.clone().requires_grad_()
    calls = [
        ("max_pool3d", X, gpu.LEAST_ELEMENTS - 1),
        ("max_pool3d", leaf, LARGE - 1),
        ("grid_sample3d", leaf, LARGE),
    ]
    assert not any(gpu.admits(*call) for call in calls)
    assert gpu.admits("grid_sample3d", X, gpu.LEAST_ELEMENTS)
    torch.use_deterministic_algorithms(True)
    try:
        assert all(gpu.admits(*call) for call in calls)
    finally:
        torch.use_deterministic_algorithms(False)


def test_a_route_counts_its_larger_side():
    (route,) = (route for route in ROUTES if route.name == "upsample_nearest3d")
    assert [route.elements(X, ([n] * 3, None)) for n in (1, 10)] == [8, 1000]


def test_a_build_without_cuda_says_once_how_to_rebuild(monkeypatch):
    monkeypatch.setattr(library, "cuda_obstacle", "Run VOLOPS_CUDA=1 pip install")
    gpu._say_how_to_rebuild.cache_clear()
    with pytest.warns(UserWarning, match="leaves CUDA tensors to torch. Run VOLOPS_CUDA=1"):
        assert not gpu.admits("max_pool3d", X, LARGE)
    assert not gpu.admits("avg_pool3d", X, LARGE)


def test_a_failed_allocation_gets_torchs_own_reason(monkeypatch):
    failure = RuntimeError("torch_volops: torch could not allocate 8 bytes on cuda:0 for shape [8]")
    monkeypatch.setattr(torch, "empty", lambda *_, **__: broken(X))
    assert repr(errors.with_torchs_type(failure)) == "RuntimeError('no kernel image')"
    monkeypatch.setattr(torch, "empty", lambda *_, **__: X)
    assert type(errors.with_torchs_type(failure)) is torch.OutOfMemoryError


@needs_gpu
def test_only_large_calls_are_routed_on_a_gpu():
    for side, routed in ((16, False), (256, True)):
        x = torch.ones(1, 1, side, side, side, device="cuda")
        with tv.enabled():
            assert bool(volops_calls(lambda x=x: functional.avg_pool3d(x, 2))) == routed
