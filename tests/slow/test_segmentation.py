"""Whole segmentations with a narrow network of the real architecture."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from tests.marks import require
from tests.processes import VOLOPS, launch

require("nnunetv2")
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

from devkit import real_models

PLAN = real_models.Plan((32, 32, 32), (1, 1, 1), [(3, 3, 3)] * 3, [(1, 1, 1)] + [(2, 2, 2)] * 2)
SCANS = ["a", "b"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The folder of scans, the model, and nnU-Net's own labels."""
    folder = tmp_path_factory.mktemp("study")
    model = real_models.write_model(folder, 1, PLAN, classes=5, folds=2, widths=(16, 32, 32))
    predictor = nnUNetPredictor(device=torch.device("cpu"), allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(str(model), None)
    labels = {}
    for name, length in zip(SCANS, (32, 41), strict=True):
        path = folder / f"scans/{name}_0000.nii.gz"
        real_models.write_scan(path, (length, 32, 32), (40, 40, 24))
        labels[name] = predictor.predict_single_npy_array(*SimpleITKIO().read_images([str(path)]))
    return folder / "scans", model, labels


def assert_same_labels(out, labels):
    for name, expected in labels.items():
        actual = SimpleITKIO().read_seg(str(out / f"{name}.nii.gz"))[0][0]
        assert len(np.unique(expected)) > 2
        assert (actual != expected).mean() <= 1e-4


def test_nnunets_command(study, tmp_path):
    scans, model, labels = study
    words = "-i", scans, "-o", tmp_path, "-m", model, "-f", 0, 1, "-device", "cpu"
    done, served = launch("nnUNetv2_predict_from_modelfolder", *words)
    assert served["network.conv3d"] > 100
    assert served["nnunetv2.nnUNetPredictor._internal_predict_sliding_window_return_logits"] == 4
    assert "2/2" in done.stderr
    assert_same_labels(tmp_path, labels)


def test_an_unreadable_scan_raises_nnunets_error(study, tmp_path):
    (tmp_path / "broken_0000.nii.gz").write_text("no scan")
    words = "-i", tmp_path, "-o", tmp_path / "out", "-m", study[1], "-f", 0, "-device", "cpu"
    command = [*VOLOPS, "run", "nnUNetv2_predict_from_modelfolder", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "RuntimeError: Background workers died" in done.stderr


@pytest.mark.parametrize("workers", [[], ["--threads"]], ids=["processes", "threads"])
def test_many_scans_on_dask(study, workers, tmp_path):
    require("distributed")
    scans, model, labels = study
    _, served = launch("-m", "examples.many_scans", scans, model, tmp_path, "--cores", 1, *workers)
    assert served["network.conv3d"] > 100
    assert_same_labels(tmp_path, labels)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_ctrl_c_ends_a_network_between_two_layers():
    code = """if True:
        import torch

        layer = torch.nn.Sequential(torch.nn.Conv3d(32, 32, 3, 1, 1), torch.nn.InstanceNorm3d(32))
        network, x = torch.nn.Sequential(*[layer] * 100_000), torch.randn(1, 32, 64, 64, 64)
        print(flush=True)
        with torch.no_grad():
            network(x)
    """
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job would pass on that it ignores the signal.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*VOLOPS, "run", "-c", code], **options) as process:
        process.stdout.readline()
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
