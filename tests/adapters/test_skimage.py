"""scikit-image's results under its adapter, ties included."""

import heapq
import os
import warnings

import numpy as np
import pytest

from tests.adapters.comparing import blobs, with_and_without
from tests.marks import require
from tests.processes import launch, python
from torch_volops import skimage as adapter

require("skimage")
import skimage.feature.corner
import skimage.feature.peak
import skimage.morphology.misc
import skimage.segmentation._clear_border
import skimage.segmentation._watershed
from scipy import ndimage
from skimage import feature, filters, measure, morphology

SEEDS = range(int(os.environ.get("VOLOPS_TEST_CASES", 6)))
segmentation = skimage.segmentation


def labels_for(seed):
    """In two and three dimensions, several dtypes, and either order."""
    size = (34, 40, 36) if seed % 3 else (20, 190, 200)
    labels = blobs(seed, size=size).numpy()[... if seed % 3 else 11]
    return np.asarray(labels, ["i8", "u1", "i4", "u2"][seed % 4], "CF"[seed % 5 == 4])


def assert_served_alike(call):
    ours, theirs, reasons = with_and_without(adapter, call)
    np.testing.assert_array_equal(ours, theirs, strict=True)
    assert "" in reasons and ours.flags.c_contiguous == theirs.flags.c_contiguous, reasons
    return ours


@pytest.mark.parametrize("seed", SEEDS)
def test_components_and_their_cleaning(seed):
    labels = labels_for(seed)
    steps, mask = 1 + seed % labels.ndim, labels > 2
    parts = assert_served_alike(lambda: measure._label.label(labels, connectivity=steps))
    for image in (labels, mask):
        assert_served_alike(lambda x=image: segmentation._clear_border.clear_border(x, seed % 3))
    assert_served_alike(lambda: segmentation._clear_border.clear_border(labels, mask=labels != 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        for image, size in (
            (mask, 9),
            (parts % 900, 30),
            (labels, np.bincount(labels.flat)[1] + 1),
        ):
            assert_served_alike(
                lambda x=image, n=size: morphology.remove_small_objects(x, n, steps)
            )
        assert_served_alike(lambda: morphology.remove_small_holes(mask, 20, steps))


def flooded(image, markers):
    """A plain watershed with six neighbours, for an image without ties."""
    labels = markers.copy()
    front = [(image[at], 0, at) for at in zip(*markers.nonzero(), strict=True)]
    heapq.heapify(front)
    steps, age = [*-np.eye(3, dtype=int), *np.eye(3, dtype=int)[::-1]], 0
    while front:
        level, _, at = heapq.heappop(front)
        for near in (tuple((at + step).clip(0, np.array(image.shape) - 1)) for step in steps):
            if not labels[near]:
                labels[near], age = labels[at], age + 1
                heapq.heappush(front, (max(image[near], level), age, near))
    return labels


def test_the_watershed_floods_as_a_plain_one_does():
    numbers = np.random.default_rng(0)
    image = numbers.random((32, 32, 32))
    markers = numbers.integers(1, 9, image.shape) * (numbers.random(image.shape) < 0.002)
    ours = assert_served_alike(lambda: segmentation._watershed.watershed(image, markers))
    assert np.array_equal(ours, flooded(image, markers))


@pytest.mark.parametrize("seed", SEEDS)
def test_peaks_and_the_watershed_break_ties_alike(seed):
    labels = np.ascontiguousarray(labels_for(seed))
    depth = ndimage.distance_transform_edt(labels > 1).astype(["f8", "f4", "i2"][seed // 2 % 3])
    options = {"labels": labels.astype(int)} if seed % 2 else {"num_peaks": 200}
    peaks = assert_served_alike(lambda: feature.peak_local_max(depth, 2 + seed % 2, **options))
    markers = np.zeros(labels.shape, ["i4", "u2"][seed % 2])
    markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
    for given, mask in ((markers, labels > 1), (markers, None), (None, labels > 1), (40, None)):
        arguments = -depth, given, 1 + seed % labels.ndim, None, mask
        assert_served_alike(lambda a=arguments: segmentation._watershed.watershed(*a))


def symmetric(eigenvalues):
    turns = np.linalg.qr(np.random.default_rng(0).normal(size=(*eigenvalues.shape, 3)))[0]
    matrices = (turns * eigenvalues[..., None, :]) @ turns.swapaxes(-1, -2)
    return [matrices[..., i, j] for i, j in zip(*np.triu_indices(3), strict=True)]


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_eigenvalues_are_found_also_where_they_meet(scale):
    numbers, shape = np.random.default_rng(0), (33, 35, 37, 3)
    near = numbers.integers(-1, 2, shape) + numbers.normal(size=shape) * 0.1 ** numbers.uniform(
        0, 17, shape
    )
    entries = [entry * scale for entry in symmetric(near)]
    ours, theirs, reasons = with_and_without(
        adapter, lambda: feature.hessian_matrix_eigvals(entries)
    )
    assert reasons == {""}
    rounding = 32 * np.finfo(float).eps * abs(near).max(-1)
    for expected in (theirs / scale, np.moveaxis(np.sort(near)[..., ::-1], -1, 0)):
        assert (abs(ours / scale - expected) <= rounding).all()


@pytest.mark.parametrize("name", ["frangi", "sato", "meijering"])
def test_ridges_keep_their_zeros(name):
    image = np.zeros((40, 41, 42), np.float32)
    image[:, 8:12, 9:12], image[25:, 25:, 22:] = 1, np.random.default_rng(0).random((15, 16, 20))
    call = getattr(filters, name)
    ours, theirs, reasons = with_and_without(
        adapter, lambda: call(image, [1.5], black_ridges=False)
    )
    assert reasons == {""} and np.array_equal(ours == 0, theirs == 0)
    np.testing.assert_array_max_ulp(ours, theirs, 4)


def test_what_is_not_finite_stays_with_scikit_image():
    image = np.random.default_rng(0).random((32, 33, 34))
    image[3, 4, 5], markers = np.nan, (image < 0.01).astype(int) * np.arange(34)
    for call in (
        lambda: feature.peak_local_max(image, threshold_abs=0),
        lambda: segmentation._watershed.watershed(image, markers),
    ):
        ours, theirs, reasons = with_and_without(adapter, call)
        assert np.array_equal(ours, theirs) and "" not in reasons


def test_a_launched_script_keeps_its_warnings_and_needs_no_torch():
    code = """if True:
        import sys, numpy as np
        from skimage.morphology import remove_small_objects

        assert not remove_small_objects(np.eye(200, dtype=bool), 2).any()
        assert "torch" not in sys.modules
    """
    done, served = launch("-c", code)
    assert served == {"skimage.remove_small_objects": 1}
    assert done.stderr.startswith(python("-c", code).stderr)
