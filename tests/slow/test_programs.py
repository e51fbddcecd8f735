"""Users' programs give under `volops run` what they give without it."""

import importlib

import numpy as np
import pytest

from tests.marks import require
from tests.processes import launch

require("nnunetv2")

from devkit import datasets
from devkit.agreement import largest_difference

# What each must have had served.
PROGRAMS = {
    "microscopy": "median_filter gaussian_filter binary_fill_holes distance_transform_edt label",
    "nuclei": "median_filter remove_small_objects peak_mask ensure_spacing watershed clear_border",
    "vessels": "gaussian_filter eigenvalues convolve",
    "neuroimaging": "affine_transform gaussian_filter1d binary_erosion",
    "monai_scores": "AsDiscrete KeepLargest fill_holes Dice get_mask_edges get_surface_distance",
    "monai_transforms": "AffineTransform Resample separable_filtering",
    "monai_loss": "distance_field",
    "totalsegmentator_steps": "zoom remove_small_blobs_multilabel",
    "nnunet_loader thick": "SpatialTransform._apply_to_image _apply_to_segmentation GaussianBlur",
    "nnunet_loader cascade": "SpatialTransform OneHot BinaryOperator label_with_component_sizes",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    datasets.write_volumes(folder, 0.4, labels=4)
    datasets.write_cases(folder, 0.33, labels=4)
    return folder


@pytest.mark.parametrize("program", PROGRAMS)
def test_results_stay_the_librarys_own(program, folder, tmp_path):
    name, *options = program.split()
    arguments = "-m", "devkit.programs", name, folder, tmp_path / "out.npz", *options
    done, served = launch(*arguments, _VOLOPS_ANY_SIZE="1")
    assert all(word in " ".join(served) for word in PROGRAMS[program].split()), done.stderr
    assert "volops: warning" not in done.stderr
    actual = dict(np.load(tmp_path / "out.npz"))
    del actual["seconds"]
    job = importlib.import_module(f"devkit.programs.{name}").job
    expected = job(folder, *options)
    expected.pop("untimed", None)
    blurs_noise = name in ("monai_transforms", "nnunet_loader")
    if name == "vessels":  # a float32 eigenvalue may round the other way
        np.testing.assert_array_max_ulp(actual.pop("vesselness"), expected.pop("vesselness"), 64)
    assert largest_difference(actual, expected) <= 1e-4 * blurs_noise
