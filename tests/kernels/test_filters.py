"""Blur and morphology against SciPy and against their definitions."""

import math
import random
from functools import partial

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import torch_volops as tv
from devkit import cases
from devkit.recording import volops_calls
from tests.marks import needs_tracer, require
from tests.processes import run_code
from torch_volops._native.footprints import as_ball, boxes_of, footprint_of

BORDERS = {"replicate": "nearest", "reflect": "mirror", "symmetric": "reflect", "zeros": "constant"}


@pytest.mark.parametrize("padding_mode", BORDERS)
@pytest.mark.parametrize("sigma", [2, (0, 0.7, 9), (30, 1, 0)])
def test_blur_equals_scipys(padding_mode, sigma):
    ndimage = require("scipy.ndimage")
    for shape in [(9, 20, 31), (1, 2, 3)]:
        x = torch.randn(shape, dtype=torch.float64)
        expected = torch.from_numpy(ndimage.gaussian_filter(x, sigma, mode=BORDERS[padding_mode]))
        torch.testing.assert_close(
            tv.gaussian_blur3d(x, sigma, padding_mode=padding_mode), expected
        )


def test_blur_needs_a_few_planes():
    # In a fresh process, so that the heap and threads of earlier tests do not count.
    run_code("""
        import torch, torch_volops as tv
        from devkit.memory import peak_megabytes
        x = torch.randn(200, 200, 200)
        assert peak_megabytes(lambda: tv.gaussian_blur3d(x, 2)) < x.nbytes / 2**20 + 8
    """)


@pytest.mark.parametrize("kernel", [7, 31])
def test_box_means_neither_drift_nor_spread_a_nan(backend, kernel):
    x = torch.ones(1, 40, 40, 70, device=backend)
    x[0, 0, 0, 0], x[0, -1, -1, -1] = 1e30, math.nan
    means = tv.avg_pool3d(x, kernel, 1)
    assert means.isnan().sum() == 1
    assert (means == 1).sum() == means.numel() - 2


def by_definition(x, footprint, minimum):
    """The extreme over shifted copies, where there is any."""
    values, centre = x.numpy(), np.array(footprint.shape) // 2
    info = None if x.is_floating_point() or x.dtype == torch.bool else np.iinfo(values.dtype)
    worst = (
        (info.max if minimum else info.min)
        if info
        else minimum
        if x.dtype == torch.bool
        else math.inf * (2 * minimum - 1)
    )
    padded, (d, h, w) = (
        np.pad(values, 8, constant_values=np.array(worst, values.dtype)),
        values.shape,
    )
    shifts = (footprint.nonzero().numpy() - centre) * (1 if minimum else -1) + 8
    copies = np.stack([padded[i : i + d, j : j + h, k : k + w] for i, j, k in shifts])
    return copies.min(0) if minimum else copies.max(0)


def test_any_footprint(device):
    rng = random.Random(0)
    for _ in range(150):
        dtype = rng.choice(
            [torch.float32, torch.float16, *cases.INTEGERS, torch.uint16, torch.uint32]
        )
        x = cases.draw_values(rng, [rng.randint(1, 9) for _ in range(3)], dtype, True)
        footprint = torch.rand([rng.randint(1, 6) for _ in range(3)]) < rng.choice([0.1, 0.6, 0.95])
        footprint.view(-1)[rng.randrange(footprint.numel())] = True
        for function, minimum in ((tv.dilate3d, False), (tv.erode3d, True)):
            actual = function(x.to(device), footprint).cpu().numpy()
            np.testing.assert_array_equal(actual, by_definition(x, footprint, minimum), strict=True)


@pytest.mark.parametrize(
    "footprint", [2, (4, 1, 3), tv.ball(2.5), torch.eye(4, 6).bool().repeat(2, 1, 1)], ids=type
)
def test_morphology_equals_scipys(footprint):
    ndimage = require("scipy.ndimage")
    x = torch.randn(8, 9, 10)
    options = {"footprint" if torch.is_tensor(footprint) else "size": footprint, "mode": "constant"}
    dilate = partial(ndimage.grey_dilation, cval=-math.inf, **options)
    erode = partial(ndimage.grey_erosion, cval=math.inf, **options)
    opened, closed = tv.opening3d(x, footprint), tv.closing3d(x, footprint)
    np.testing.assert_array_equal(opened, dilate(erode(x.numpy())))
    np.testing.assert_array_equal(closed, erode(dilate(x.numpy())))
    assert (opened <= x).all() and (x <= closed).all()


@pytest.mark.parametrize(
    "call",
    [
        partial(tv.opening3d, footprint=tv.ball(1.5)),
        partial(tv.dilate3d, footprint=torch.tensor([[[True, True, False, False, True]]])),
        partial(tv.gaussian_blur3d, sigma=1.5, padding_mode="reflect"),
    ],
)
def test_derivatives(call, device):
    x = torch.randn(1, 2, 4, 5, 6, dtype=torch.float64, device=device, requires_grad=True)
    assert gradcheck(call, x, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(call, x, fast_mode=True)


def test_a_footprint_is_clipped_to_what_can_reach():
    x, corner = torch.randn(8, 8, 8), torch.zeros(99, 99, 99, dtype=torch.bool)
    assert boxes_of(footprint_of(tv.ball(100), x.shape)) == [((-7, 7),) * 3]
    assert tv.dilate3d(x, tv.ball(100)).eq(x.max()).all()
    corner[0, 0, 0] = True
    assert tv.erode3d(x, corner).eq(math.inf).all()


def test_one_sign_of_zero(threads):
    x = torch.zeros(40, 40, 67).copysign(torch.randn(40, 40, 67))
    expected = tv.dilate3d(x.clone().requires_grad_(), tv.ball(1)).signbit()
    for count in (1, 2, 3):
        threads(count)
        assert torch.equal(tv.dilate3d(x, tv.ball(1)).signbit(), expected)


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.float32])
@needs_tracer
def test_tracing_a_footprint(dtype):
    def erode(x):
        return tv.erode3d(x, [[[1, 0, 0, 1, 1]], [[0, 1, 1, 0, 0]]])

    x = torch.randint(60_000, (4, 5, 9)).to(dtype)
    assert torch.equal(torch.jit.trace(erode, x[:2, :2, :2])(x), erode(x))


def test_balls():
    assert [tv.ball(radius).sum().item() for radius in (0, 1, 1.5, 2, 5)] == [1, 7, 19, 33, 515]
    assert tv.ball(4, np.float32([0.8, 0.8, 0.8])).sum() == 515
    assert tv.ball(0.3, (0.1, 0.2, 0.4)).shape == (7, 3, 1)
    for radius in (5, 10, 20):
        assert len(boxes_of(footprint_of(tv.ball(radius)))) <= radius**2


@pytest.mark.parametrize("seed", range(40))
def test_a_ball_is_known_by_its_voxels_alone(seed):
    numbers = np.random.default_rng(seed)
    spacing = numbers.uniform(0.3, 3, 3) if seed % 2 else numbers.choice([0.5, 1, 1.5, 3], 3)
    ball = tv.ball(numbers.integers(4, 10), spacing).numpy()
    steps, radius = as_ball(footprint_of(ball), (99, 99, 99))
    wider = np.pad(ball, 2)
    offsets = np.moveaxis(np.indices(wider.shape), 0, -1) - np.array(wider.shape) // 2
    assert np.array_equal(np.linalg.norm(offsets * steps, axis=-1) < radius, wider)


def test_boxes_and_octahedra_are_no_balls():
    steps = abs(np.indices((19, 19, 19)) - 9).sum(0)
    for footprint in (steps <= 9, steps >= 0):
        assert as_ball(footprint_of(footprint), (99, 99, 99)) is None


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8])
def test_a_mask_under_a_small_footprint_is_read_voxel_by_voxel(dtype):
    mask, footprint = (torch.rand(2, 9, 10, 40) < 0.5).to(dtype), torch.rand(2, 3, 4) < 0.5
    for morph in (tv.dilate3d, tv.erode3d):
        assert volops_calls(partial(morph, mask, footprint)) == {"volops::_stencil3d"}
        assert torch.equal(
            morph(mask, footprint).float(), morph(mask.float(), footprint).clip(0, 1)
        )
