"""enable() reaches unchanged code, and leaves no trace."""

import warnings
from contextlib import nullcontext
from itertools import product

import pytest
import torch
from torch.nn import functional
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint

import torch_volops as tv
from devkit.comparisons import output_and_gradient
from devkit.recording import volops_calls
from devkit.specs import SHAPE
from devkit.tolerances import assert_like_torch
from tests.marks import every_differentiable_op, every_op
from tests.processes import run_code
from torch_volops._torch.core import torch_internals
from torch_volops._torch.overrides import gpu


def pool():
    return functional.max_pool3d(torch.ones(SHAPE), 2)


def test_switching_and_nesting():
    assert not tv.is_enabled()
    with tv.enabled():
        with tv.enabled():
            tv.enable()
        assert tv.is_enabled()
        assert volops_calls(pool)
        tv.disable()
        assert not volops_calls(pool)
    with pytest.raises(KeyError), tv.enabled():
        raise KeyError
    assert not tv.is_enabled()
    assert not volops_calls(pool)
    assert pool().eq(1).all()


@every_differentiable_op
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_torchs_layers_are_served_in_every_mode(spec, layout, device, monkeypatch):
    monkeypatch.setattr(gpu, "_pays", lambda *_: True)
    x, layer = (
        torch.randn(SHAPE, device=device).contiguous(memory_format=layout),
        spec.torchs().to(device),
    )
    expected = output_and_gradient(layer, x)
    with tv.enabled(cuda=True):
        for call in (layer, lambda x: checkpoint(layer, x, use_reentrant=False)):
            actual = output_and_gradient(call, x)
            assert_like_torch(actual, expected)
            assert actual[0].stride() == expected[0].stride()
        assert any(
            "backward" in name for name in volops_calls(lambda: output_and_gradient(layer, x))
        )
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                assert volops_calls(lambda: layer(x.clone()))
                torch.testing.assert_close(layer(x.clone()), expected[0])


@pytest.mark.parametrize(
    ("forward", "inner", "backward"), list(product([nullcontext, tv.enabled], repeat=3))
)
def test_a_checkpoint_recomputes_as_it_computed(forward, inner, backward):
    def layers(x):
        with inner():
            return functional.avg_pool3d(x, 3, 1, 1).sin()  # torch also saves x, of the same shape

    x = torch.randn(SHAPE, requires_grad=True)
    (expected,) = torch.autograd.grad(layers(x).sum(), x)
    with forward():
        loss = checkpoint(layers, x, use_reentrant=False).sum()
    tv.disable()
    with backward():
        torch.testing.assert_close(torch.autograd.grad(loss, x)[0], expected)
    assert not tv.is_enabled()


@every_differentiable_op
def test_autocast_gives_torchs_dtypes(spec):
    x, layer = torch.randn(SHAPE).bfloat16(), spec.torchs()
    with torch.autocast("cpu", torch.bfloat16):
        expected = layer(x)
        with tv.enabled():
            actual = layer(x)
    assert actual.dtype == expected.dtype
    assert_like_torch(actual, expected, torch_rounds=True)


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@every_op
def test_deterministic_flag(spec, device, deterministic):
    x, layer = torch.randn(SHAPE, device=device), spec.torchs().to(device)
    with tv.enabled(cuda=True):
        assert volops_calls(lambda: output_and_gradient(layer, x))


def test_decompositions_taken_under_the_deterministic_flag(deterministic):
    x, module = torch.randn(SHAPE), torch_internals.decompositions()
    for call in (
        lambda: module._replication_pad(x, [1] * 6),
        lambda: module._upsample_linear_vec(x, None, False, [2.0] * 3),
    ):
        expected = call()
        with tv.enabled():
            assert volops_calls(call)
            torch.testing.assert_close(call(), expected)
        assert not volops_calls(call)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: functional.pad(x.cfloat(), [1] * 6, "replicate"),
        lambda x: functional.avg_pool3d(x.mul(9).long(), 2),
        lambda x: functional.max_pool3d(TwoTensor(x, -x), 2).b,
        lambda x: functional.avg_pool3d(x.to_mkldnn(), 2).to_dense(),
        lambda x: torch.ops.aten.upsample_nearest3d(x, [12, 8, 10], 2.0),
    ],
)
def test_other_calls_go_to_torch(call):
    x = torch.randn(SHAPE)
    expected = call(x)
    with tv.enabled():
        assert torch.equal(call(x), expected)


def test_bad_arguments_get_torchs_error():
    with tv.enabled(), pytest.raises(RuntimeError, match="Output size is too small"):
        functional.max_pool3d(torch.ones(SHAPE), 20)


def test_plain_subclasses_are_served_and_keep_their_type():
    class Labelled(torch.Tensor):
        pass

    x = torch.randn(SHAPE).as_subclass(Labelled)
    with tv.enabled():
        assert volops_calls(lambda: functional.max_pool3d(x, 2))
        assert type(functional.max_pool3d(x, 2)) is Labelled


@pytest.mark.filterwarnings("ignore:.*quantize")
def test_quantized_pooling_is_served():
    x = torch.quantize_per_tensor(torch.randn(SHAPE), 0.1, 5, torch.quint8)
    expected = functional.max_pool3d(x, 2)
    with tv.enabled():
        assert volops_calls(lambda: functional.max_pool3d(x, 2))
        assert torch.equal(functional.max_pool3d(x, 2), expected)


@every_differentiable_op
def test_tracing_while_enabled(spec):
    x, layer = torch.randn(SHAPE), spec.torchs()
    expected = output_and_gradient(layer, x)
    torch.compiler.reset()
    with tv.enabled():
        compiled = torch.compile(lambda x: layer(x), fullgraph=True, backend="aot_eager")
        assert_like_torch(output_and_gradient(compiled, x), expected)
        tangent = expected[0] - layer(0 * x)
        assert_like_torch(torch.func.jvp(layer, (x,), (x,)), (expected[0], tangent))


@pytest.mark.parametrize("first", [True, False])
def test_compiling_after_a_switch_follows_it(first):
    run_code(f"""
        import warnings, torch, torch_volops
        from torch.nn import functional
        from devkit.recording import volops_calls
        from devkit.comparisons import output_and_gradient

        def model(x):
            return functional.avg_pool3d(functional.max_pool3d(x, 2), 2)

        warnings.filterwarnings("error", ".*autograd kernel")
        x = torch.randn(1, 2, 8, 8, 8)
        expected = output_and_gradient(model, x)
        for on in ({first}, not {first}, {first}):
            torch_volops.enable() if on else torch_volops.disable()
            torch.compiler.reset()
            compiled = torch.compile(model, backend="aot_eager")
            torch.testing.assert_close(output_and_gradient(compiled, x), expected)
            assert len(volops_calls(lambda: output_and_gradient(compiled, x))) == 4 * on
    """)


def test_eager_code_inside_a_compiled_function_does_not_compile_our_kernels():
    @torch.compiler.disable(recursive=False)
    def eager(x):
        (functional.max_pool3d(x, 2) + torch.ops.volops.min_pool3d(x, 2)).sum().backward()

    x = torch.randn(SHAPE, requires_grad=True)
    with tv.enabled(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.compile(lambda x: eager(x), backend="eager")(x)
    assert not [warning for warning in caught if "Dynamo" in str(warning.message)]
    assert x.grad.sum() == x.numel() / 4


def test_nothing_is_printed():
    done = run_code("""
        import torch, torch_volops
        with torch_volops.enabled():
            torch.nn.functional.max_pool3d(torch.ones(1, 2, 2, 2, requires_grad=True), 2).backward()
    """)
    assert done.stdout + done.stderr == ""
