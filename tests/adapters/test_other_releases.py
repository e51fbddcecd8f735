"""Adapters replace only code that is known to be the code that was tested."""

import json
import shutil
from pathlib import Path

import pytest

from tests.adapters.notices import MONAI, START, notices, served_and_notices
from tests.marks import require
from tests.processes import launch, path_with, run_code
from torch_volops._patching.releases import KNOWN, LIBRARIES

require("monai")
require("nnunetv2")

ROOT = Path(__file__).parents[2]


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


def test_an_unknown_scipy_runs_its_own_code():
    done, served = launch("-c", "import scipy; scipy.__version__ = '9.9.0'" + START)
    assert not served and len(notices(done)) == 1


def test_the_installed_releases_are_known():
    assert [library.objection for library in LIBRARIES.values() if library.objection] == []


@pytest.mark.parametrize("page", ["pyproject.toml", "docs/commands.md"])
def test_the_stated_ranges_are_the_known_releases(page):
    for name, (*versions,) in json.loads(KNOWN.read_text()).items():
        assert f"{name}>={versions[0]},<={versions[-1]}" in (ROOT / page).read_text()
