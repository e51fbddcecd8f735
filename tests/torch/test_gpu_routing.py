"""What enable() asks before it routes a GPU's call. Here the CPU stands in for the GPU."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch
from torch.nn import functional

import torch_volops as tv
from devkit import backends
from devkit.recording import volops_calls
from devkit.specs import SHAPE
from tests.marks import OnCuda, needs_gpu
from torch_volops._torch.core import errors, library
from torch_volops._torch.overrides import gpu
from torch_volops._torch.overrides.routes import ROUTES

X = torch.ones(1, 1, 2, 2, 2)
TWOS, ONES = [2] * 3, [1] * 3
POOL = [3] * 3, TWOS, ONES, ONES, False
# Each route's arguments after an input of SHAPE, and what of it torch refuses under the flag.
CALLS = {
    "max_pool3d": (POOL, "backward"),
    "max_pool3d_with_indices": (POOL, "backward"),
    "fractional_max_pool3d": ((TWOS, [3] * 3, torch.rand(*SHAPE[:2], 3)), "backward"),
    "fractional_max_pool2d": (([2, 2], [3, 3], torch.rand(*SHAPE[:2], 2)), "backward"),
    "adaptive_max_pool3d": (([3] * 3,), ""),
    "max_unpool3d": ((torch.zeros(SHAPE).long(), [30] * 3, TWOS, [0] * 3), "always"),
    "upsample_nearest3d": (([2 * n for n in SHAPE[2:]],), ""),
    "_upsample_nearest_exact3d": (([2 * n for n in SHAPE[2:]],), ""),
    "replication_pad3d": (([1] * 6,), "backward"),
    "_replication_pad": (([1] * 6,), ""),
    "reflection_pad3d": (([1] * 6,), "backward"),
    "avg_pool3d": (POOL[:3], "backward"),
    "_adaptive_avg_pool3d": (([3] * 3,), "backward"),
    "upsample_trilinear3d": (([9] * 3, False), "backward"),
    "_upsample_linear_vec": ((None, False, [2.0] * 3), ""),
    "grid_sampler_3d": ((torch.rand(SHAPE[0], 3, 4, 5, 3), 0, 0, False), "backward"),
}
ON_GPU = [route for route in ROUTES if route.name in CALLS]
every_route = pytest.mark.parametrize("route", ON_GPU, ids=lambda r: f"{r.name} {r.where}")
(AVERAGE,) = (route for route in ROUTES if route.name == "avg_pool3d")


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    tv.enabled()(lambda: None)()  # installs the overrides for the devices that really work
    monkeypatch.setattr(library, "cuda_obstacle", None)
    monkeypatch.setattr(gpu, "_verdicts", {})


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(gpu, "_pays", lambda *_: True)


@contextmanager
def deterministic(**options):
    torch.use_deterministic_algorithms(True, **options)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def is_routed(route, x, *args):
    x = x[:, :, 0] if route.name.endswith("2d") else x
    return not route.obstacle(x.as_subclass(OnCuda), *(args or CALLS[route.name][0]))


@every_route
def test_by_default_only_what_torch_would_refuse_is_routed(route, any_size):
    refused = "" if route.where == "decomposition" else CALLS[route.name][1]
    x, leaf = torch.ones(SHAPE), torch.ones(SHAPE, requires_grad=True)
    with tv.enabled():
        assert not is_routed(route, x) and not is_routed(route, leaf)
        with deterministic(warn_only=True):
            assert not is_routed(route, leaf)
        with deterministic():
            assert is_routed(route, x) == (refused == "always")
            assert is_routed(route, leaf) == bool(refused)


@every_route
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_cuda_kernels_pass_each_trial_and_draw_no_random_number(route, dtype, layout, any_size):
    if route.where == "decomposition" and not hasattr(torch._decomp.decompositions, route.name):
        pytest.skip("this torch has no such decomposition")
    x, state = torch.ones(SHAPE, dtype=dtype).to(memory_format=layout), torch.get_rng_state()
    args = [
        arg.to(dtype) if torch.is_tensor(arg) and arg.is_floating_point() else arg
        for arg in CALLS[route.name][0]
    ]
    with backends.using("cuda-on-host"), tv.enabled(cuda=True), torch.inference_mode():
        assert is_routed(route, x, *args)
    assert torch.equal(torch.get_rng_state(), state)


def test_the_request_lasts_as_long_as_its_block_or_until_disable(any_size):
    x = torch.ones(SHAPE)
    with tv.enabled():
        with tv.enabled(cuda=True), tv.enabled():
            assert is_routed(AVERAGE, x)
        assert not is_routed(AVERAGE, x)
    tv.enable(cuda=True)
    assert is_routed(AVERAGE, x)
    tv.disable()
    assert not tv.enabled()(is_routed)(AVERAGE, x)


def test_each_kind_of_call_is_tried_once(any_size):
    tried = []

    def ours(x, *args):
        tried.append((x.dtype, x.stride(1), args[0]))
        return AVERAGE.ours(x, *args)

    route, x = replace(AVERAGE, ours=ours), torch.ones(SHAPE)
    last = x.to(memory_format=torch.channels_last_3d)
    calls = [(x, TWOS), (x.half(), TWOS), (last, TWOS), (x, [3, 1, 2])]
    with tv.enabled(cuda=True):
        assert all(is_routed(route, *call) for call in [*calls, *calls, (x[..., 1:], TWOS)])
    assert tried == [(x.dtype, x.stride(1), window) for x, window in calls]


def broken(x):
    raise RuntimeError("no kernel image")


def wrong_gradient(x):
    return x + x - x.detach()


@pytest.mark.parametrize("fault", [torch.neg, broken, wrong_gradient])
def test_a_failed_trial_warns_once_and_leaves_such_calls(fault, any_size):
    def ours(x, window):
        result = AVERAGE.ours(x, window)
        return fault(result) if x.dtype == torch.float16 and window[0] == 3 else result

    route, x = replace(AVERAGE, ours=ours), torch.ones(SHAPE)
    with tv.enabled(cuda=True):
        with pytest.warns(UserWarning, match="leaves such calls of avg_pool3d on cpu to torch"):
            assert not is_routed(route, x.half(), [3] * 3)
        assert not is_routed(route, x.half(), [3] * 3)
        assert is_routed(route, x, [3] * 3) and is_routed(route, x.half(), TWOS)
        assert not is_routed(AVERAGE, x, [99] * 3)  # torch has its own error


def test_small_calls_and_warpings_gradient_wait_for_the_deterministic_flag():
    routes = {route.name: route for route in ROUTES}

    def pays(name, elements, *args, trains=False):
        x = torch.empty(1, 1, 1, 1, elements, device="meta", requires_grad=trains)
        return gpu._pays(routes[name], (x, *args))

    def verdicts():
        grid = torch.ones(1, 1, 1, 1, 3)
        return [
            pays("avg_pool3d", gpu.LEAST_ELEMENTS - 1),
            pays("avg_pool3d", gpu.LEAST_ELEMENTS_IN_TRAINING - 1, trains=True),
            pays("grid_sampler_3d", gpu.LEAST_ELEMENTS_IN_TRAINING, grid, trains=True),
        ]

    assert not any(verdicts()) and all(deterministic()(verdicts)())
    assert pays("avg_pool3d", gpu.LEAST_ELEMENTS)
    assert pays("upsample_nearest3d", 1, [1, 1, gpu.LEAST_ELEMENTS])


def test_a_build_without_cuda_says_once_how_to_rebuild(monkeypatch):
    monkeypatch.setattr(library, "cuda_obstacle", "Run VOLOPS_CUDA=1 pip install")
    gpu._say_how_to_rebuild.cache_clear()
    assert not tv.enabled()(is_routed)(AVERAGE, X)  # nobody has asked
    with tv.enabled(cuda=True):
        with pytest.warns(UserWarning, match="leaves CUDA tensors to torch. Run VOLOPS_CUDA=1"):
            assert not is_routed(AVERAGE, X)
        assert not is_routed(AVERAGE, X)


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
        with tv.enabled(cuda=True):
            assert bool(volops_calls(lambda x=x: functional.avg_pool3d(x, 2))) == routed
