"""Resizing against torch and SciPy, and the rules for ties, NaN and integers."""

import math
import random
from itertools import product

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional

import torch_volops as tv
from devkit.memory import peak_megabytes
from tests.marks import require


def along_w(*values, **options):
    return torch.tensor(values, **options).view(1, 1, -1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("mode", "antialias"), [("cubic", False), ("cubic", True), ("linear", True)]
)
def test_planes_equal_torchs(mode, antialias, dtype):
    rng = random.Random(0)
    for _ in range(150):
        x = torch.randn(1, 2, 1, rng.randint(2, 30), rng.randint(2, 30), dtype=dtype)
        name, value = rng.choice(
            [
                ("size", [rng.randint(2, 40), rng.randint(2, 40)]),
                ("scale_factor", [rng.uniform(0.6, 3), 1.7]),
            ]
        )
        if name == "scale_factor" and int(x.shape[3] * value[0]) == x.shape[3]:
            value[0] = 1.0  # torch would move the voxels of an axis that we copy
        options = {"align_corners": rng.random() < 0.3, "antialias": antialias}
        expected = functional.interpolate(x[:, :, 0], **{name: value}, mode=f"bi{mode}", **options)
        actual = tv.resize3d(x, **{name: [1, *value]}, mode=mode, **options)[:, :, 0]
        rounding = 2e-5 if dtype == torch.float32 else 1e-12
        assert (actual - expected).abs().max() <= rounding, (x.shape, value, options)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("size", [(11, 90, 7), (1, 3, 64), (5, 40, 20)])
def test_spline_equals_scipys(size, align_corners):
    ndimage = require("scipy.ndimage")
    x = torch.randn(5, 40, 3, dtype=torch.float64)
    factors = [out / n for out, n in zip(size, x.shape, strict=True)]
    expected = torch.from_numpy(
        ndimage.zoom(x, factors, order=3, mode="nearest", grid_mode=not align_corners)
    )
    for dtype, rounding in ((torch.float64, 1e-11), (torch.float32, 3e-6)):
        actual = tv.resize3d(x.to(dtype), size, mode="spline", align_corners=align_corners)
        torch.testing.assert_close(actual.double(), expected, rtol=0, atol=rounding)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_with_aligned_corners_equals_scipys(backend, mode):
    ndimage = require("scipy.ndimage")
    for n, out in product(range(1, 16), range(1, 32)):
        x = along_w(*range(n))
        expected = ndimage.zoom(x, (1, 1, out / n), order=0, mode="nearest").tolist()
        for resize in (tv.resize3d, tv.resize_labels3d):
            assert (
                resize(x.to(backend), (1, 1, out), mode=mode, align_corners=True).tolist()
                == expected
            )


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "cubic", "spline", "area"])
def test_an_axis_that_keeps_its_length_is_copied(mode):
    x = torch.randn(20, 3, 3)
    x[4, 1, 1] = math.nan
    torch.testing.assert_close(
        tv.resize3d(x, None, 5 / 4.8, mode=mode), x, rtol=0, atol=0, equal_nan=True
    )


def test_antialias_leaves_a_nearest_axis_alone():
    x = torch.randn(1, 1, 9, 20, 20)
    slices = functional.interpolate(x, (4, 20, 20), mode="nearest-exact")[0]
    expected = functional.interpolate(slices, (7, 8), mode="bilinear", antialias=True)
    mode = ("nearest-exact", "linear", "linear")
    torch.testing.assert_close(tv.resize3d(x, (4, 7, 8), mode=mode, antialias=True)[0], expected)


@pytest.mark.parametrize("options", [{"mode": ("spline", "cubic", "area")}, {"antialias": True}])
def test_derivatives(options, device):
    layer = tv.Resize3d((7, 3, 4), **options)
    x = torch.randn(1, 2, 4, 5, 9, dtype=torch.float64, device=device, requires_grad=True)
    assert gradcheck(layer, x, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(layer, x, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int32, torch.uint64])
def test_integers_round_half_to_even_and_saturate(backend, dtype):
    x = along_w(0, 1, 1, 2, 2, 3, dtype=dtype, device=backend)
    assert tv.resize3d(x, (1, 1, 3)).flatten().tolist() == [0, 2, 2]
    low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    step = tv.resize3d(
        along_w(low, low, high, high, dtype=dtype, device=backend), (1, 1, 8), mode="cubic"
    )
    assert step.flatten().tolist()[1:3] + step.flatten().tolist()[5:7] == [low, low, high, high]


@pytest.mark.parametrize("rare", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("mode", ["linear", ("nearest", "linear", "linear")])
@pytest.mark.parametrize("scale", [(3, 3, 3), (1, 2, 0.5)])
def test_argmax_follows_nan_and_infinities(backend, rare, mode, scale):
    x = torch.randint(4, (1, 5, 4, 6, 20), device=backend).float()
    x[torch.rand(x.shape) < 0.01] = rare
    resized = tv.resize3d(x, None, scale, mode=mode)
    labels = tv.resize_argmax3d(x, None, scale, mode=mode).long()
    torch.testing.assert_close(resized.gather(1, labels), resized.amax(1, True), equal_nan=True)
    spoilt = resized.isnan().any(1, True)
    assert torch.equal(labels[spoilt], resized.argmax(1, True)[spoilt])


@pytest.mark.parametrize(
    ("classes", "dtype"), [(256, torch.uint8), (257, torch.int16), (40_000, torch.int32)]
)
def test_argmax_ties_and_dtypes(backend, classes, dtype):
    x = torch.zeros(classes, 1, 1, 2, device=backend)
    x[-2:, ..., 1] = 1
    labels = tv.resize_argmax3d(x, (1, 1, 4))
    assert (labels.dtype, labels.flatten().tolist()) == (dtype, [0, *[classes - 2] * 3])
    assert torch.equal(tv.resize_argmax3d(x, (1, 1, 4), dtype=torch.int64), labels.long())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_argmax_of_rounded_logits(backend, dtype):
    x = (torch.randn(1, 6, 5, 6, 20, device=backend) / 50 + 1).to(dtype)
    labels = torch.ops.volops.resize_argmax3d(x, [10, 12, 40], round_logits=True)
    assert torch.equal(labels.long(), tv.resize3d(x, (10, 12, 40)).argmax(1, True))


@pytest.mark.parametrize("shift", [0, 2**40, 0.5, np.float64(2**-40)])
def test_label_ties(backend, shift):
    def centre(*corners):
        return (
            tv.resize_labels3d(
                torch.tensor([corner + shift for corner in corners], device=backend).view(2, 2, 2),
                1,
            ).item()
            - shift
        )

    assert centre(1, 1, 1, 1, 2, 2, 2, 2) == 2
    assert centre(2, 2, 2, 2, 1, 1, 1, 1) == 1
    assert centre(3, 2, 2, 2, -1, -1, -1, 3) == -1


def test_memory_is_little_more_than_the_output():
    logits = torch.randn(1, 40, 64, 64, 64).half()
    labels = logits.argmax(1, True).byte()
    for call in (
        lambda: tv.resize_argmax3d(logits, 256),
        lambda: tv.resize_labels3d(labels, 256),
        lambda: tv.resize3d(labels, 256, mode="spline"),
    ):
        assert peak_megabytes(call) < 16 + 16
