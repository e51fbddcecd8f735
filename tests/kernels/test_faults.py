"""Inputs that once crashed or gave a wrong result in silence, each tried on every op it fits."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import torch_volops as tv
from devkit.comparisons import assert_same_bits, output_and_gradient
from devkit.memory import peak_megabytes
from devkit.specs import SHAPE, SPECS
from tests.catalog import following_sizes
from tests.marks import every_differentiable_op, every_op, needs_tracer

ops = torch.ops.volops


def along_w(*values):
    return torch.tensor(values, dtype=torch.float32).view(1, 1, 1, 1, -1)


@every_op
@pytest.mark.parametrize("size", [0, 64])
def test_storage_that_is_too_small(spec, size):
    x = torch.randn(SHAPE).to(torch.int64 if spec is SPECS["resize_labels3d"] else torch.float32)
    x.untyped_storage().resize_(size)
    call = tv.fill_holes3d if spec.family == "regions" else spec.function  # that one rounds first
    with pytest.raises(RuntimeError, match="storage"):
        call(x)


def test_mixed_devices():
    x = torch.randn(SHAPE)
    for call in (
        lambda: tv.max_unpool3d(x, torch.zeros(SHAPE, dtype=torch.int64, device="meta"), 2),
        lambda: tv.fractional_max_pool3d(x, 2, 2, _random_samples=torch.rand(2, 4, 3).to("meta")),
    ):
        with pytest.raises(RuntimeError, match="same device"):
            call()


@every_differentiable_op
def test_results_may_be_changed_in_place(spec):
    x, factor = torch.randn(SHAPE), torch.tensor(2.0, requires_grad=True)
    for call in (spec.function, tv.enabled()(lambda x: spec.torchs()(x))):
        with torch.no_grad():
            output = call(x)
        expected = output.sum()
        torch.testing.assert_close(
            torch.autograd.grad(output.mul_(factor).sum(), factor)[0], expected
        )


@every_differentiable_op
def test_gradient_of_a_vectorized_jacobian(spec):
    def second(call, vectorize):
        x = torch.linspace(1, 2, torch.Size(SHAPE).numel()).sin().view(SHAPE).requires_grad_()
        jacobian = torch.autograd.functional.jacobian(
            lambda x: call(x).square().flatten()[::499], x, True, vectorize=vectorize
        )
        return torch.autograd.grad(jacobian.sum(), x)

    # Older torches may have no second derivative of grid_sample.
    plain = spec.function if spec.family == "warp" and torch.__version__ < "2.13" else spec.torchs()
    torch.testing.assert_close(second(spec.function, True), second(plain, False))


@every_differentiable_op
def test_compiled_autograd_after_an_eager_forward(spec):
    torch.compiler.reset()
    x = torch.randn(SHAPE, requires_grad=True)
    (expected,) = torch.autograd.grad(spec.function(x).square().sum(), x)
    loss = spec.function(x).square().sum()
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="aot_eager")):
        loss.backward()
    torch.testing.assert_close(x.grad, expected)


@every_op
@needs_tracer
def test_a_trace_follows_the_size(spec):
    model = following_sizes(spec)
    traced, x = torch.jit.trace(model, torch.randn(SHAPE)), torch.randn(3, 4, 8, 12, 14)
    assert torch.equal(traced(x), model(x))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tv.upsample_nearest3d(x, scale_factor=1.5),
        lambda x: tv.upsample_trilinear3d(x[..., 1:], size=x.shape[2:]),
        lambda x: tv.max_pool3d(x, 3, 2, "same"),
        lambda x: tv.adaptive_avg_pool3d(x, (None, 1, 2)),
        lambda x: tv.fractional_max_pool3d(x, 1, None, 0.5, False, torch.zeros(1, 1, 3)),
    ],
)
@needs_tracer
def test_a_trace_follows_derived_sizes(call):
    x = torch.randn(1, 1, 4, 5, 7)
    assert torch.equal(torch.jit.trace(call, torch.randn(1, 1, 2, 2, 2))(x), call(x))


@pytest.mark.parametrize("two", [np.int64(2), np.array([2, 2, 2]), [np.int32(2)] * 3])
def test_numpy_integers(two):
    torch.compiler.reset()
    x = torch.randn(SHAPE)
    for name in ("max_pool3d", "avg_pool3d", "adaptive_avg_pool3d", "upsample_nearest3d"):
        function = getattr(tv, name)
        compiled = torch.compile(lambda x, f=function: f(x, two), backend="aot_eager")
        assert torch.equal(function(x, two), function(x, 2))
        assert torch.equal(compiled(x), function(x, 2))


def test_tensor_arguments_are_read_once():
    x, pads = along_w(1, 2, 3).requires_grad_(), torch.tensor([1, 0, 0, 0, 0, 0])
    output = tv.replication_pad3d(x, list(pads))
    pads[:2] = torch.tensor([0, 1])
    assert torch.autograd.grad(output.sum(), x)[0].flatten().tolist() == [2, 1, 1]


def test_inherited_attributes():
    layer = tv.UpsamplingTrilinear3d(scale_factor=(1, 1, 2.3))
    layer.recompute_scale_factor = True
    assert layer(along_w(0, 1)).flatten().tolist() == [0, 0.25, 0.75, 1]


def test_empty_fractional_result():
    output, gradient = output_and_gradient(
        lambda x: tv.fractional_max_pool3d(x, 2, (0, 2, 2)), torch.ones(SHAPE)
    )
    assert output.shape == (2, 4, 0, 2, 2)
    assert not gradient.any()


@every_op
def test_bare_volumes(spec):
    x = torch.randn(SHAPE)[:1, :1]
    if spec.family != "max_pool" or "fractional" not in spec.draw.__name__:
        if spec.equivalent is functional.fractional_max_pool2d:
            pytest.skip("takes images")
        assert torch.equal(spec.function(x[0, 0]), spec.function(x)[0, 0])
    else:
        pool = tv.FractionalMaxPool3d(2, 3, _random_samples=torch.rand(1, 1, 3))
        assert torch.equal(pool(x[0, 0]), pool(x)[0, 0])


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(
    ("pool", "length", "kernel"),
    [(tv.avg_pool3d, 20_000, 10_000), (tv.max_pool3d, 2_000_000, 1_999_997)],
)
def test_scratch_does_not_outgrow_the_job(pool, length, kernel, axis):
    size, window = [1, 1, 1], [1, 1, 1]
    size[axis], window[axis] = length, kernel
    x = torch.rand(1, 1, *size)
    output_and_gradient(lambda x: pool(x, 1), x[..., :1, :1, :1])  # loads autograd's own code
    used = peak_megabytes(lambda: output_and_gradient(lambda x: pool(x, window, 1), x))
    assert used < 3 * x.nbytes / 2**20 + 8


@pytest.mark.parametrize("size", [(1, 1, 10**6), (1, 10**6, 1), (10**6, 1, 1), (100, 100, 100)])
def test_long_sums(backend, size):
    mean = tv.adaptive_avg_pool3d(torch.full(size, 0.1, device=backend), 1)
    assert mean.item() == pytest.approx(0.1, rel=5e-6)


@every_op
def test_fortran_order(spec):
    x = torch.randn(SHAPE).round()
    permuted = x.permute(4, 3, 2, 1, 0).contiguous().permute(4, 3, 2, 1, 0)
    if spec.family in ("max_pool", "gather"):
        assert_same_bits(spec.function(permuted), spec.function(x))
    torch.testing.assert_close(*(output_and_gradient(spec.function, t) for t in (permuted, x)))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (r"kernel_size must be an int or 3 ints, got 2\.0", lambda x: tv.max_pool3d(x, 2.0)),
        ("padding must be an int.*got 'same'", lambda x: tv.avg_pool3d(x, 3, 1, "same")),
        ("indices must be a tensor or an array, got None", lambda x: tv.max_unpool3d(x, None, 2)),
        (r"less than the input's 6 .*got \[6,", lambda x: tv.reflection_pad3d(x, 6)),
    ],
)
def test_messages(message, call):
    with pytest.raises((TypeError, RuntimeError), match=message):
        call(torch.ones(SHAPE))


@pytest.mark.parametrize(
    "name", ["max_pool3d", "avg_pool3d", "replication_pad3d", "upsample_nearest3d"]
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_slices_are_not_copied(name, layout):
    x = torch.empty(1, 5, 129, 200, 200, memory_format=layout).fill_(1)[:, 1:, 1:, :, 2:]
    output_megabytes = SPECS[name].function(x.to("meta")).nbytes / 2**20
    assert peak_megabytes(lambda: SPECS[name].function(x)) < output_megabytes + x.nbytes / 2**20 / 4
