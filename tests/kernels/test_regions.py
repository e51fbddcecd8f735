"""The region ops and the median against SciPy, scikit-image and MONAI, and their worst inputs."""

import math
import random
from functools import partial

import numpy as np
import pytest
import torch

import torch_volops as tv
from devkit import backends, cases, draws
from devkit.comparisons import assert_same_bits
from devkit.memory import peak_megabytes
from devkit.recording import volops_calls
from devkit.specs import ours
from devkit.tolerances import DISTANCE
from tests.marks import require

RANKS = {6: 1, 18: 2, 26: 3}
SIZES = [(50, 60, 70), (3, 260, 190), (900, 5, 33)]


def blobs(size, labels=4):
    smooth = tv.gaussian_blur3d(torch.randn(size), 2.5)
    return (smooth / smooth.std() * 1.5 + torch.randn(size) / 4).round().clamp(0, labels - 1).byte()


@pytest.fixture(autouse=True)
def three_threads(threads):
    threads(3)


@pytest.mark.parametrize("size", SIZES)
def test_masks_equal_scipys(size, device):
    ndimage = require("scipy.ndimage")
    mask = blobs(size) > 0
    x = mask.to(device)
    for spacing in (1, (2.5, 0.7, 0.8)):
        inside, outside = (ndimage.distance_transform_edt(m, spacing) for m in (mask, ~mask))
        np.testing.assert_allclose(tv.distance_transform3d(x, spacing).cpu(), inside, DISTANCE)
        np.testing.assert_allclose(
            tv.distance_transform3d(x, spacing, signed=True).cpu(), outside - inside, DISTANCE
        )
    for connectivity, rank in RANKS.items():
        structure = ndimage.generate_binary_structure(3, rank)
        numbers, count = tv.connected_components3d(x, connectivity)
        expected, expected_count = ndimage.label(mask, structure)
        assert np.array_equal(numbers.cpu(), expected) and count == expected_count
        assert np.array_equal(
            tv.fill_holes3d(~x, connectivity).cpu(), ndimage.binary_fill_holes(~mask, structure)
        )


@pytest.mark.parametrize("size", SIZES)
def test_label_maps_equal_scikit_images(size):
    measure = require("skimage.measure")
    labels, image = blobs(size).numpy(), torch.randn(size).double().numpy()
    for connectivity, rank in RANKS.items():
        assert np.array_equal(
            tv.connected_components3d(labels, connectivity)[0],
            measure.label(labels, connectivity=rank),
        )
    table = tv.label_statistics3d(labels, image)
    for part in measure.regionprops(labels, image):
        count, start, stop, centroid, *of_image = (column[part.label] for column in table)
        assert (count, *start, *stop) == (part.area, *part.bbox)
        expected = part.intensity_mean, part.intensity_std, part.intensity_min, part.intensity_max
        np.testing.assert_allclose(
            [*centroid, *of_image], [*part.centroid, *expected], 1e-12, 1e-15
        )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.float32, torch.int64])
@pytest.mark.parametrize("size", [(41, 50, 65), (5, 1, 32), (1, 7, 4096)])
def test_noise_beside_long_runs(size, dtype):
    measure, ndimage = require("skimage.measure"), require("scipy.ndimage")
    noise = torch.randint(1, 4, size) * (torch.rand(size) < torch.rand(*size[:2], 1))
    labels = torch.where(torch.rand(*size[:2], 1) < 0.8, noise, blobs(size))
    for connectivity, rank in RANKS.items():
        numbers, _ = tv.connected_components3d(labels.to(dtype), connectivity)
        assert np.array_equal(numbers, measure.label(labels.numpy(), connectivity=rank))
        mask, structure = labels != 1, ndimage.generate_binary_structure(3, rank)
        filled = tv.fill_holes3d(mask.to(dtype), connectivity)
        assert np.array_equal(filled, ndimage.binary_fill_holes(mask, structure))


def test_metrics_equal_monais():
    metrics = require("monai.metrics")
    a, spacing = blobs((50, 60, 70)), (2.0, 0.8, 1.1)
    b = a.roll((2, -1, 3), (0, 1, 2)) * (torch.arange(70) < 50)
    pair = [(m == torch.arange(4).view(4, 1, 1, 1))[None].float() for m in (a, b)]
    expected = [
        metrics.compute_dice(*pair, include_background=False),
        metrics.compute_hausdorff_distance(*pair, spacing=spacing),
        metrics.compute_hausdorff_distance(*pair, percentile=95, spacing=spacing),
        metrics.compute_average_surface_distance(*pair, symmetric=True, spacing=spacing),
        metrics.compute_surface_dice(*pair, [1.6] * 3, spacing=spacing),
    ]
    actual = torch.stack(tv.surface_metrics3d(a, b, spacing, tolerance=1.6))[:, 1:]
    torch.testing.assert_close(actual.float(), torch.cat(expected))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32])
@pytest.mark.parametrize(
    ("border", "mode"),
    [
        ("replicate", "nearest"),
        ("reflect", "mirror"),
        ("symmetric", "reflect"),
        ("zeros", "constant"),
    ],
)
def test_median_equals_scipys(dtype, border, mode):
    ndimage = require("scipy.ndimage")
    x = (torch.rand(9, 14, 70) * 250).to(dtype).numpy()
    for size in (3, (1, 3, 3), 5, (7, 5, 9)):
        assert np.array_equal(
            tv.median_filter3d(x, size, padding_mode=border),
            ndimage.median_filter(x, size, mode=mode),
        )


@pytest.mark.parametrize("op", cases.REGIONS)
def test_cuda_on_the_host_gives_the_cpus_results(op):
    for seed in range(12):
        case = cases.draw_case(op, seed, volume=6000)
        call = ours(op, case.args | ({"return_indices": True} if "distance" in op else {}))
        with backends.using("cuda-on-host"):
            actual = call(case.x)
        # Only the image's sums have an order.
        rounding = 1e-12 if "image" in case.args else 0
        torch.testing.assert_close(
            actual, call(case.x), rtol=rounding, atol=100 * rounding, equal_nan=True
        )


@pytest.mark.parametrize("axis", range(3))
def test_distances_on_an_axis_of_100_000(axis, backend):
    """The lanes' nearest voxels lie far apart."""
    length, mask = 100_000, torch.ones(100_000, 1, 2, dtype=torch.bool)
    mask[0, 0, 0] = mask[-1, 0, 1] = False
    order = [[0, 1, 2], [1, 0, 2], [2, 1, 0]][axis]
    spacing = [(0.3, 1, 1e5)[a] for a in order]
    actual = tv.distance_transform3d(mask.permute(order).to(backend), spacing).permute(order)
    ramp = torch.arange(length, dtype=torch.float64) * 0.3
    np.testing.assert_allclose(actual[:, 0].cpu(), torch.stack([ramp, ramp.flip(0)], 1), DISTANCE)


def test_a_checkerboard_a_spiral_and_a_label_for_each_voxel(backend):
    board = (torch.ones(20, 20, 20).nonzero().sum(1) % 2).view(20, 20, 20).bool().to(backend)
    assert [tv.connected_components3d(board, n)[1].item() for n in RANKS] == [4000, 1, 1]
    assert tv.keep_largest3d(board, 2, 6).flatten().nonzero().flatten().tolist() == [1, 3]
    snake = torch.zeros(1, 201, 200, dtype=torch.bool, device=backend)
    snake[:, ::2] = snake[:, 1::4, -1] = snake[:, 3::4, 0] = True
    assert tv.connected_components3d(snake, 6)[1] == 1
    labels = torch.arange(8000, device=backend).view(20, 20, 20)
    assert torch.equal(tv.keep_largest3d(labels), labels)
    assert tv.label_statistics3d(labels).count.eq(1).all()
    assert tv.surface_metrics3d(labels, labels.flip(2)).hausdorff[1:20].tolist() == [
        abs(19 - 2 * w) for w in range(1, 20)
    ]


def test_a_tolerance_for_each_label(backend):
    maps = torch.randint(4, (2, 2, 3, 4, 5, 6), device=backend).repeat_interleave(3, -1)
    tolerances = [0, 0.5, 2, 1, 7]
    each = partial(tv.surface_metrics3d, spacing=(1, 2, 0.5), num_labels=5)
    actual = each(*maps, tolerance=np.float32(tolerances))
    for label, tolerance in enumerate(tolerances):
        for ours_, theirs in zip(actual, each(*maps, tolerance=tolerance), strict=True):
            assert_same_bits(ours_[..., label], theirs[..., label])
    assert_same_bits(torch.vmap(partial(each, tolerance=tolerances))(*maps)[4], actual[4])


def test_spacing_gives_centroids_and_sigmas_their_units():
    x, spacing = torch.randint(3, (4, 5, 6)), np.float32([2, 0.5, 4])
    centroids = tv.label_statistics3d(x, spacing=spacing).centroid
    torch.testing.assert_close(
        centroids[2], (x == 2).nonzero().double().mean(0) * torch.tensor(spacing)
    )
    assert torch.equal(
        tv.gaussian_blur3d(x * 1.0, 2, spacing=spacing), tv.gaussian_blur3d(x * 1.0, (1, 4, 0.5))
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_median_under_any_footprint(seed):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 9 if seed % 4 == 0 else 4) for _ in range(3)]
    footprint = tv.ball(2) if seed == 1 else torch.rand(sizes) < rng.choice([0.7, 2])
    footprint[0, 0, 0], x = True, torch.randn(2, 2, 5, 6, 37) * 50
    x = x.to(rng.choice([torch.float16, torch.float32, torch.float64, torch.int8, torch.int16]))
    pads = [pad for n in footprint.shape[::-1] for pad in (n // 2, (n - 1) // 2)]
    windows = torch.nn.functional.pad(x.double(), pads, "replicate")
    for axis, length in enumerate(footprint.shape, 2):
        windows = windows.unfold(axis, length, 1)
    expected = windows[..., footprint].sort().values[..., footprint.sum() // 2]
    assert torch.equal(tv.median_filter3d(x, footprint), expected.to(x.dtype))
    x = torch.randn(3, 4, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        partial(tv.median_filter3d, kernel_size=footprint), x, fast_mode=True
    )


def test_the_default_rows_go_through_the_largest_label():
    labels = torch.tensor([[[math.nan, -3, 2, 4.5]]])
    assert tv.label_statistics3d(labels).count.tolist() == [1, 0, 1, 0, 0]
    assert tv.surface_metrics3d(labels * 0, labels).dice.shape == (5,)


def test_memory_is_at_most_four_bytes_a_voxel_beyond_the_result():
    labels = tv.resize_labels3d(blobs((20, 20, 20)), 200)
    for call, result_bytes in (
        (tv.distance_transform3d, 4),
        (tv.connected_components3d, 4),
        (tv.keep_largest3d, 1),
        (tv.fill_holes3d, 1),
        (tv.median_filter3d, 1),
        (lambda x: tv.label_statistics3d(x, x), 0),
        (lambda x: tv.surface_metrics3d(x, x.mT), 0),
    ):
        assert peak_megabytes(lambda call=call: call(labels)) < (4 + result_bytes) * 8e6 / 2**20


@pytest.mark.parametrize(
    "ball",
    [
        tv.ball(7),
        tv.ball(9.5).numpy(),
        tv.ball(6, np.float32([0.9, 0.6, 0.75])).clone(),
        tv.ball(25),
    ],
    ids=range(4),
)
def test_a_large_ball_on_a_mask_gives_the_voxels_of_its_boxes(ball):
    rng = random.Random(0)
    for label in (True, 255):
        mask = (
            draws.label_map(rng, (2, 18, 20, 24), torch.bool)
            & (torch.rand(24) < 0.1)
            & (torch.rand(20, 1) < 0.1)
        )
        mask[1] = False
        for morph, x in ((tv.dilate3d, mask), (tv.erode3d, ~mask)):
            x = x if label is True else x.byte() * label
            full = torch.full_like(x, label)
            assert "volops::distance_transform3d" in volops_calls(partial(morph, full, ball))
            assert_same_bits(morph(x, ball), morph(x.float(), ball).to(x.dtype))


def test_other_footprints_and_label_maps_keep_their_boxes():
    dented, labels = tv.ball(7), blobs((16, 16, 16))
    dented[7, 7, 6::2] = False
    for x, footprint in ((labels, tv.ball(7)), (labels > 2, dented)):
        assert torch.equal(tv.dilate3d(x, footprint).float(), tv.dilate3d(x.float(), footprint))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("spacing must be.*got 0", lambda x: tv.distance_transform3d(x, (1, 0, 1))),
        ("spacing must be.*got nan", lambda x: tv.surface_metrics3d(x, x, math.nan)),
        ("connectivity must be 6, 18 or 26, got 3", lambda x: tv.fill_holes3d(x, 3)),
        ("count must be", lambda x: tv.keep_largest3d(x, -1)),
        ("min_size must be an int", lambda x: tv.remove_small3d(x, 1.5)),
        ("largest label must be under", lambda x: tv.label_statistics3d(x * 2**40)),
        ("num_labels must be", lambda x: tv.label_statistics3d(x, num_labels=2**40)),
        ("image must have shape", lambda x: tv.label_statistics3d(x, x[1:])),
        ("target must have shape", lambda x: tv.surface_metrics3d(x, x[None])),
        ("percentile must be", lambda x: tv.surface_metrics3d(x, x, percentile=101)),
        ("each of the 2 rows", lambda x: tv.surface_metrics3d(x, x, tolerance=[1])),
        ("tolerance must be", lambda x: tv.surface_metrics3d(x, x, tolerance=[1, -1])),
        ("spacing must be positive", lambda x: tv.label_statistics3d(x, spacing=0)),
        (r"of shape \[2, 3, 4\]$", lambda x: tv.gaussian_blur3d(x, x)),
        (r"of shape \[2, 3, 4\]$", lambda x: tv.remove_small3d(x, x.numpy())),
        (r"of shape \[3, 4\]$", lambda x: tv.median_filter3d(x, x[0])),
        ("kernel_size must be odd", lambda x: tv.median_filter3d(x, (3, 4, 3))),
    ],
)
def test_messages(message, call):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=f"torch_volops: .*{message}"):
        call(torch.ones(2, 3, 4, dtype=torch.int64))
