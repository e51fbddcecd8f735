"""Real architectures run wholly on our kernels, and their results are as good as torch's."""

import copy
from functools import partial

import pytest
import torch
from torch import nn

import torch_volops
from tests import marks
from tests.networks.helpers import (
    assert_agrees,
    block,
    copies,
    enabled,
    left,
    plain,
    served,
    small_network,
    volume,
)

marks.require("monai")
marks.require("dynamic_network_architectures")
from devkit import networks, volumes

ARCHITECTURES = networks.WIDE | networks.NARROW


def error_over_torchs(network, x):
    exact = plain(copy.deepcopy(network).double(), x.double())
    torchs = (plain(network, x) - exact).norm()
    return (enabled(network, x) - exact).norm() / torchs


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_architecture_is_covered_and_accurate(name):
    make, shape = ARCHITECTURES[name]
    x = torch.randn(1, 1, 4 if shape[2] < 32 else 32, 32, 64)
    assert error_over_torchs(networks.build(make), x) <= 3
    assert served() > 10
    assert not left()
    assert copies() == 1


@pytest.mark.parametrize("name", ["bbox_model", "model"])
def test_a_trained_network_gives_torchs_labels(name):
    network, x = volumes.brain_extractor(name), volumes.for_brain_extractor(volumes.brain())
    ours, torchs = (run(network, x)[0, 1] > 0.5 for run in (enabled, plain))
    assert served() > 10
    assert 0.05 < torchs.float().mean() < 0.5
    assert (ours != torchs).sum() <= ours.numel() / 100_000


def test_the_bits_do_not_depend_on_the_threads_or_the_batch(threads):
    network = networks.build(partial(networks.ClassicUNet, 2, 3, (24, 40)))
    x = torch.randn(2, 2, 21, 37, 33)
    results = []
    for count in (1, 2, 7):
        threads(count)
        results.append(enabled(network.down[1], plain(network.down[0], x).round()))
    assert all(torch.equal(result, results[0]) for result in results)
    network = small_network()
    assert torch.equal(enabled(network, x)[1:], enabled(network, x[1:]))


@pytest.mark.parametrize("norm", [nn.InstanceNorm3d, nn.BatchNorm3d, partial(nn.GroupNorm, 2)])
@pytest.mark.parametrize("source", ["bias", "input"])
def test_a_norm_bears_a_mean_of_1000_deviations(norm, source):
    options = {"track_running_stats": False} if norm is nn.BatchNorm3d else {}
    network = nn.Sequential(nn.Conv3d(1, 16, 3), norm(16, **options)).eval()
    x = torch.randn(2, 1, 20, 20, 20)
    if source == "bias":
        nn.init.constant_(network[0].bias, 600)
    else:
        nn.init.uniform_(network[0].weight, 0.99, 1.01)
        x += 200
    assert error_over_torchs(network, x) <= 1.5


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf, 3e38])
@pytest.mark.parametrize("where", ["input", "0.weight", "0.bias", "2.weight", "3.bias", "5.weight"])
def test_nan_and_infinity_reach_the_voxels_that_they_reach_in_torch(value, where):
    layers = [nn.Conv3d(16, 16, 3, padding=1), nn.ReLU(), nn.Conv3d(16, 16, 1), nn.BatchNorm3d(16)]
    network = nn.Sequential(*layers, nn.ReLU(), nn.Conv3d(16, 16, 3, 2, 1)).eval()
    x = volume(16)
    spoilt = (x if where == "input" else network.get_parameter(where).data).view(-1)
    spoilt[len(spoilt) // 2 + 3] = value
    ours, torchs = enabled(network, x), plain(network, x)
    for kind in (torch.isnan, torch.isposinf, torch.isneginf):
        assert torch.equal(kind(ours), kind(torchs))


def test_relu_gives_positive_zeros():
    result = enabled(nn.Sequential(nn.Conv3d(2, 4, 3), nn.ReLU()), volume())
    assert served("relu")
    assert not result.signbit().any()


@pytest.mark.parametrize(
    "layer",
    [
        nn.MaxPool3d(2),
        nn.AvgPool3d(2),
        nn.Upsample(scale_factor=2),
        nn.Upsample(scale_factor=2, mode="trilinear"),
        nn.ReplicationPad3d(1),
        nn.ConstantPad3d(1, 0),
        torch_volops.MaxPool3d(2),
        torch_volops.AvgPool3d(2),
        torch_volops.UpsamplingNearest3d(scale_factor=2),
        torch_volops.UpsamplingTrilinear3d(scale_factor=2),
        torch_volops.ReflectionPad3d(1),
        nn.PReLU(16, -0.5),
        nn.GELU(),
        nn.Dropout3d(),
        nn.ConvTranspose3d(16, 16, 3, 2, 1, 1),
    ],
    ids=lambda layer: f"{type(layer).__module__}.{layer}",
)
def test_a_layer_between_convolutions_stays_in_blocks(layer):
    network = nn.Sequential(block(2, 16), layer, block(16, 4)).eval()
    nn.init.normal_(network[0][1].weight)  # a negative scale turns a maximum into a minimum
    assert_agrees(network, volume())
    assert served("leaky_relu") == 2
    assert not left() and copies() == 1
