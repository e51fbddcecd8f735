"""The examples and the benchmark run."""

import json
import re

import numpy as np
import pytest
import torch

from tests.marks import require
from tests.processes import python


@pytest.mark.parametrize("name", ["scan.npy", "scan.nii.gz"])
def test_demo_on_a_users_file(name, tmp_path):
    nibabel = require("nibabel")
    volume = torch.randint(999, (12, 13, 14), dtype=torch.int16).numpy()
    np.save(tmp_path / "scan.npy", volume)
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), tmp_path / "scan.nii.gz")
    said = python("-m", "examples.demo", tmp_path / name, "--picture", tmp_path / "out.png").stdout
    assert "equal torch's" in said and "of 2,097,152 voxels differ" in said
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_monai_example():
    require("monai")
    assert "volops::_max_pool3d_forward" in python("-m", "examples.monai_training").stdout


def test_soft_skeleton_example():
    require("monai")
    from examples import soft_skeleton as example

    patch = example.white_matter()[..., 40:72, 40:72, 40:72]
    ours, usual = (
        example.with_gradient(f, patch)
        for f in (example.soft_skeleton, example.usual_soft_skeleton)
    )
    assert usual[0].any()
    torch.testing.assert_close(ours, usual)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("coarse_segmentation", ["--size", 48, 56, 48], r"resize_argmax3d .* (100\.00|99\.99)"),
        ("clean_and_score", ["--size", 60, 70, 60], r"cleaned .* 0\.\d+ +\d\.\d"),
        (
            "registration",
            ["--size", 40, 48, 40, "--steps", 30],
            r"same bits twice; mean error 0\.0[1-9].* 0\.00",
        ),
    ],
)
def test_examples_that_draw(name, options, expected, tmp_path):
    require("nilearn")
    done = python("-m", f"examples.{name}", *options, "--picture", tmp_path / "out.png")
    assert re.search(expected, done.stdout), done.stdout
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_chunked_example():
    require("zarr")
    done = python("-m", "examples.larger_than_memory", "--size", 4000, 96, 110)
    volume, peak = map(int, re.findall(r"(\d+) MB", done.stdout))
    assert peak < volume * 0.7


def test_benchmark_writes_its_files(tmp_path):
    require("onnxruntime")
    python(
        "-m",
        "benchmarks",
        "--filter",
        "s3d-late",
        "--peers",
        "onnxruntime",
        "--variant",
        "max_pool/separable",
        "--seconds",
        "0",
        "--out",
        tmp_path,
    )
    assert {path.name for path in tmp_path.iterdir()} == {"named.md", "named.json"}
    assert (
        "| onnxruntime, ms | floor, ms | max_pool/separable, ms |"
        in (tmp_path / "named.md").read_text()
    )


def test_the_search_for_losses_draws_a_call_of_every_replaced_function(tmp_path):
    require("nnunetv2")
    python("-m", "benchmarks", "--suites", "losses", "--cases", 100, "--out", tmp_path)
    rows = json.loads((tmp_path / "losses.json").read_text())[1:]
    packages = {row["name"].split(".")[0] for row in rows}
    assert packages == {"ndimage", "torch", "skimage", "monai", "nnunetv2", "totalsegmentator"}
