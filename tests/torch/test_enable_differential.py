"""Torch's functions give the same with and without enable(), errors included."""

import random
import threading
import warnings
from contextlib import nullcontext
from functools import partial
from itertools import product

import pytest
import torch
from torch import func
from torch.nn import functional

import torch_volops as tv
from devkit.recording import volops_calls
from devkit.specs import SHAPE
from devkit.tolerances import assert_like_torch
from tests.marks import OnCuda, every_differentiable_op
from tests.processes import run_code
from torch_volops._torch.core import library, torch_internals

DTYPES = [
    "float32",
    "float64",
    "bfloat16",
    "float16",
    "uint8",
    "int64",
    "bool",
    "complex64",
    "quint8",
    "qint8",
]
VIEWS = [
    lambda x: x,
    lambda x: x.contiguous(memory_format=torch.channels_last_3d),
    lambda x: x.transpose(2, 4),
    lambda x: x[0],
    lambda x: x[:0],
]


def with_gradient(layer, x):
    output = layer(x.requires_grad_())
    return output, torch.autograd.grad(output, x, torch.ones_like(output))[0].contiguous()


MODES = [
    lambda layer, x: layer(x),
    lambda layer, x: torch.inference_mode()(layer)(x),
    with_gradient,
    lambda layer, x: func.vmap(layer)(torch.stack([x, x])).contiguous(),
    lambda layer, x: [part.contiguous() for part in func.jvp(layer, (x,), (x,))],
]


def outcome(call, routing):
    with routing(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return torch.utils._pytree.tree_leaves(call())
        except (RuntimeError, TypeError, ValueError, AssertionError) as error:
            return error


@every_differentiable_op
@pytest.mark.filterwarnings("ignore:.*quantize")
def test_a_working_call_keeps_its_result(spec):
    layer, values, compared = spec.torchs(), torch.randint(9, SHAPE).float(), 0
    for name, view, mode in product(DTYPES, VIEWS, MODES):
        dtype = getattr(torch, name)
        x = torch.quantize_per_tensor(values, 1, 0, dtype) if name[0] == "q" else values.to(dtype)
        if list(layer.buffers()) and dtype.is_floating_point:
            layer = spec.torchs().to(dtype)
        call = lambda: mode(layer, view(x).detach())  # noqa: B023, E731
        expected, actual = outcome(call, nullcontext), outcome(call, tv.enabled)
        if isinstance(expected, Exception):
            continue
        context = (name, VIEWS.index(view), MODES.index(mode))
        assert not isinstance(actual, Exception), (context, actual)
        for ours, theirs in zip(actual, expected, strict=True):
            assert ours.dtype == theirs.dtype, context
            assert ours.dim() < 5 or not ours.numel() or ours.stride() == theirs.stride(), context
            if ours.is_quantized:
                ours, theirs = ours.int_repr(), theirs.int_repr()
            assert_like_torch(ours, theirs, context, torch_rounds=True)
        compared += 1
    assert compared > 20


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.uint8])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_reads_torchs_voxels(dtype, mode):
    for n, out in product(range(1, 45), repeat=2):
        x = torch.arange(n).to(dtype).view(1, 1, 1, 1, n)
        call = partial(functional.interpolate, x, (1, 1, out), mode=mode)
        assert torch.equal(tv.enabled()(call)(), call()), (n, out)


def test_running_out_of_memory_is_not_hidden():
    run_code(
        """
        import resource, pytest, torch, torch_volops
        assert torch_volops.is_enabled()
        resource.setrlimit(resource.RLIMIT_AS, (32 << 30, 32 << 30))
        with pytest.raises(torch.OutOfMemoryError, match="torch_volops"):
            torch.nn.functional.interpolate(torch.ones(1, 1, 8, 8, 8), 4096)
        """,
        VOLOPS_ENABLE="1",
    )


def test_switching_while_other_threads_compute():
    run_code("""
        import time, torch, torch_volops
        from concurrent.futures import ThreadPoolExecutor

        def compute():
            x, end = torch.ones(1, 2, 8, 8, 8, requires_grad=True), time.time() + 2
            while time.time() < end:
                assert torch.nn.functional.max_pool3d(x, 2).sum() == 128

        with ThreadPoolExecutor(2) as pool:
            futures = [pool.submit(compute) for _ in range(2)]
            while not futures[1].done():
                with torch_volops.enabled():
                    time.sleep(0.002)
            [future.result() for future in futures]
    """)


def test_overlapping_blocks():
    first, second = tv.enabled(), tv.enabled()
    first.__enter__()
    other = threading.Thread(target=second.__enter__)
    other.start(), other.join()
    first.__exit__(None, None, None)
    assert tv.is_enabled()
    second.__exit__(None, None, None)
    assert not tv.is_enabled()


@pytest.mark.parametrize("seed", range(40))
def test_grid_sample_has_torchs_bits(seed):
    rng = random.Random(seed)
    x = torch.randn(2, rng.choice([1, 9]), rng.choice([1, 6]), 7, 11).round() * 255
    x = VIEWS[seed % 2](x.to(rng.choice([torch.float32, torch.float64])))
    grid = (torch.rand(2, 6, 7, 20, 3, dtype=x.dtype) - 0.5) * rng.choice([2, 2.4, 9])
    grid = rng.choice([grid, (grid * 22).round() / 22])
    mode = rng.choice(["bilinear", "bilinear", "nearest"])
    rules = mode, rng.choice(["zeros", "border", "reflection"]), rng.random() < 0.5
    call = partial(functional.grid_sample, x, grid, *rules)
    assert torch.equal(tv.enabled()(call)(), call()) and tv.enabled()(volops_calls)(call)


@pytest.mark.parametrize("level", [1, 100, 255, 0.1])
@pytest.mark.parametrize("scale", [0.5, 2, 1.4, 3, 0.37])
@pytest.mark.parametrize("mode", ["trilinear", "area"])
def test_resized_masks_survive_casts_and_comparisons(mode, scale, level):
    x = (tv.gaussian_blur3d(torch.randn(1, 1, 30, 30, 30), 3) > 0).float() * level
    call = partial(functional.interpolate, x, scale_factor=scale, mode=mode)
    actual, expected = tv.enabled()(call)(), call()
    assert (actual == level)[expected == level].all() and torch.equal(actual == 0, expected == 0)
    assert torch.equal(actual.byte(), expected.byte())
    assert level < 1 or torch.equal(actual > level / 2, expected > level / 2)


@pytest.fixture
def on_cuda(monkeypatch):
    tv.enabled()(lambda: None)()  # installs the overrides for the devices that really work
    monkeypatch.setattr(library, "cuda_obstacle", None)
    torch.use_deterministic_algorithms(True)
    yield lambda x: x.contiguous(memory_format=torch.channels_last_3d).as_subclass(OnCuda)
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("channels", [4, 16])
@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("_replication_pad", [[1] * 6]),
        ("_upsample_linear_vec", [None, False, [2.0] * 3]),
        ("max_pool3d_with_indices", [[2] * 3, [2] * 3, [0] * 3, [1] * 3, False]),
    ],
)
def test_decompositions_keep_their_layout_on_cuda(on_cuda, name, args, channels):
    x, module = on_cuda(torch.randn(2, channels, 4, 6, 8)), torch_internals.decompositions()
    if not hasattr(module, name):
        pytest.skip("this torch calls the op itself")

    def call():
        return torch.utils._pytree.tree_leaves(getattr(module, name)(x, *args))

    # Torch's own code asks for the device's type here, which cannot be faked.
    keeps_layout = name == "_upsample_linear_vec" and channels >= 16
    expected = [part if keeps_layout else part.contiguous() for part in call()]
    with tv.enabled():
        assert not volops_calls(call)
    with tv.enabled(cuda=True):
        assert volops_calls(call)
        torch.testing.assert_close(call(), expected, check_stride=True)


def test_cuda_trilinear_that_resamples_an_unchanged_length_stays_with_torch(on_cuda):
    x, module = on_cuda(torch.randn(1, 2, 4, 4, 4)), torch_internals.decompositions()
    with tv.enabled(cuda=True):
        assert not volops_calls(lambda: module._upsample_linear_vec(x, None, False, [1.2, 2, 2]))


def test_disable_takes_the_overrides_out_only_when_nothing_can_be_running_them():
    run_code("""
        import threading, torch, torch_volops
        from torch.utils._python_dispatch import TorchDispatchMode

        def is_overridden():
            return "torch_volops" in torch._C._dispatch_dump("aten::avg_pool3d")

        def pool():
            return torch.nn.functional.avg_pool3d(torch.ones(1, 2, 2, 2), 2).item()

        class Disabling(TorchDispatchMode):
            def __torch_dispatch__(self, op, types, args=(), kwargs=None):
                if "avg_pool3d" in str(op):
                    torch_volops.disable()
                return op(*args, **(kwargs or {}))

        for _ in range(2):
            torch_volops.enable()
            assert is_overridden() and pool() == 1
            torch_volops.disable()
            assert not is_overridden() and pool() == 1

        torch_volops.enable()
        with Disabling():
            assert pool() == 1
        assert is_overridden() and not torch_volops.is_enabled()

        done = threading.Event()
        threading.Thread(target=done.wait, daemon=True).start()
        torch_volops.disable()
        assert is_overridden() and pool() == 1
    """)
