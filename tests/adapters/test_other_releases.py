"""Adapters replace only code that is known to be the code that was tested."""

import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from devkit.releases import installed
from tests.marks import require
from tests.processes import launch, path_with, python, run_code
from torch_volops._patching.releases import KNOWN, LIBRARIES

require("monai")
require("nnunetv2")

ROOT = Path(__file__).parents[2]
START = """
import pickle, sys, numpy as np, torch, scipy.ndimage
torch.manual_seed(0)
results = [scipy.ndimage.gaussian_filter(torch.rand(40, 40, 40).numpy(), 1)]
"""
MONAI = """
from monai import transforms
results.append(transforms.AsDiscrete(argmax=True, to_onehot=3)(torch.randn(3, 40, 40, 40)).numpy())
import monai
if monai.__version__ > "1.4":  # before that, Spacing needs NumPy 1
    ramp = torch.arange(60.0).expand(1, 30, 30, 60)
    ramp = monai.data.MetaTensor(ramp, torch.diag(torch.tensor([1, 1, 5, 1.0])))
    results.append(transforms.Spacing((1, 1, 1), align_corners=True)(ramp).numpy())
"""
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


def notices(done):
    return re.findall("volops: warning.*", done.stderr)


def served_and_notices(code, folder, tmp_path):
    """Having checked that the launcher changes no result."""
    code = f"{START}{code}\npickle.dump(results, open(sys.argv[1], 'wb'))"
    python("-c", code, tmp_path / "plain", PYTHONPATH=path_with(folder))
    done, served = launch("-c", code, tmp_path / "ours", PYTHONPATH=path_with(folder))
    results = (pickle.loads((tmp_path / name).read_bytes()) for name in ("ours", "plain"))
    np.testing.assert_equal(*results)
    return {name.split(".")[0] for name in served}, notices(done)


@pytest.mark.parametrize(
    "release", ["monai==1.3.2", "monai==1.5.2", "nnunetv2==2.4.2", "nnunetv2==2.5.2"]
)
def test_an_older_release_runs_its_own_code(release, tmp_path):
    name, version = release.split("==")
    code = (MONAI if name == "monai" else NNUNET) + SPAWN.format(name)
    served, (notice,) = served_and_notices(code, installed(release), tmp_path)
    assert "ndimage" in served and name not in served and f"{name} {version} is not" in notice


def copy_of(package, tmp_path):
    folder = tmp_path / "libraries"
    shutil.copytree(LIBRARIES[package].folder, folder / package)
    return folder


def test_a_copy_with_one_changed_function_runs_its_own_code(tmp_path):
    folder = copy_of("monai", tmp_path)
    path = folder / "monai/transforms/post/array.py"
    path.write_text(path.read_text().replace("torch.argmax(", "torch.argmin("))
    served, (notice,) = served_and_notices(MONAI, folder, tmp_path)
    assert "ndimage" in served and "monai" not in served and "has been changed" in notice


@pytest.mark.parametrize("change", ["version", "trainer", "wrapper"])
def test_what_counts_as_a_change(change, tmp_path):
    folder = copy_of("nnunetv2", tmp_path)
    (folder / "nnunetv2/training/nnUNetTrainer/mine.py").touch()
    if change == "version":
        (folder / "nnunetv2-99.dist-info").mkdir()
        (folder / "nnunetv2-99.dist-info/METADATA").write_text("Name: nnunetv2\nVersion: 99\n")
    done = run_code(
        f"""
        import functools, torch_volops.nnunet
        from nnunetv2.preprocessing.resampling import default_resampling as module
        if {change == "wrapper"}:
            module.resample_data_or_seg = functools.wraps(module.resample_data_or_seg)(lambda: None)
        before = [module.resample_data_or_seg]
        torch_volops.nnunet.enable()
        assert (module.resample_data_or_seg in before) == {change != "trainer"}
        """,
        PYTHONPATH=path_with(folder),
    )
    assert len(notices(done)) == (change == "version")


def test_an_unknown_scipy_runs_its_own_code(tmp_path):
    (tmp_path / "scipy-99.dist-info").mkdir()
    (tmp_path / "scipy-99.dist-info/METADATA").write_text("Name: scipy\nVersion: 99\n")
    done, served = launch("-c", START, PYTHONPATH=path_with(tmp_path))
    assert not served and len(notices(done)) == 1


def test_the_installed_releases_are_known():
    assert [library.objection for library in LIBRARIES.values() if library.objection] == []


@pytest.mark.parametrize("page", ["pyproject.toml", "docs/commands.md"])
def test_the_stated_ranges_are_the_known_releases(page):
    for name, (*versions,) in json.loads(KNOWN.read_text()).items():
        assert f"{name}>={versions[0]},<={versions[-1]}" in (ROOT / page).read_text()
