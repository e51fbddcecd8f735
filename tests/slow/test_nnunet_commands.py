"""nnU-Net's own commands under `volops run`, against what this process computes without us."""

import json
import pickle
from shutil import copytree

import numpy as np
import pytest
import torch

from tests.marks import require
from tests.processes import launch, path_with, python

require("nnunetv2")
import blosc2
from nnunetv2.evaluation.evaluate_predictions import compute_metrics, load_summary_json
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.postprocessing.remove_connected_components import (
    remove_all_but_largest_component_from_segmentation as keep_largest,
)
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

from devkit import datasets

CASES = ["brain0", "brain1", "brain2"]
EXPORT = "nnunetv2.convert_predicted_logits_to_segmentation_with_correct_shape"
# nnU-Net's search for another trainer would import torchvision, so its own is cut short.
SHORT_TRAINING = """
from torch_volops._patching.imports import when_imported

def shorten(module):
    def initialize(self, original=module.nnUNetTrainer.initialize):
        self.num_epochs, self.num_iterations_per_epoch, self.num_val_iterations_per_epoch = 1, 8, 1
        original(self)

    module.nnUNetTrainer.initialize = initialize

when_imported("nnunetv2.training.nnUNetTrainer.nnUNetTrainer", shorten)
"""


class Study:
    def __init__(self, folder):
        self.folder, self.model = folder, folder / "model"
        self.raw, self.prepared = (
            folder / part / datasets.DATASET for part in ("raw", "preprocessed")
        )
        self.environment = datasets.nnunet_environment(folder) | {"nnUNet_def_n_proc": "1"}

    def run(self, *words, **environment):
        done, served = launch(*words, **self.environment, **environment)
        assert "volops: warning" not in done.stderr
        return served

    def scan(self, case):
        return [str(self.raw / f"imagesTr/{case}_0000.nii.gz")]

    def truth(self, case):
        return str(self.raw / f"labelsTr/{case}.nii.gz")


def read_labels(path):
    return SimpleITKIO().read_seg(str(path))[0][0].astype(np.uint8)


def check_preprocessing(study):
    options = "-d", 1, "-c", "3d_fullres", "-np", 1, "-npfp", 1
    served = study.run("nnUNetv2_plan_and_preprocess", *options)
    assert {"nnunetv2.resample_data_or_seg", "ndimage.binary_fill_holes"} <= set(served)
    plans = PlansManager(str(study.prepared / "nnUNetPlans.json"))
    setup = plans, plans.get_configuration("3d_fullres"), str(study.raw / "dataset.json")
    for case in CASES:
        image, labels, _ = DefaultPreprocessor(False).run_case(
            study.scan(case), study.truth(case), *setup
        )
        stem = study.prepared / "nnUNetPlans_3d_fullres" / case
        stored = [blosc2.open(f"{stem}{end}.b2nd", "r")[:] for end in ("", "_seg")]
        assert np.array_equal(stored[0], image) and np.array_equal(stored[1], labels)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("nnunet"))
    datasets.write_raw_dataset(study.folder, 0.3, labels=3)
    check_preprocessing(study)
    datasets.write_untrained_model(study.folder)
    return study


def test_training(study, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SHORT_TRAINING)
    words = "nnUNetv2_train", 1, "3d_fullres", "all", "-device", "cpu"
    served = study.run(*words, PYTHONPATH=path_with(tmp_path), nnUNet_n_proc_DA="1")
    assert {EXPORT, "nnunetv2.compute_metrics"} <= set(served)
    assert any(name.startswith("batchgeneratorsv2") for name in served)
    (summary,) = study.folder.glob("results/*/*/fold_all/validation/summary.json")
    assert len(json.loads(summary.read_text())["metric_per_case"]) == 3


def test_prediction(study, tmp_path):
    words = ["nnUNetv2_predict_from_modelfolder", "-i", study.raw / "imagesTr", "-m", study.model]
    words += ["-f", 0, "-device", "cpu", "-npp", 1, "-nps", 1, "--disable_tta", "-o"]
    assert study.run(*words, tmp_path / "labels")[EXPORT] == 3
    assert "nnunetv2.resample_data_or_seg" in study.run(
        *words, tmp_path / "both", "--save_probabilities"
    )
    predictor = nnUNetPredictor(use_mirroring=False, device=torch.device("cpu"), allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(str(study.model), [0])
    for case in CASES:
        scan = SimpleITKIO().read_images(study.scan(case))
        labels, probabilities = predictor.predict_single_npy_array(*scan, None, None, True)
        for out in ("labels", "both"):
            assert (read_labels(tmp_path / out / f"{case}.nii.gz") != labels).mean() <= 1e-4
        stored = np.load(tmp_path / f"both/{case}.npz")["probabilities"]
        np.testing.assert_allclose(stored, probabilities, atol=2e-3)


def test_postprocessing_and_evaluation(study, tmp_path):
    steps, out = tmp_path / "steps.pkl", tmp_path / "out"
    steps.write_bytes(pickle.dumps(([keep_largest], [{"labels_or_regions": 1}])))
    described, plans = study.model / "dataset.json", study.model / "plans.json"
    words = "-i", study.folder / "predictions", "-o", out, "-pp_pkl_file", steps, "-np", 1
    served = study.run(
        "nnUNetv2_apply_postprocessing", *words, "-dataset_json", described, "-plans_json", plans
    )
    assert served == {f"nnunetv2.{keep_largest.__name__}": 3}
    words = study.raw / "labelsTr", out, "-djfile", described, "-pfile", plans, "-np", 1
    assert study.run("nnUNetv2_evaluate_folder", *words) == {"nnunetv2.compute_metrics": 3}
    rows = load_summary_json(out / "summary.json")["metric_per_case"]
    for case, row in zip(CASES, rows, strict=True):
        cleaned = out / f"{case}.nii.gz"
        expected = keep_largest(read_labels(study.folder / "predictions" / cleaned.name), 1)
        assert np.array_equal(read_labels(cleaned), expected)
        assert row == compute_metrics(study.truth(case), str(cleaned), SimpleITKIO(), [1, 2, 3])


def test_totalsegmentator(study, tmp_path):
    require("totalsegmentator.nnunet")
    weights = tmp_path / "nnunet/results/Dataset297_TotalSegmentator_total_3mm_1559subj"
    copytree(study.model, weights / "nnUNetTrainer_4000epochs_NoMirroring__nnUNetPlans__3d_fullres")
    settings = {"send_usage_stats": False, "prediction_counter": 0, "totalseg_id": "test"}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    words = ["-i", *study.scan("brain0"), "--fast", "--ml", "--remove_small_blobs", "-d", "cpu"]
    words += ["--nr_thr_saving", 1, "-o"]
    home = {"TOTALSEG_HOME_DIR": str(tmp_path)}
    served = study.run("TotalSegmentator", *words, tmp_path / "ours.nii", **home)
    assert {"ndimage.zoom", "totalsegmentator.remove_small_blobs_multilabel"} <= set(served)
    assert EXPORT.replace("nnunetv2", "totalsegmentator") in served
    python("-m", "totalsegmentator.bin.TotalSegmentator", *words, tmp_path / "theirs.nii", **home)
    actual, expected = (read_labels(tmp_path / name) for name in ("ours.nii", "theirs.nii"))
    assert (actual != expected).mean() <= 1e-3 < (expected != 0).mean()
