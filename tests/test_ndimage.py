"""torch_volops.ndimage gives SciPy's results, on arrays and on tensors."""

import inspect
import os
import re

import numpy as np
import pytest
import torch

from tests.marks import require

scipys = require("scipy.ndimage")

from devkit.ndimage_draws import DRAWS, draw_call
from devkit.tolerances import TOLERANCES
from tests.processes import python
from torch_volops import ndimage
from torch_volops._routing.tally import TALLY
from torch_volops.ndimage import _slabs
from torch_volops.ndimage._serving import SERVED

pytestmark = [
    pytest.mark.filterwarnings("ignore:It is recommended"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # of the mean of no voxels
]

CASES = int(os.environ.get("VOLOPS_TEST_CASES", 40))
INTERPOLATING = ("affine_transform", "map_coordinates", "zoom", "shift", "rotate")
SUMMING = (*INTERPOLATING, "gaussian", "uniform", "sum", "mean", "center")


def as_arrays(result):
    if isinstance(result, torch.Tensor):
        return result.numpy(force=True)[()]
    return type(result)(map(as_arrays, result)) if isinstance(result, tuple | list) else result


def assert_like_scipy(name, args, kwargs, actual, expected):
    context = name, args[0].dtype, args[0].shape, args[1:], kwargs
    assert type(actual) is type(expected), context
    if name == "distance_transform_edt":
        return assert_distances(kwargs.get("sampling", 1), actual, expected, context)
    if name == "find_objects":
        assert actual == expected, context
        return
    if name == "label":
        assert actual[1] == expected[1] and type(actual[1]) is int, context
        actual, expected = actual[0], expected[0]
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    assert actual.flags.c_contiguous, context
    is_narrow = actual.itemsize < 8 or (args[0].dtype == np.float32 and name not in INTERPOLATING)
    # Each of three axes rounds, and a spline's weights add up to twice their sum.
    rounding = 6 * TOLERANCES[torch.float32 if is_narrow else torch.float64].summing * 200
    if actual.dtype.kind == "f" and name.startswith(SUMMING) and kwargs.get("order") != 0:
        close = np.isclose(actual, expected, rtol=rounding / 200, atol=rounding, equal_nan=True)
        assert close.all(), (abs(actual - expected).max(), context)
    elif name in INTERPOLATING and (differs := actual != expected).any():
        exact = getattr(scipys, name)(*args, **kwargs | {"output": np.float64})[differs]
        assert (abs(actual[differs] - exact) <= 0.5 + rounding).all(), context
        assert kwargs["order"] or args[0].dtype.kind == "f", context
    else:
        assert np.array_equal(actual, expected), context


def assert_distances(sampling, actual, expected, context):
    """Among equally near voxels, indices may name another."""
    if isinstance(actual, tuple):
        (actual, indices), (expected, theirs) = actual, expected
        assert (indices.dtype, indices.shape) == (theirs.dtype, theirs.shape), context
        steps = np.moveaxis(indices - np.indices(actual.shape), 0, -1) * sampling
        assert np.allclose(np.linalg.norm(steps, axis=-1), expected, rtol=1e-14, atol=0), context
        assert np.array_equal(indices, theirs) or not expected[tuple(indices)].any(), context
    assert actual.dtype == np.float64, context
    assert np.allclose(actual, expected, rtol=1e-14, atol=0), context


@pytest.mark.quick
@pytest.mark.parametrize("name", DRAWS)
def test_random_calls(name, backend, monkeypatch):
    monkeypatch.setattr(_slabs, "_SLAB_BYTES", 2000)
    served = 0
    for seed in range(max(CASES, 40)):  # a few draws may by chance be mostly SciPy's
        if seed >= CASES and served >= CASES // 2:
            break
        args, kwargs = draw_call(name, f"{seed} {os.environ['PYTEST_CURRENT_TEST']}")
        expected, before = getattr(scipys, name)(*args, **kwargs), TALLY[f"ndimage.{name}", ""]
        assert_like_scipy(name, args, kwargs, getattr(ndimage, name)(*args, **kwargs), expected)
        if TALLY[f"ndimage.{name}", ""] == before:
            continue
        served += 1
        result = getattr(ndimage, name)(
            torch.tensor(args[0].copy(), device=backend), *args[1:], **kwargs
        )
        if not (name.startswith("sum") and expected.dtype == np.uint64):  # torch's sum is signed
            assert_like_scipy(name, args, kwargs, as_arrays(result), expected)
    assert served >= CASES // 2


@pytest.mark.parametrize("name", [name for name in DRAWS if "output" in SERVED[name][1].parameters])
def test_an_output_array_is_filled_even_if_it_is_the_input(name, monkeypatch):
    monkeypatch.setattr(_slabs, "_SLAB_BYTES", 2000)
    for seed in range(CASES // 2):
        (x, *args), kwargs = draw_call(name, seed)
        kwargs.pop("output", None)
        result = getattr(ndimage, name)(x, *args, **kwargs)
        expected = result[0] if name == "label" else result
        output = np.zeros_like(expected, order="F")
        returned = getattr(ndimage, name)(x, *args, **kwargs, output=output)
        theirs = getattr(scipys, name)(x, *args, **kwargs, output=output.copy())
        assert returned is output if isinstance(theirs, np.ndarray) else returned == theirs
        assert np.allclose(output, expected, rtol=0, atol=1e-3)
        if (x.shape, x.dtype) == (output.shape, output.dtype):
            own, before = x.copy(), TALLY[f"ndimage.{name}", ""]
            getattr(ndimage, name)(own, *args, **kwargs, output=own)
            assert TALLY[f"ndimage.{name}", ""] == before or np.allclose(
                own, expected, rtol=0, atol=1e-3
            )


def test_it_has_scipys_names_and_signatures():
    def parameters(signature):
        return [(p.name, p.kind, p.default) for p in signature.parameters.values()]

    assert set(SERVED) == set(DRAWS)
    for name in scipys.__all__:
        theirs = inspect.signature(getattr(scipys, name))
        assert inspect.signature(getattr(ndimage, name)) == theirs
        assert name not in SERVED or parameters(SERVED[name][1]) == parameters(theirs)


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("zoom", [1.3], {}),
        ("shift", [0.7], {"mode": "reflect"}),
        ("rotate", [20], {"order": 1}),
        ("gaussian_filter", [1], {"mode": "constant", "cval": 2}),
        ("uniform_filter", [4], {}),
        ("median_filter", [3], {"mode": "constant", "cval": 2}),
        ("grey_opening", [2], {}),
        ("maximum_filter", [], {"footprint": np.eye(3)[None]}),
    ],
)
def test_tensors_have_gradients(name, args, kwargs):
    x = torch.randn(3, 4, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda x: getattr(ndimage, name)(x, *args, **kwargs), x, fast_mode=True
    )


def test_matrices_shifts_and_points_have_gradients():
    x = torch.randn(5, 6, dtype=torch.float64)
    for function, shape in (
        (ndimage.affine_transform, (2, 3)),
        (ndimage.shift, (2,)),
        (ndimage.map_coordinates, (2, 7)),
    ):
        given = torch.rand(shape, dtype=torch.float64, requires_grad=True)
        assert torch.autograd.gradcheck(lambda v, f=function: f(x, v, mode="mirror"), given)


@pytest.mark.parametrize("length", [1, 22])
@pytest.mark.parametrize(("dtype", "output"), [("f8", "f4"), ("f4", "f8"), ("i8", "f4")])
def test_the_median_of_a_line_in_another_float_dtype(length, dtype, output):
    x = np.random.default_rng(0).uniform(0, 200, length).astype(dtype)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 2, "edge"), 5)
    actual = ndimage.median_filter(x, 5, output=np.dtype(output), mode="nearest")
    np.testing.assert_array_equal(actual, np.median(windows, 1).astype(output), strict=True)


def test_other_calls_run_scipy_on_arrays_and_raise_on_tensors():
    x = np.random.default_rng(0).random((6, 7, 8))
    for name, kwargs in (
        ("sobel", {}),
        ("zoom", {"zoom": 2, "order": 5}),
        ("median_filter", {"size": 2}),
    ):
        assert np.array_equal(
            getattr(ndimage, name)(x, **kwargs), getattr(scipys, name)(x, **kwargs)
        )
        with pytest.raises(NotImplementedError, match=name):
            getattr(ndimage, name)(torch.from_numpy(x), **kwargs)
    with pytest.raises(RuntimeError, match="boundary mode not supported"):
        ndimage.gaussian_filter(x, 1, mode="other")


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(
    "name", [name for name in DRAWS if not name.startswith(("find", "binary"))]
)
def test_what_is_not_finite_spreads_as_in_scipy(name, value):
    for seed in range(CASES // 2):
        (x, *args), kwargs = draw_call(name, seed)
        if (
            x.dtype.kind == "f"
            and kwargs.get("order") != 1
            and kwargs.get("output") is not np.int16
        ):
            x.flat[x.size // 2] = value
            actual, expected = (
                getattr(module, name)(x, *args, **kwargs) for module in (ndimage, scipys)
            )
            for ours, theirs in zip(
                *(r[:1] if type(r) is tuple else [r] for r in (actual, expected)), strict=True
            ):
                assert np.allclose(ours, theirs, rtol=0, atol=1e-3, equal_nan=True), (seed, kwargs)


def test_scipys_own_tests_pass():
    report = python("-m", "checks.scipy_suite").stdout
    assert int(re.findall(r"(\d+) passed", report)[-1]) > 5000


@pytest.mark.parametrize("shape", [(35, 70, 9), (3, 5, 1100), (300, 18, 2), (2, 140, 270)])
def test_masks_and_integers_across_the_kernels_blocks(shape, backend):
    numbers = np.random.default_rng(0)
    mask, counts = numbers.random(shape) < 0.97, numbers.integers(-(2**15), 2**15, shape, np.int16)
    calls = [("gaussian_filter", counts, 1.5), ("uniform_filter", counts, (3, 9, 5))]
    for size in ((3, 5, 3), (1, 1, 15), (1, 17, 2)):  # the last is too long for a stencil
        structure = numbers.random(size) < 0.7
        calls += [("binary_erosion", mask, structure), ("binary_dilation", ~mask, structure)]
    for name, x, argument in calls:
        actual = getattr(ndimage, name)(torch.tensor(x, device=backend), argument)
        assert np.array_equal(actual.cpu(), getattr(scipys, name)(x, argument)), name


def test_a_fortran_array_is_smoothed_in_place():
    x = np.asfortranarray(np.random.default_rng(0).integers(999, size=(20, 31, 42), dtype=np.int16))
    expected = scipys.gaussian_filter(x, (1, 0.5, 2), mode=("nearest", "mirror", "constant"))
    assert ndimage.gaussian_filter(x, (1, 0.5, 2), 0, x, ("nearest", "mirror", "constant")) is x
    assert np.array_equal(x, expected)
