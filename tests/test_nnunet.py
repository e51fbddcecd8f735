"""torch_volops.nnunet against the real nnU-Net, which this process leaves as it is."""

import json

import numpy as np
import pytest
import torch

import torch_volops as tv
from tests.marks import require
from tests.processes import python, run_code
from torch_volops.nnunet import _export, _resampling

require("nnunetv2")
import blosc2
import nibabel
from nnunetv2.inference import export_prediction
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.preprocessing.resampling.default_resampling import resample_data_or_seg
from nnunetv2.utilities.get_network_from_plans import get_network_from_plans
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

from devkit import nnunet_parts, volumes

COARSE = (20, 24, 22)
DATASET = "Dataset001_Brain"


@pytest.fixture(scope="module")
def logits():
    return volumes.brain_logits(COARSE, 8)[0]


def assert_labels_agree(actual, expected, share=1e-4):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert len(np.unique(expected)) > 2
    assert (np.asarray(actual) != np.asarray(expected)).mean() <= share


@pytest.mark.parametrize("axis", [None, 0, 2])
@pytest.mark.parametrize("size", [(45, 37, 50), (15, 16, 33)])
def test_resampling(logits, axis, size):
    apart = {"axis": axis, "do_separate_z": axis is not None}
    for order, order_z in ((3, 0), (3, 1), (1, 0), (0, 0)):
        args = (logits[:2].numpy(), size)
        options = {"order": order, "order_z": order_z, **apart}
        actual = _resampling.resample(None, *args, **options)
        np.testing.assert_allclose(
            actual, resample_data_or_seg(*args, **options), atol=5e-5, strict=True
        )
    for dtype in (np.float32, np.int8):
        args = (logits.argmax(0, keepdim=True).numpy().astype(dtype) - 1, size, True)
        assert_labels_agree(
            _resampling.resample(None, *args, order=1, **apart),
            resample_data_or_seg(*args, order=1, **apart),
        )


def test_a_nan_stays_put_when_only_the_slice_count_changes():
    data = np.random.default_rng(0).random((1, 4, 64, 64), np.float32)
    data[0, 1, 2, 3] = np.nan
    actual = _resampling.resample(None, data, (8, 64, 64), axis=0, do_separate_z=True)
    assert np.isnan(actual).sum() == 2


@pytest.mark.parametrize("regions", [False, True])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (5, 1, 1)])
def test_export(logits, regions, spacing):
    original = export_prediction.convert_predicted_logits_to_segmentation_with_correct_shape
    # Close scores, as an untrained network gives, make the rounding to float16 show.
    scores = (logits if regions else torch.randn_like(logits) / 10 + 1).half()
    args = scores, *nnunet_parts.export_arguments(8, (50, 61, 47), spacing, regions)
    assert_labels_agree(_export.convert_logits(original, *args), original(*args))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"border_mode_seg": "border"},
        {"mode_seg": "nearest", "padding_mode_image": "constant", "padding_value_image": 2},
    ],
)
def test_augmentation(logits, options):
    results = []
    for kind in (nnunet_parts.OurTransform, nnunet_parts.SpatialTransform):
        np.random.seed(1)
        transform = nnunet_parts.spatial_transform(kind, (30, 28, 26), **options)
        results.append(
            transform(image=logits[:2], segmentation=logits.argmax(0, keepdim=True).short())
        )
    torch.testing.assert_close(results[0]["image"], results[1]["image"], rtol=0, atol=1e-4)
    assert_labels_agree(*(result["segmentation"] for result in results), 1e-3)


def write_dataset(folder):
    image, labels = (
        volumes.brain(),
        volumes.brain_logits((49, 58, 47), 4).argmax(1, keepdim=True).byte(),
    )
    for name in ("imagesTr", "labelsTr"):
        (folder / name).mkdir(parents=True)
    for case, size in enumerate([(40, 47, 38), (55, 65, 53), (64, 75, 12)]):
        affine = np.diag([197 / size[0], 233 / size[1], 189 / size[2], 1])
        for name, volume in (
            (f"imagesTr/brain{case}_0000", tv.resize3d(image, size, antialias=True)),
            (f"labelsTr/brain{case}", tv.resize_labels3d(labels, size)),
        ):
            nibabel.save(
                nibabel.Nifti1Image(volume[0, 0].numpy(), affine), folder / f"{name}.nii.gz"
            )
    names = {name: label for label, name in enumerate(["background", "a", "b", "c"])}
    description = {
        "channel_names": {"0": "T1"},
        "labels": names,
        "numTraining": 3,
        "file_ending": ".nii.gz",
    }
    (folder / "dataset.json").write_text(json.dumps(description))
    return description


def write_untrained_model(folder, plans, description):
    architecture = plans["configurations"]["3d_fullres"]["architecture"]
    architecture["arch_kwargs"]["features_per_stage"] = [4] * architecture["arch_kwargs"][
        "n_stages"
    ]
    network = get_network_from_plans(*architecture.values(), 1, 4)
    checkpoint = {
        "network_weights": network.state_dict(),
        "trainer_name": "nnUNetTrainer",
        "init_args": {"configuration": "3d_fullres"},
    }
    (folder / "fold_0").mkdir(parents=True)
    torch.save(checkpoint, folder / "fold_0/checkpoint_final.pth")
    (folder / "plans.json").write_text(json.dumps(plans))
    (folder / "dataset.json").write_text(json.dumps(description))


def test_commands_reach_their_workers(tmp_path):
    folders = {
        f"nnUNet_{name}": str(tmp_path / name) for name in ("raw", "preprocessed", "results")
    }

    def command(*args):
        return python("-m", "torch_volops.nnunet", *args, VOLOPS_VERBOSE="1", **folders).stderr

    raw, prepared, model = (
        tmp_path / "raw" / DATASET,
        tmp_path / "preprocessed" / DATASET,
        tmp_path / "model",
    )
    description = write_dataset(raw)
    log = command("nnUNetv2_plan_and_preprocess", "-d", 1, "-c", "3d_fullres", "-np", 1, "-npfp", 1)
    assert "volops::resize3d" in log and "volops::resize_labels3d" in log
    plans = json.loads((prepared / "nnUNetPlans.json").read_text())
    manager = PlansManager(plans)
    for case in range(3):
        files = (
            [str(raw / f"imagesTr/brain{case}_0000.nii.gz")],
            str(raw / f"labelsTr/brain{case}.nii.gz"),
        )
        image, labels, _ = DefaultPreprocessor(False).run_case(
            *files, manager, manager.get_configuration("3d_fullres"), description
        )
        stored = [
            blosc2.open(prepared / f"nnUNetPlans_3d_fullres/brain{case}{end}.b2nd", "r")[:]
            for end in ("", "_seg")
        ]
        np.testing.assert_allclose(stored[0], image, atol=1e-5)
        assert_labels_agree(stored[1].astype(labels.dtype), labels)

    write_untrained_model(model, plans, description)
    predictor = nnUNetPredictor(
        use_mirroring=False,
        perform_everything_on_device=False,
        device=torch.device("cpu"),
        allow_tqdm=False,
    )
    predictor.initialize_from_trained_model_folder(str(model), [0])
    reader = manager.image_reader_writer_class()
    for out, flags in (
        (tmp_path / "labels", []),
        (tmp_path / "probabilities", ["--save_probabilities"]),
    ):
        paths = "-i", raw / "imagesTr", "-o", out, "-m", model
        options = "-f", 0, "-device", "cpu", "-npp", 1, "-nps", 1, "--disable_tta"
        log = command("nnUNetv2_predict_from_modelfolder", *paths, *options, *flags)
        assert ("volops::resize_argmax3d" in log) != bool(flags)
        for case in range(3):
            scan = reader.read_images([str(raw / f"imagesTr/brain{case}_0000.nii.gz")])
            labels, probabilities = predictor.predict_single_npy_array(*scan, None, None, True)
            assert_labels_agree(
                reader.read_seg(str(out / f"brain{case}.nii.gz"))[0][0].astype(labels.dtype), labels
            )
            if flags:
                np.testing.assert_allclose(
                    np.load(out / f"brain{case}.npz")["probabilities"], probabilities, atol=2e-3
                )


def test_enabling():
    run_code("""
        import sys, pytest, torch_volops.nnunet
        assert "nnunetv2" not in sys.modules
        from nnunetv2.preprocessing.resampling import default_resampling as module
        original, module.resample_data_or_seg = module.resample_data_or_seg, lambda data: data
        with pytest.raises(ImportError, match=r"resample_data_or_seg to take .*found data"):
            torch_volops.nnunet.enable()
        module.resample_data_or_seg = original
        torch_volops.nnunet.enable()

        import torch
        from devkit import nnunet_parts
        from devkit.recording import volops_calls
        transform = nnunet_parts.spatial_transform(nnunet_parts.SpatialTransform, (4, 4, 4))
        x = torch.ones(1, 4, 4, 4)
        assert volops_calls(lambda: transform(image=x, segmentation=x.short()))
        # Order 2 stays with nnU-Net.
        assert module.resample_data_or_seg(x.numpy(), (5, 5, 5), order=2).shape == (1, 5, 5, 5)
    """)
