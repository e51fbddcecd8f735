"""nnU-Net's sliding window keeps its bits, its progress bar and its errors."""

from multiprocessing.process import BaseProcess
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch
from torch import nn

from tests.adapters.comparing import with_and_without
from tests.marks import require
from torch_volops import nnunet
from torch_volops._torch.networks import pool

require("nnunetv2")
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

from devkit import real_models


def predictor_of(network, patch=(8, 12, 19), axes=(0, 1, 2), **options):
    predictor = nnUNetPredictor(device=torch.device("cpu"), **options)
    predictor.network, predictor.allowed_mirroring_axes = network, axes
    predictor.configuration_manager = SimpleNamespace(patch_size=list(patch))
    predictor.label_manager = SimpleNamespace(num_segmentation_heads=3)
    return predictor


def both(predictor, image):
    return with_and_without(nnunet, lambda: predictor.predict_sliding_window_return_logits(image))


@pytest.mark.parametrize("axes", [None, (2,), (1, 0), (0, 1, 2)])
@pytest.mark.parametrize("use_gaussian", [False, True])
def test_logits_have_nnunets_bits(axes, use_gaussian, capsys):
    predictor = predictor_of(nn.Conv3d(2, 3, 3, padding=1), axes=axes, use_gaussian=use_gaussian)
    ours, theirs, reasons = both(predictor, 30 * torch.randn(2, 13, 11, 41))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_stride=True)
    assert reasons == {""} and ours.is_inference()
    assert capsys.readouterr().err.count("12/12") >= 2


class Unusual(nn.Conv3d):
    def forward(self, x):
        return super().forward(x).half().contiguous(memory_format=torch.channels_last_3d)


def test_a_network_may_return_another_dtype_and_layout():
    ours, theirs, reasons = both(predictor_of(Unusual(1, 3, 1)), torch.randn(1, 13, 11, 41))
    assert torch.equal(ours, theirs) and reasons == {""}


def test_a_2d_configuration_stays_with_nnunet():
    predictor = predictor_of(nn.Conv2d(1, 3, 1), (8, 8), (0, 1))
    ours, theirs, reasons = both(predictor, torch.randn(1, 3, 9, 9))
    assert torch.equal(ours, theirs) and "" not in reasons


def test_an_overflow_raises_nnunets_error_and_leaves_no_buffers():
    predictor, image = predictor_of(nn.Conv3d(1, 3, 1)), torch.full((1, 9, 12, 19), 1e7)

    def message():
        pool.take(16)
        with pytest.raises(RuntimeError, match="inf") as error:
            predictor.predict_sliding_window_return_logits(image)
        return str(error.value), pool.spare() is None

    (ours, is_released), (theirs, _), _ = with_and_without(nnunet, message)
    assert ours == theirs and is_released


def test_a_single_scan_starts_no_process_and_prints_the_same(tmp_path, capsys):
    plan = real_models.Plan((8, 8, 8), (1, 1, 1), [(3, 3, 3)] * 2, [(1, 1, 1), (2, 2, 2)])
    model = real_models.write_model(tmp_path, 1, plan, classes=4, widths=(2, 2))
    real_models.write_scan(scan := tmp_path / "scan.nii.gz", (12, 8, 8), (10, 10, 6))
    predictor = nnUNetPredictor(device=torch.device("cpu"), use_mirroring=False)
    predictor.initialize_from_trained_model_folder(str(model), None)

    def predict():
        capsys.readouterr()
        with patch.object(
            BaseProcess, "start", autospec=True, side_effect=BaseProcess.start
        ) as spy:
            predictor.predict_from_files([[str(scan)]], [str(tmp_path / "out")], False, True, 1, 1)
        labels = (tmp_path / "out.nii.gz").read_bytes()
        (tmp_path / "out.nii.gz").unlink()
        # Each process says once which label manager it uses.
        lines = [
            line for line in capsys.readouterr().out.split("\n") if "label manager" not in line
        ]
        return labels, lines, spy.call_count

    ours, theirs, _ = with_and_without(nnunet, predict)
    assert ours[:2] == theirs[:2]
    assert ours[2] == 0 < theirs[2]
