"""Each deliberate difference from torch, as docs/differences.md lists them."""

import math

import pytest
import torch

import torch_volops as tv
from devkit.comparisons import output_and_gradient


def ramp(*shape, **options):
    return torch.arange(math.prod(shape)).view(shape).to(**options)


def gradient_of_ones(call, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(call(x).sum(), x)[0]


def test_window_of_only_padding(backend):
    window = {"kernel_size": (1, 1, 2), "stride": 1, "padding": (0, 0, 1), "dilation": (1, 1, 2)}
    x = torch.ones(1, 3, 1, 1, 1, device=backend)
    output, indices = tv.max_pool3d(x, **window, return_indices=True)
    assert (output.flatten().tolist(), indices.flatten().tolist()) == ([-math.inf] * 3, [-1] * 3)
    assert tv.max_pool3d(x.to(torch.int8), **window).flatten().tolist() == [-128] * 3
    assert not gradient_of_ones(lambda x: tv.max_pool3d(x, **window), x).any()
    assert tv.max_unpool3d(output, indices, **window).flatten().tolist() == [0] * 3


def test_padding_up_to_the_dilated_reach(backend):
    output = tv.max_pool3d(ramp(1, 1, 1, 5, device=backend), 3, 1, 2, 2)
    assert output.flatten().tolist() == [2, 3, 4, 3, 4]


def test_int8_channels_last_beyond_127_voxels(backend):
    x = (ramp(1, 2, 6, 6, 6) % 101).to(backend, torch.int8, memory_format=torch.channels_last_3d)
    assert tv.max_pool3d(x, 6).flatten().tolist() == [100, 100]


def test_half_gradients_are_rounded_once(backend):
    x = torch.zeros(1, 1, 13, 13, 13, dtype=torch.bfloat16, device=backend)
    x[0, 0, 6, 6, 6] = 1
    assert gradient_of_ones(lambda x: tv.max_pool3d(x, 7, 1), x)[0, 0, 6, 6, 6] == torch.tensor(
        343
    ).to(x)
    assert (
        gradient_of_ones(lambda x: tv.replication_pad3d(x, (15, 0) * 3), x[..., :1, :1, :1]).item()
        == 4096
    )


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_nearest_with_a_fractional_scale(backend, layout):
    x = ramp(1, 4, 1, 1, 4, device=backend, dtype=torch.float32, memory_format=layout)
    layer = tv.UpsamplingNearest3d(scale_factor=(1, 1, 2.2))
    assert layer(x)[0, 0].flatten().tolist() == [0, 0, 0, 1, 1, 2, 2, 3]
    assert gradient_of_ones(layer, x)[0, 0].flatten().tolist() == [3, 2, 2, 1]


def test_nearest_backward_is_the_adjoint(backend):
    x, layer = (
        ramp(1, 1, 1, 26, device=backend, dtype=torch.float64),
        tv.UpsamplingNearest3d((1, 1, 22)),
    )
    assert (
        gradient_of_ones(layer, x).flatten().tolist()
        == layer(x).flatten().long().bincount(minlength=26).tolist()
    )


@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.int32, torch.int64])
def test_masks_and_label_maps(backend, dtype):
    x = torch.tensor([0, 1], device=backend).to(dtype).view(1, 1, 1, 2)
    assert tv.upsample_nearest3d(x, (1, 1, 4)).flatten().tolist() == [0, 0, 1, 1]
    assert tv.replication_pad3d(x, (1, 1, 0, 0, 0, 0)).flatten().tolist() == [0, 0, 1, 1]
    assert tv.max_pool3d(x, (1, 1, 2)).flatten().tolist() == [1]


def test_half_fractional_pooling_uses_float32_intervals(backend):
    x, samples = (
        torch.randn(1, 1, 2, 600, device=backend).bfloat16(),
        torch.full((1, 1, 2), 0.5, device=backend),
    )
    half = tv.fractional_max_pool2d(x, 2, (1, 500), None, True, samples.bfloat16())
    assert torch.equal(
        half[1], tv.fractional_max_pool2d(x.float(), 2, (1, 500), None, True, samples)[1]
    )


def test_fractional_pooling_may_use_the_whole_axis(backend):
    x = ramp(1, 1, 1, 1, 4, device=backend, dtype=torch.float32)
    assert tv.fractional_max_pool3d(
        x, (1, 1, 2), (1, 1, 3), _random_samples=torch.zeros(1, 1, 3, device=backend)
    ).flatten().tolist() == [1, 2, 3]


def test_unpooling_with_dilation(backend):
    x = ramp(1, 1, 7, 7, 7, device=backend, dtype=torch.float32)
    output = tv.MaxUnpool3d(3, 1, dilation=2)(
        *tv.max_pool3d(x, 3, 1, 0, 2, return_indices=True), x.shape
    )
    assert torch.equal(output[..., 4:, 4:, 4:], x[..., 4:, 4:, 4:])
    assert output.count_nonzero() == 27


def test_same_padding_puts_the_odd_voxel_last(backend):
    x = ramp(1, 1, 1, 5, device=backend)
    assert tv.max_pool3d(x, (1, 1, 2), 1, "same").flatten().tolist() == [1, 2, 3, 4, 4]
    assert tv.min_pool3d(x, 3, 2, "same").flatten().tolist() == [0, 1, 3]


def test_causal_padding_never_looks_ahead(backend):
    x = ramp(1, 4, 1, 1, device=backend, dtype=torch.float32)
    output, gradient = output_and_gradient(
        tv.MinPool3d((3, 1, 1), 1, ((2, 0), (0, 0), (0, 0))), x, torch.ones_like(x)
    )
    assert (output.flatten().tolist(), gradient.flatten().tolist()) == ([0, 0, 0, 1], [3, 1, 0, 0])
