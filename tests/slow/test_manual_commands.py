"""Every shell block of the README and the recipes, run by a shell as it stands."""

import os
import re
import signal
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path
from shutil import copy, copytree

import pytest

from tests.marks import require

require("nnunetv2")
import distributed

import torch_volops
from devkit import datasets, real_models
from tools.build.native import ROOT

PAGES = "".join((ROOT / page).read_text() for page in ("README.md", "docs/recipes.md"))
# A new block fails here, until it has a test.
INSTALL, SCRIPT, MAKE, NNUNET, MANY_SCANS, WORKER = re.findall(r"```sh\n(.*?)```", PAGES, re.DOTALL)


def run(block, folder, environment):
    command = ["bash", "-e", "-c", block]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "volops: warning" not in done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A new environment, which sees this one's packages. It takes the libraries that are built."""
    home, source = (tmp_path_factory.mktemp(name) for name in ("home", "source"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
    (home / "bin/pip").write_text(f'#!/bin/sh\nexec "{home}/bin/python" -m pip "$@"')
    (home / "bin/pip").chmod(0o755)
    for name in ("torch_volops", "tools"):
        copytree(ROOT / name, source / name)
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        copy(ROOT / name, source)
    built = {"VOLOPS_LIBRARIES": str(ROOT / "torch_volops"), "PIP_NO_INDEX": "1"}
    run(INSTALL, source, with_path(home) | built)
    return home


def with_path(home):
    folders = home / "bin", Path(sys.executable).parent, os.environ["PATH"]
    return os.environ | {"PATH": os.pathsep.join(map(str, folders))}


def test_the_installed_licence_names_what_is_linked(home):
    (package,) = distributions(path=[*map(str, home.glob("lib/*/site-packages"))])
    has_cuda = any(file.name == "libvolops_cuda.so" for file in package.files)
    assert package.version == torch_volops.__version__
    assert ("NVIDIA" in package.metadata["License-Expression"]) == has_cuda
    assert package.metadata.get_all("License-File") == ["LICENSE", "NOTICE"]


def test_a_script(home, tmp_path):
    code = "import numpy, scipy.ndimage; scipy.ndimage.gaussian_filter(numpy.ones([64] * 3), 2)"
    (tmp_path / "script.py").write_text(code)
    assert "accelerated 1 of 1 calls" in run(SCRIPT, tmp_path, with_path(home))


def test_the_demo_and_the_tests():
    few = {"ARGS": "tests/test_build.py", "MAKEFLAGS": "", "VENV": sys.prefix}
    output = run(MAKE, ROOT, os.environ | few)
    assert "voxels differ" in output and " passed" in output


@pytest.mark.parametrize("block", [NNUNET, MANY_SCANS], ids=["nnU-Net", "many scans"])
def test_segmenting(block, home, tmp_path):
    plan = real_models.Plan((32,) * 3, (1,) * 3, [(3,) * 3] * 2, [(1,) * 3, (2,) * 3])
    model = real_models.write_model(tmp_path / "results", 1, plan, classes=3, widths=(16, 16))
    copytree(model, tmp_path / "model")
    model.parent.rename(model.parent.with_name(datasets.DATASET))
    datasets.write_raw_dataset(tmp_path, 0.2, labels=2, cases=1)
    real_models.write_scan(tmp_path / "scans/a_0000.nii.gz", (32, 32, 32), (40, 40, 24))
    clone = {"PYTHONPATH": str(ROOT)}  # for the examples
    run(block, tmp_path, with_path(home) | datasets.nnunet_environment(tmp_path) | clone)
    assert (tmp_path / "labels/a.nii.gz").exists()


def test_a_dask_worker(home):
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        environment = with_path(home) | {"SCHEDULER_ADDRESS": cluster.scheduler_address}
        environment["PYTHONPATH"] = str(ROOT)  # `dask` starts the outer environment's Python
        worker = subprocess.Popen(["bash", "-c", WORKER], env=environment, start_new_session=True)
        try:
            with distributed.Client(cluster) as client:
                client.wait_for_workers(1, 100)
                kind = "type(__import__('scipy.ndimage').ndimage.zoom).__name__"
                assert client.submit(eval, kind, {}).result() == "Replacement"
        finally:
            os.killpg(worker.pid, signal.SIGTERM)
            worker.wait(100)
