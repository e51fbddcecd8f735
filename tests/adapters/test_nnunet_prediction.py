"""nnU-Net's sliding window keeps its bits, its progress bar and its errors."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

from tests.adapters.comparing import with_and_without
from tests.marks import require
from torch_volops import nnunet
from torch_volops._torch.networks import pool

require("nnunetv2")
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor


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


@pytest.mark.parametrize(("scans", "wanted", "started"), [(1, 6, 1), (2, 3, 2), (5, 3, 3)])
def test_no_more_export_workers_start_than_there_are_scans(scans, wanted, started, tmp_path):
    for number in range(scans):
        (tmp_path / f"scan{number}_0000.nii.gz").touch()
    predictor = predictor_of(None)
    predictor.dataset_json = {"file_ending": ".nii.gz", "channel_names": {"0": "CT"}}
    predictor.plans_manager = SimpleNamespace(plans={})
    predictor.configuration_manager.previous_stage_name = None
    predictor._internal_get_data_iterator_from_lists_of_filenames = lambda *_: None
    predictor.predict_from_data_iterator = lambda _, saves, workers: workers
    outputs = [str(tmp_path / f"out{number}") for number in range(scans)]
    options = {"num_processes_segmentation_export": wanted}
    counts = with_and_without(
        nnunet, lambda: predictor.predict_from_files(str(tmp_path), outputs, **options)
    )
    assert counts[:2] == (started, wanted)
