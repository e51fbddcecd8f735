"""Real releases that no adapter serves run their own code."""

import pytest

from devkit.releases import installed
from tests.adapters.notices import MONAI, served_and_notices
from tests.marks import require

require("monai")
require("nnunetv2")

NNUNET = """
from functools import partial
from types import SimpleNamespace
from nnunetv2.inference import export_prediction
from nnunetv2.preprocessing.resampling.default_resampling import resample_data_or_seg_to_shape
from nnunetv2.utilities.label_handling.label_handling import LabelManager
size, resample = (50, 45, 40), partial(resample_data_or_seg_to_shape, order=1)
results.append(export_prediction.convert_predicted_logits_to_segmentation_with_correct_shape(
    torch.randn(3, 34, 34, 34).half(),
    SimpleNamespace(transpose_forward=[0, 1, 2], transpose_backward=[0, 1, 2]),
    SimpleNamespace(spacing=[1, 1, 1], resampling_fn_probabilities=resample),
    LabelManager({"background": 0, "a": 1, "b": 2}, None),
    {
        "spacing": [1, 1, 1],
        "shape_after_cropping_and_before_resampling": size,
        "shape_before_cropping": size,
        "bbox_used_for_cropping": [[0, n] for n in size],
    },
))
"""
SPAWN = """
import subprocess
subprocess.run([sys.executable, "-c", "import {}"], check=True)
"""


@pytest.mark.parametrize(
    "release", ["monai==1.3.2", "monai==1.5.2", "nnunetv2==2.4.2", "nnunetv2==2.5.2"]
)
def test_an_older_release_runs_its_own_code(release, tmp_path):
    name, version = release.split("==")
    code = (MONAI if name == "monai" else NNUNET) + SPAWN.format(name)
    served, (notice,) = served_and_notices(code, installed(release), tmp_path)
    assert "ndimage" in served and name not in served and f"{name} {version} is not" in notice
