"""What the functions take: NumPy arrays, and the dtypes and borders of the manual's table."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

import torch_volops as tv
from devkit import cases
from devkit.specs import SPECS
from tests.marks import require
from tests.processes import run_code

pytestmark = pytest.mark.quick

SHAPE = (4, 6, 8)
ARGUMENTS = {
    "max_pool3d min_pool3d avg_pool3d": {"kernel_size": 2},
    "fractional_max_pool3d": {"kernel_size": 2, "output_size": 2},
    "fractional_max_pool2d": {"kernel_size": 2, "output_size": 2},
    "adaptive_max_pool3d adaptive_avg_pool3d": {"output_size": 3},
    "max_unpool3d": {"indices": np.arange(192).reshape(SHAPE), "kernel_size": 1},
    "upsample_nearest3d upsample_trilinear3d resize3d resize_argmax3d resize_labels3d": {"size": 5},
    "replication_pad3d reflection_pad3d": {"padding": 1},
    "grid_sample3d": {"grid": np.linspace(-2, 2, 24).reshape(2, 2, 2, 3)},
    "warp3d": {"matrix": np.diag([1.5, 1, 0.5, 1])},
    "median_filter3d distance_transform3d connected_components3d keep_largest3d fill_holes3d": {},
    "remove_small3d": {"min_size": 1},
    "label_statistics3d": {"image": np.ones(SHAPE), "num_labels": 3},
    "surface_metrics3d": {"target": np.ones(SHAPE)},
    "gaussian_blur3d": {"sigma": np.float32([1, 0.5, 2])},
    "dilate3d erode3d opening3d closing3d": {"footprint": np.eye(3, dtype=np.uint8)[None]},
}
ARGUMENTS = {name: args for names, args in ARGUMENTS.items() for name in names.split()}
every_function = pytest.mark.parametrize("name", SPECS)


def call(name, x, **more):
    torch.manual_seed(0)
    result = getattr(tv, name)(x, **ARGUMENTS[name], **more)
    return result[0] if isinstance(result, tuple) else result


def forms_of(array, folder):
    read_only = array.copy()
    read_only.flags.writeable = False
    record = np.zeros(array.shape, [("flag", np.uint8), ("value", array.dtype)])
    record["value"] = array
    np.save(folder / "volume.npy", array)
    return [
        array,
        np.asfortranarray(array),
        array[::-1].copy()[::-1],
        array.astype(array.dtype.newbyteorder()),
        read_only,
        record["value"],
        np.load(folder / "volume.npy", "r"),
    ]


@every_function
@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.ulonglong])
@pytest.mark.filterwarnings("error")
def test_arrays_give_arrays(name, dtype, tmp_path):
    array = np.random.default_rng(0).integers(99, size=SHAPE).astype(dtype)
    expected = call(name, torch.tensor(array.astype(array.dtype.name))).numpy()
    for form in forms_of(array, tmp_path):
        actual = call(name, form)
        assert (type(actual), actual.dtype) == (np.ndarray, expected.dtype)
        np.testing.assert_allclose(actual, expected, 1e-6, 0 if dtype is np.float32 else 1)


def test_volumes_as_file_readers_give_them(tmp_path):
    nibabel, itk, zarr = map(require, ("nibabel", "SimpleITK", "zarr"))
    array = np.arange(192, dtype=np.int16).reshape(SHAPE)
    nibabel.save(nibabel.Nifti1Image(array, np.eye(4)), tmp_path / "scan.nii")
    image = itk.GetImageFromArray(array)
    expected = tv.max_pool3d(array, 2, return_indices=True)
    for volume in (
        nibabel.load(tmp_path / "scan.nii").dataobj,
        itk.GetArrayViewFromImage(image),
        zarr.array(array),
    ):
        np.testing.assert_array_equal(tv.MaxPool3d(2, return_indices=True)(volume), expected)


def test_an_array_is_read_in_place():
    array = np.asfortranarray(np.ones(SHAPE))
    array.flags.writeable = False
    assert tv._torch.core.arrays.from_array("input", array).data_ptr() == array.ctypes.data


def test_keywords_and_numpys_dtypes():
    assert tv.resize_argmax3d(logits=np.ones((2, *SHAPE)), size=2, dtype=np.int16).dtype == np.int16
    with pytest.raises(TypeError, match="input must hold bools, integers or floats"):
        tv.max_pool3d(np.full(SHAPE, "a"), 2)


def test_numpy_is_optional():
    run_code("""
        import sys
        sys.modules["numpy"] = None
        import torch, torch_volops as tv
        assert tv.dilate3d(tv.warp3d(torch.ones(2, 2, 2), torch.eye(4).tolist()), tv.ball(1)).all()
    """)


def manuals_row(name):
    page = (Path(__file__).parents[2] / "docs/api.md").read_text()
    table = page.split("## Dtypes and borders")[1].split("\n## ")[0]
    (row,) = [line for line in table.splitlines() if line.startswith("|") and f"`{name}`" in line]
    return [cell.strip() for cell in row.split("|")[2:-1]]


def works(name, x, **more):
    try:
        call(name, x, **more)
    except (RuntimeError, TypeError):
        return False
    return True


@every_function
def test_the_manuals_table(name):
    dtypes, _integers, borders = manuals_row(name)
    x = torch.rand(SHAPE) * 9
    assert dtypes.startswith("all")
    for dtype in cases.DTYPES:
        assert works(name, x.to(dtype)), dtype
    assert not works(name, x.cfloat())
    if "quantized" in dtypes:
        assert works(name, torch.quantize_per_tensor(x, 0.1, 0, torch.quint8))
    usual = {"zeros", "replicate", "border", "reflect", "symmetric"}
    listed = set(re.findall(r'"(\w+)"', borders)) | (usual if "four borders" in borders else set())
    tried = usual | {"reflection", "wrap"}
    assert {border for border in tried if works(name, x, padding_mode=border)} == listed
