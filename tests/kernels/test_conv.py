"""The kernels behind networks: every variant, forced, on every set of them that can run here."""

from random import Random

import pytest
import torch
from torch.nn import functional as F

from devkit import backends, conv_cases
from devkit.spoiling import spoil
from torch_volops._native import library

pytestmark = pytest.mark.skipif(not library.NETWORK_INSTRUCTION_SET, reason="needs FMA")
every_variant = pytest.mark.parametrize("variant", conv_cases.variants())


def convolve(x, weight, stride=1):
    """Padded, by the variant that the table chooses."""
    taps = weight.shape[2:]
    target = torch.empty(len(x), len(weight), *(-(-n // stride) for n in x.shape[2:]))
    arguments = weight.flatten(2), taps, [stride], [n // 2 for n in taps], False, target
    moments = torch.ops.volops._convolve_features([x], [x.shape[1]], None, *arguments, None, None)
    return target, moments


@every_variant
@pytest.mark.quick
def test_forced_variant_is_right_and_has_the_same_bits_everywhere(variant, threads):
    first = 100 * conv_cases.variants().index(variant)
    for seed in range(first, first + (60 if variant == "conv/direct" else 20)):
        case, results = conv_cases.draw(seed, variant), []
        for kernels, count in zip(backends.NETWORKS * 2, (1, 3, 16, 2), strict=False):
            threads(count)
            with backends.using_for_networks(kernels), library.forcing(variant) as jobs:
                case.target.fill_(torch.nan)
                results.append(conv_cases.run(case))
                assert jobs() == 1
        with library.forcing(variant):
            conv_cases.check(case)
        torch.testing.assert_close(results[1:], results[:-1], rtol=0, atol=0)


@pytest.mark.parametrize("variant", ["conv/winograd_4x4x4", "conv/direct"])
def test_a_target_that_outgrows_the_caches(variant):
    x, weight = torch.randn(1, 9, 31, 61, 70), torch.randn(17, 9, 3, 3, 3)
    with library.forcing(variant):
        result, _ = convolve(x, weight)
    torch.testing.assert_close(result, F.conv3d(x, weight, padding=1), rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("channels", "side", "taps", "stride"),
    [
        (9, 16, (3, 3, 3), 1),
        (9, 48, (3, 3, 3), 1),
        (16, 40, (3, 3, 3), 1),
        (32, 16, (3, 3, 3), 1),
        (32, 28, (3, 3, 3), 1),
        (32, 28, (3, 3, 3), 2),
        (16, 40, (1, 3, 3), 1),
        (64, 16, (1, 3, 3), 1),
        (128, 12, (3, 3, 3), 1),
        (640, 4, (3, 3, 3), 1),
        (256, 8, (1, 1, 1), 1),
    ],
)
def test_a_layer_has_at_most_three_times_torchs_error(channels, side, taps, stride):
    weight, padding = torch.randn(32, channels, *taps), [n // 2 for n in taps]
    for x in (noise := torch.randn(1, channels, side, side, side), noise.relu(), noise + 10):
        exact = F.conv3d(x.double(), weight.double(), None, stride, padding)
        torchs = (F.conv3d(x, weight, None, stride, padding) - exact).norm()
        assert (convolve(x, weight, stride)[0] - exact).norm() <= 3 * torchs


@pytest.mark.parametrize(("channels", "is_whole"), [(1, False), (8, False), (32, True)])
def test_counts_and_filters_keep_their_zeros(channels, is_whole):
    x = (torch.rand(1, channels, 32, 32, 32) < 0.01 / channels).float()
    weight = torch.randint(1, 4, (16, channels, 3, 3, 3)) / (1 if is_whole else 7)
    result, exact = convolve(x, weight)[0], F.conv3d(x.double(), weight.double(), padding=1)
    assert torch.equal(result == 0, exact == 0)
    assert not is_whole or torch.equal(result, exact)


def test_the_variance_survives_a_large_mean():
    x = torch.randn(1, 3, 20, 30, 40) + torch.tensor([1e3, -1e4, 0]).view(3, 1, 1, 1)
    mean, variance = torch.ops.volops._add_features([x], [3], None, 1, None, None)
    torch.testing.assert_close(mean, x.double().mean((2, 3, 4)), rtol=0, atol=1e-7)
    torch.testing.assert_close(variance, x.double().var((2, 3, 4), correction=0), rtol=1e-6, atol=0)


@pytest.mark.parametrize("flushes", [False, True])
def test_the_callers_floating_point_mode_neither_counts_nor_changes(flushes, threads):
    threads(2)
    x, weight = torch.full((1, 16, 8, 8, 8), 1e-40), torch.rand(16, 16, 3, 3, 3)
    tiny = torch.full((1 << 17,), 1e-20)
    torch.set_flush_denormal(flushes)
    try:
        before = (tiny * tiny).view(torch.int32)
        assert not convolve(x, weight)[0].view(torch.int32).any()
        assert torch.equal((tiny * tiny).view(torch.int32), before)
    finally:
        torch.set_flush_denormal(False)


@every_variant
def test_spoilt_arguments_are_refused_or_harmless(variant):
    refusals = 0
    for seed in range(30):
        case = conv_cases.draw(seed // 6, variant)
        try:
            with library.forcing(variant):
                case.op(*spoil(Random(seed), case.arguments))
        except RuntimeError as error:
            assert str(error).startswith("torch_volops: ")
            refusals += 1
    assert refusals
