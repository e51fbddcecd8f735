"""Bad input gets a clear error."""

import math

import numpy as np
import pytest
import torch

import torch_volops as tv
from devkit.comparisons import output_and_gradient
from devkit.specs import SHAPE
from tests.marks import every_op
from tests.processes import run_code

pytestmark = pytest.mark.quick

ops = torch.ops.volops
X = torch.zeros(2, 3, 4, 4, 4)
INDICES = torch.zeros(X.shape, dtype=torch.int64)
BYTES = INDICES.byte()


def fractional(samples):
    return tv.fractional_max_pool3d(X, 2, 2, _random_samples=samples)


# These are also caught without data.
BAD_GEOMETRY = [
    ("input must be", lambda x: tv.max_pool3d(x[0, 0, 0], 2)),
    ("input must", lambda x: tv.max_pool3d(x[:, :0], 2)),
    ("input must", lambda x: tv.replication_pad3d(x[..., :0], 1)),
    ("kernel_size must have 1 or 3", lambda x: tv.max_pool3d(x, (2, 2))),
    ("kernel_size must have 1 or 3", lambda x: ops.max_pool3d(x, [])),
    ("kernel_size must be.*0", lambda x: tv.max_pool3d(x, 0)),
    ("kernel_size", lambda x: tv.max_pool3d(x, 5)),
    ("stride must be.*-1", lambda x: tv.min_pool3d(x, 2, -1)),
    ("stride must be.*0", lambda x: tv.min_pool3d(x, 2, 0, "same")),
    ("dilation must be", lambda x: tv.max_pool3d(x, 2, dilation=0)),
    ("padding.*from 0 to", lambda x: tv.max_pool3d(x, 2, padding=2)),
    ("padding.*from 0 to", lambda x: tv.max_pool3d(x, 2, padding=-1)),
    ("padding must have 1, 3 or 6", lambda x: ops.max_pool3d(x, 2, 2, [0, 0])),
    ("padding must be", lambda x: tv.max_pool3d(x, 2, padding="full")),
    ("ceil_mode", lambda x: tv.max_pool3d(x, 2, padding="same", ceil_mode=True)),
    ("kernel_size must be", lambda x: tv.fractional_max_pool3d(x, 0, 2)),
    ("kernel_size must be", lambda x: tv.fractional_max_pool3d(x, -1, 2)),
    (r"output_size \+ kernel_size", lambda x: tv.fractional_max_pool3d(x, 2, 4)),
    ("output_size or output_ratio", lambda x: tv.fractional_max_pool3d(x, 2)),
    ("output_size must be", lambda x: tv.adaptive_avg_pool3d(x, -1)),
    ("half of kernel_size", lambda x: tv.avg_pool3d(x, 2, padding=2)),
    ("exactly one", lambda x: tv.upsample_nearest3d(x, 2, 2)),
    ("scale_factor must be", lambda x: tv.upsample_nearest3d(x, scale_factor=math.nan)),
    (": scale_factor must.*0.1", lambda x: tv.upsample_trilinear3d(x, scale_factor=0.1)),
    (": scale_factor must.*1e", lambda x: tv.resize_labels3d(x, scale_factor=1e30)),
    (": size must.*got 0", lambda x: tv.resize3d(x, 0)),
    (": stride must fit", lambda x: tv.avg_pool3d(x, 2, 2**70)),
    (": output_ratio", lambda x: tv.fractional_max_pool3d(x, 2, output_ratio=1)),
    (": padding may remove", lambda x: tv.max_unpool3d(x, INDICES.to(x.device), 2, 2, 5)),
    (": footprint must.*got 0$", lambda x: tv.dilate3d(x, 0)),
    (": footprint must", lambda x: tv.dilate3d(x, 2**40)),
    (r": sigma must be from 0 to 262144, got 1e\+30", lambda x: tv.gaussian_blur3d(x, 1e30)),
    (r": displacement.*\[4, 5, 6, 3\]", lambda x: tv.warp3d(x, None, x.new_ones(4, 5, 6, 3))),
    ("padding may remove", lambda x: tv.replication_pad3d(x, -3)),
    ("padding", lambda x: tv.reflection_pad3d(x, 4)),
    ("output_size must be less", lambda x: tv.max_unpool3d(x, INDICES, 2, output_size=(8, 8, 10))),
]
BAD_DATA = [
    ("dtype must be", lambda: tv.max_pool3d(X.cfloat(), 2)),
    ("divisor_override", lambda: tv.avg_pool3d(X, 2, divisor_override=0)),
    ("kernel_size must be", lambda: tv.max_pool3d(X, 2**62, dilation=2**62)),
    ("too large", lambda: tv.upsample_nearest3d(X, 2**40)),
    ("padding", lambda: tv.replication_pad3d(X, 2**63 - 1)),
    ("scales must", lambda: ops.upsample_nearest3d(X, [8], [2.0])),
    ("from 0 to 1", lambda: fractional(torch.full((2, 3, 3), math.nan))),
    ("from 0 to 1", lambda: fractional(torch.full((2, 3, 3), 1.5))),
    ("random_samples must have shape", lambda: fractional(torch.zeros(1, 3, 3))),
    (
        "random_samples must have the input's dtype",
        lambda: fractional(torch.zeros(2, 3, 3).double()),
    ),
    ("indices must be from -1 to 511", lambda: tv.max_unpool3d(X, INDICES + 512, 2)),
    ("indices must be from -1", lambda: tv.max_unpool3d(X, INDICES - 2, 2)),
    ("indices dtype", lambda: tv.max_unpool3d(X, INDICES.int(), 2)),
    ("indices must be from -1", lambda: ops._max_unpool3d_backward(X, INDICES + 2**60, [4], False)),
    ("indices must have shape", lambda: ops._max_unpool3d_backward(X, INDICES[:1], [4], False)),
    ("offsets must have shape", lambda: ops._max_pool3d_backward(X[:1], BYTES, [8], False, 2)),
    ("offsets dtype", lambda: ops._max_pool3d_backward(X, INDICES, [8], False, 2)),
    ("grad must have shape", lambda: ops._max_pool3d_backward(X, BYTES, [10], False, 2)),
    ("grad must have shape", lambda: ops._replication_pad3d_backward(X, [4], False, [1] * 6)),
    ("grad must have a floating", lambda: ops._upsample_nearest3d_backward(BYTES, [2], False, [4])),
]


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(("message", "call"), BAD_GEOMETRY)
def test_bad_geometry(message, call, device):
    with pytest.raises((RuntimeError, ValueError), match=f"torch_volops: .*{message}"):
        call(X.to(device))


@pytest.mark.parametrize(("message", "call"), BAD_DATA)
def test_bad_data(message, call):
    with pytest.raises(RuntimeError, match=f"torch_volops: .*{message}"):
        call()


@every_op
def test_empty_batch(spec, device):
    x = torch.randn(SHAPE, device=device)
    output, gradient = output_and_gradient(spec.function, x[:0])
    assert output.shape == spec.function(x)[:0].shape
    assert gradient.shape == x[:0].shape if spec.differentiable else gradient is None


@pytest.mark.parametrize(
    "layer",
    [tv.ReplicationPad3d(-2), tv.AdaptiveMaxPool3d((0, 2, 2)), tv.AdaptiveAvgPool3d((2, 2, 0))],
)
def test_empty_output_gives_a_zero_gradient(layer, device):
    output, gradient = output_and_gradient(layer, X.to(device))
    assert output.numel() == 0
    assert torch.equal(gradient.cpu(), X)


def test_unpooling_to_an_empty_size(device):
    x = X[..., :1].to(device)
    output, gradient = output_and_gradient(lambda x: tv.max_unpool3d(x, x.long(), 2, 2, 1), x)
    assert output.shape == (2, 3, 6, 6, 0)
    assert torch.equal(gradient, x)


def test_huge_arguments_cost_only_what_the_data_needs(backend):
    x = torch.arange(8.0, device=backend).view(1, 2, 2, 2)
    output, gradient = output_and_gradient(
        lambda x: tv.max_pool3d(x, 2**31 - 1, 1, "same"), x, torch.ones_like(x)
    )
    assert output.eq(7).all()
    assert gradient.flatten().tolist() == [0] * 7 + [8]


def test_a_wide_dilation_costs_no_more_than_its_taps(backend):
    half = 50_000
    x = torch.arange(2.0 * half, device=backend).expand(1, 8, 1, 1, -1)
    x = x.contiguous(memory_format=torch.channels_last_3d)
    pool = tv.MaxPool3d((1, 1, 2), 1, dilation=(1, 1, half))
    output, gradient = output_and_gradient(pool, x, x[..., half:])
    assert torch.equal(output, x[..., half:])
    assert torch.equal(gradient, x * (x >= half))


@pytest.mark.skipif(tv._torch.core.library.cuda_obstacle is None, reason="this build has CUDA")
def test_cuda_call_on_a_cpu_build_says_what_to_do():
    with pytest.raises(RuntimeError, match="built without CUDA"):
        ops.max_pool3d.default.redispatch(torch.DispatchKeySet(torch.DispatchKey.CUDA), X, [2])


def test_output_beyond_a_memory_cap():
    run_code("""
        import resource, pytest, torch, torch_volops
        x = torch.ones(1, 1, 8, 8, 8)
        resource.setrlimit(resource.RLIMIT_AS, (32 << 30, 32 << 30))
        with pytest.raises(torch.OutOfMemoryError, match=r"256000000000 bytes.*4000"):
            torch_volops.upsample_nearest3d(x, 4000)
        assert torch_volops.max_pool3d(x, 8).item() == 1
    """)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("mode must be one of .*got 'bilinear'", lambda x: tv.resize3d(x, 4, mode="bilinear")),
        ("mode must have 1 or 3", lambda x: tv.resize3d(x, 4, mode=["linear"] * 2)),
        ("mode must be a string, got 3", lambda x: tv.resize3d(x, 4, mode=3)),
        ("antialias needs", lambda x: tv.resize3d(x, 4, mode="spline", antialias=True)),
        ("to choose labels, got 'cubic'", lambda x: tv.resize_argmax3d(x, 4, mode="cubic")),
        ("holds 3, got bool", lambda x: tv.resize_argmax3d(x, 4, dtype=torch.bool)),
        ("logits dtype must be", lambda x: tv.resize_argmax3d(logits=x.cfloat(), size=4)),
        ("sigma must be.*-1", lambda x: tv.gaussian_blur3d(x, -1)),
        ("sigma must be.*nan", lambda x: tv.gaussian_blur3d(x, torch.nan)),
        ("padding_mode must be", lambda x: tv.gaussian_blur3d(x, 1, padding_mode="wrap")),
        ("grid must have shape", lambda x: tv.grid_sample3d(x, x.new_zeros(1, 2, 2, 2, 3))),
        ("grid must have a floating", lambda x: tv.grid_sample3d(x, x.new_zeros(2, 2, 2, 3).int())),
        ("matrix must be 3x4", lambda x: tv.warp3d(x, torch.eye(3))),
        ("displacement must have shape", lambda x: tv.warp3d(x, None, x[:, :3], 4)),
        ("fill must be.*9007199254740993", lambda x: tv.warp3d(x.long(), fill=np.int64(2**53 + 1))),
        ("fill must be a value", lambda x: tv.warp3d(x.long(), fill=2**63)),
        ("fill must be a value.*-1", lambda x: tv.warp3d(x.byte(), mode="labels", fill=-1)),
        ("footprint must be", lambda x: tv.erode3d(x, torch.zeros(3, 3, 3, dtype=torch.bool))),
        ("radius must", lambda x: tv.ball(-1)),
        ("radius must", lambda x: tv.ball(1e6)),
        ("spacing must", lambda x: tv.ball(1, 0)),
    ],
)
@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_messages(message, call, device):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=f"torch_volops: .*{message}"):
        call(torch.ones(SHAPE, device=device))


PROJECTIVE = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0.05, 1]]


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("matrix", lambda: tv.warp3d(X, PROJECTIVE)),
        ("matrix", lambda: tv.warp3d(X, torch.tensor(PROJECTIVE).requires_grad_())),
        ("sigma", lambda: tv.gaussian_blur3d(X, torch.ones(3, requires_grad=True))),
        ("fill", lambda: tv.warp3d(X, fill=torch.ones((), requires_grad=True))),
        ("fill", lambda: tv.warp3d(X, padding_mode="border", fill=1)),
        ("fill", lambda: tv.warp3d(X.half(), fill=1e6)),
        ("align_corners", lambda: tv.resize3d(X, 2, mode="area", align_corners=True)),
        ("output_ratio", lambda: tv.fractional_max_pool3d(X, 2, 2, 0.5)),
        ("mask of input", lambda: tv.max_pool3d(np.ma.array(X.numpy()), 2)),
        ("no gradient", lambda: tv.warp3d(X.numpy(), torch.eye(4, requires_grad=True))),
    ],
)
def test_what_is_ignored_is_named(name, call):
    with pytest.warns(UserWarning, match=f"torch_volops: .*{name}"):
        call()
