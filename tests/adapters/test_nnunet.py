"""torch_volops.nnunet against the real nnU-Net, which this process leaves as it is."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.adapters.comparing import blobs, with_and_without
from tests.marks import require
from tests.processes import run_code
from torch_volops import nnunet
from torch_volops.nnunet import _export, _resampling

require("nnunetv2")
from batchgeneratorsv2.transforms.nnunet.random_binary_operator import (
    ApplyRandomBinaryOperatorTransform,
)
from batchgeneratorsv2.transforms.noise import gaussian_blur
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from nnunetv2.evaluation import evaluate_predictions
from nnunetv2.inference import export_prediction
from nnunetv2.postprocessing import remove_connected_components as components
from nnunetv2.preprocessing.resampling import default_resampling

from devkit import nnunet_parts, volumes

COARSE = (20, 24, 22)


@pytest.fixture(scope="module")
def logits():
    return volumes.brain_logits(COARSE, 8)[0]


@pytest.mark.parametrize("seed", range(40))
def test_resampling_has_nnunets_bits(seed):
    rng, labels = random.Random(seed), blobs(seed, size=COARSE).numpy()
    data, is_seg = np.stack([labels, labels[::-1]])[: rng.choice([1, 2])], seed % 3 == 0
    if is_seg:
        data = (data - 1).astype(rng.choice(["i1", "f4"]))
    else:
        data = (data * rng.choice([85, 0.1])).astype(rng.choice(["f2", "f4", "f4", "f8", "i2"]))
    size = [round(n * rng.choice([0.5, 2 / 3, 0.75, 1.37, 1.5, 2])) for n in COARSE]
    size[0] = rng.choice([size[0], COARSE[0]])
    axis = rng.choice([None, None, 0, 1, 2])
    options = {
        "order": rng.choice([0, 1, 1] if is_seg else [0, 1, 3, 3]),
        "order_z": 0 if is_seg else rng.choice([0, 0, 1, 3]),
        "do_separate_z": axis is not None,
    }

    def resample():
        return default_resampling.resample_data_or_seg(data, size, is_seg, axis, **options)

    actual, expected, reasons = with_and_without(nnunet, resample)
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert reasons == {""} and actual.flags.c_contiguous


def test_a_nan_stays_put_when_only_the_slice_count_changes():
    data = np.random.default_rng(0).random((1, 4, 64, 64), np.float32)
    data[0, 1, 2, 3] = np.nan
    actual = _resampling.resample(None, data, (8, 64, 64), axis=0, do_separate_z=True)
    assert np.isnan(actual).sum() == 2


@pytest.mark.parametrize("regions", [False, True])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (5, 1, 1)])
@pytest.mark.parametrize("size", [(50, 61, 47), (30, 36, 33), (40, 48, 11)])
def test_export(logits, regions, spacing, size):
    original = export_prediction.convert_predicted_logits_to_segmentation_with_correct_shape
    rest = nnunet_parts.export_arguments(8, size, spacing, regions)
    # Close scores, as an untrained network gives, make the rounding to float16 show.
    close = logits if regions else torch.randn_like(logits) / 10 + 1
    level = (blobs(0, 7, COARSE) == torch.arange(8).view(8, 1, 1, 1)) * 9.4 - 4.7
    for scores in (close.half(), level.half(), level):
        expected = original(scores, *rest)
        assert len(np.unique(expected)) > 2
        np.testing.assert_array_equal(
            _export.convert_logits(original, scores, *rest), expected, strict=True
        )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"border_mode_seg": "border"},
        {"mode_seg": "nearest", "padding_mode_image": "constant", "padding_value_image": 2},
    ],
)
@pytest.mark.parametrize("seed", range(6))
def test_augmentation(logits, options, seed):
    labels = blobs(seed, 1 + seed % 4, COARSE)[None].short()
    image, dims = logits[:2] if seed < 3 else labels * 85.0, 2 if seed % 3 == 2 else 3
    transform = nnunet_parts.spatial_transform(SpatialTransform, (30, 28, 26)[-dims:], **options)
    if seed % 2:  # every point then lies midway between voxels
        transform.p_rotation, transform.scaling = 0, (2, 2)
    given = {"image": image, "segmentation": labels}
    given = {key: x if dims == 3 else x[0] for key, x in given.items()}
    actual, expected, reasons = with_and_without(nnunet, lambda: transform(**given))
    rounding = 1e-4 if dims == 2 and seed < 3 else 0
    torch.testing.assert_close(actual["image"], expected["image"], rtol=0, atol=rounding)
    assert torch.equal(actual["segmentation"], expected["segmentation"]) and "" in reasons


@pytest.mark.parametrize("seed", range(6))
def test_the_cascades_operators(seed):
    masks = (blobs(seed) == torch.arange(1, 4).view(3, 1, 1, 1)).float()
    masks[0, :15], masks[1, :, 14:], masks[2, ..., : 9 * seed] = 0, 0, 0

    def operate():
        return ApplyRandomBinaryOperatorTransform((0, 1, 2), strel_size=(1, 8))(image=masks.clone())

    actual, expected, reasons = with_and_without(nnunet, operate)
    assert torch.equal(actual["image"], expected["image"]) and reasons == {""}


@pytest.mark.parametrize("sigma", [0.5, 0.83, 1.7])
def test_blur(sigma):
    x = torch.randn(1, 34, 40, 36)

    def blur():
        return [gaussian_blur.blur_dimension(x, sigma, axis) for axis in range(3)]

    actual, expected, reasons = with_and_without(nnunet, blur)
    torch.testing.assert_close(actual, expected)
    assert reasons == {""}
    x.fill_(255)
    assert all(map(torch.equal, *with_and_without(nnunet, blur)[:2]))


@pytest.mark.parametrize(("chosen", "left"), [(1, 54), ([(1, 2), 3], 0), (9, 66)])
def test_components_that_tie_are_all_kept(chosen, left):
    labels = np.zeros((34, 40, 36), np.uint8)
    labels[:3, :3, :3], labels[9:12, :3, :3], labels[20:22, :2, :3], labels[30] = 1, 1, 1, 2

    def keep():
        return components.remove_all_but_largest_component_from_segmentation(labels, chosen, 5)

    actual, expected, reasons = with_and_without(nnunet, keep)
    assert np.array_equal(actual, expected) and (actual == 1).sum() == left and reasons == {""}


@pytest.mark.parametrize("ignored", [None, 3])
def test_scores(ignored):
    reader = SimpleNamespace(read_seg=lambda seed: (blobs(seed)[None].float().numpy(), {}))

    def score():
        return evaluate_predictions.compute_metrics(0, 1, reader, [1, (2, 4), 7], ignored)

    actual, expected, reasons = with_and_without(nnunet, score)
    np.testing.assert_equal(actual, expected)
    assert reasons == {""}


def test_enabling():
    run_code("""
        import sys, torch_volops.nnunet
        assert "nnunetv2" not in sys.modules
        from nnunetv2.preprocessing.resampling import default_resampling as module
        torch_volops.nnunet.enable()

        import torch
        from devkit import nnunet_parts
        from devkit.recording import volops_calls
        from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
        transform = nnunet_parts.spatial_transform(SpatialTransform, (4, 4, 4))
        x = torch.ones(1, 4, 4, 4)
        assert volops_calls(lambda: transform(image=x, segmentation=x.short()))
        # Order 2 stays with nnU-Net.
        assert module.resample_data_or_seg(x.numpy(), (5, 5, 5), order=2).shape == (1, 5, 5, 5)
    """)
