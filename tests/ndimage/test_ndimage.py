"""torch_volops.ndimage gives SciPy's results, on arrays and on tensors."""

import inspect
import os
import re

import numpy as np
import pytest
import torch

from tests.marks import require

scipys = require("scipy.ndimage")

from devkit.draws import with_any_bytes
from devkit.ndimage_draws import DRAWS, IN_SERIES, draw_call, draw_series
from devkit.tolerances import TOLERANCES
from tests.processes import python
from torch_volops import ndimage
from torch_volops._patching.tally import TALLY
from torch_volops.ndimage import _slabs
from torch_volops.ndimage._arguments import Image
from torch_volops.ndimage._complex import LINEAR
from torch_volops.ndimage._serving import SERVED

pytestmark = [
    pytest.mark.filterwarnings("ignore:It is recommended"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # of the mean of no voxels
]

CASES = int(os.environ.get("VOLOPS_TEST_CASES", 40))
INTERPOLATING = ("affine_transform", "map_coordinates", "zoom", "shift", "rotate")
POSITIONS = ("minimum_position", "maximum_position", "extrema")
SUMMING = (*INTERPOLATING, "gaussian", "uniform", "sum", "mean", "center", "var", "stand")
SUMMING += ("correlate", "convolve", "sobel", "prewitt", "laplace", "spline")


def as_arrays(result):
    if isinstance(result, torch.Tensor):
        return result.numpy(force=True)[()].copy("K")
    return type(result)(map(as_arrays, result)) if isinstance(result, tuple | list) else result


def assert_same(actual, expected, context=""):
    """Arrays have SciPy's very bits, so they survive every cast and comparison."""
    assert type(actual) is type(expected), context
    if isinstance(expected, tuple | list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, context)
    elif getattr(expected, "dtype", None) == np.dtype(object):
        assert_same(list(actual), list(expected), context)
    elif isinstance(expected, np.ndarray | np.generic):
        np.testing.assert_array_equal(actual, expected, str(context), strict=True)
        assert actual.flags.c_contiguous and actual.flags.owndata, context
    else:
        assert actual == expected, context


def assert_tensor_like_scipy(name, args, kwargs, actual, expected):
    """Tensors compute in their own precision."""
    context = name, args[0].dtype, args[0].shape, args[1:], kwargs
    assert type(actual) is type(expected), context
    if name == "distance_transform_edt" and not kwargs.get("return_indices"):
        assert actual.dtype == np.float64, context
        assert np.allclose(actual, expected, rtol=1e-14, atol=0), context
        return
    if not name.startswith(SUMMING):
        return assert_same(actual, expected, context)
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    is_narrow = actual.itemsize < 8 or args[0].dtype == np.float32
    # Each of three axes rounds, and a spline's weights add up to twice their sum.
    rounding = 6 * TOLERANCES[torch.float32 if is_narrow else torch.float64].summing * 255
    if actual.dtype.kind == "f" and (
        name not in INTERPOLATING or kwargs["order"] or kwargs.get("cval")
    ):
        close = np.isclose(actual, expected, rtol=rounding / 255, atol=rounding, equal_nan=True)
        assert close.all(), (abs(actual - expected).max(), context)
    elif name in INTERPOLATING and (differs := actual != expected).any():
        exact = getattr(scipys, name)(*args, **kwargs | {"output": np.float64})[differs]
        assert (abs(actual[differs] - exact) <= 0.5 + 1e-11).all() and kwargs["order"], context
    else:
        assert np.array_equal(actual, expected), context


def tensors_follow_their_own_rule(name, x, kwargs):
    """Where SciPy has a quirk that only arrays copy. The manual lists them."""
    is_short = any(1 < length < 22 for length in x.shape)
    is_spline = name.startswith("spline") or (name in INTERPOLATING and kwargs["order"] > 1)
    if is_spline and kwargs.get("mode") in ("reflect", "nearest") and is_short:
        return name.startswith("spline") or kwargs["mode"] == "reflect"
    return name in ("shift", "affine_transform") and kwargs["order"] == 0


@pytest.mark.quick
@pytest.mark.parametrize("name", DRAWS)
def test_random_calls(name, backend, monkeypatch, request):
    monkeypatch.setattr(_slabs, "_SLAB_BYTES", 2000)
    if "host" in request.node.name:  # its tensors must take the way that a GPU's do
        monkeypatch.setattr(Image, "is_eager", property(lambda image: not image.is_tensor))
    served = 0
    for seed in range(max(CASES, 40)):  # a few draws may by chance be mostly SciPy's
        if seed >= CASES and served >= CASES // 2:
            break
        args, kwargs = draw_call(name, f"{seed} {request.node.name}")
        expected, before = getattr(scipys, name)(*args, **kwargs), TALLY[f"ndimage.{name}", ""]
        assert_same(getattr(ndimage, name)(*args, **kwargs), expected, (seed, args[1:], kwargs))
        if TALLY[f"ndimage.{name}", ""] == before:
            continue
        served += 1
        x = torch.tensor(args[0].copy(), device=backend)
        try:
            result = as_arrays(getattr(ndimage, name)(x, *args[1:], **kwargs))
        except NotImplementedError as error:
            assert re.search("GPU|CPU" if x.is_cuda else "squares integers|of objects", str(error))
            continue
        is_unsigned_sum = name.startswith("sum") and expected.dtype == np.uint64  # torch's is not
        if not (is_unsigned_sum or tensors_follow_their_own_rule(name, x, kwargs)):
            assert_tensor_like_scipy(name, args, kwargs, result, expected)
    assert served >= CASES // 2


@pytest.mark.parametrize(
    "name", [name for name in DRAWS if "output" in inspect.signature(SERVED[name]).parameters]
)
def test_an_output_array_is_filled_even_if_it_is_the_input(name, monkeypatch):
    monkeypatch.setattr(_slabs, "_SLAB_BYTES", 2000)
    for seed in range(CASES // 2):
        (x, *args), kwargs = draw_call(name, seed)
        kwargs.pop("output", None)
        result = getattr(scipys, name)(x, *args, **kwargs)
        like = result[0] if name == "label" else result
        order = np.random.default_rng(seed).permutation(like.ndim)
        output, expected = (
            np.zeros_like(like.transpose(order), order="C").transpose(np.argsort(order))
            for _ in range(2)
        )
        returned = getattr(ndimage, name)(x, *args, **kwargs, output=output)
        theirs = getattr(scipys, name)(x, *args, **kwargs, output=expected)
        assert returned is output if isinstance(theirs, np.ndarray) else returned == theirs
        assert np.array_equal(output, expected), (seed, kwargs)
        if (x.shape, x.dtype) == (output.shape, output.dtype):
            own, before = x.copy(), TALLY[f"ndimage.{name}", ""]
            getattr(ndimage, name)(own, *args, **kwargs, output=own)
            assert TALLY[f"ndimage.{name}", ""] == before or np.array_equal(own, like)


@pytest.mark.parametrize("name", DRAWS)
def test_a_mask_with_bytes_over_one_as_pillow_makes_it(name):
    compared = 0
    for seed in range(CASES // 4):
        (x, *args), kwargs = draw_call(name, seed)
        args = [*map(with_any_bytes, (x.real > np.median(x.real), *args))]
        kwargs = {key: with_any_bytes(value) for key, value in kwargs.items()}
        try:
            expected = getattr(scipys, name)(*args, **kwargs)
        except (TypeError, RuntimeError):  # the call does not suit a mask
            continue
        assert_same(getattr(ndimage, name)(*args, **kwargs), expected, (seed, args[1:], kwargs))
        compared += 1
    assert compared


def test_it_has_scipys_names_and_signatures():
    def parameters(signature):
        return [(p.name, p.kind, p.default) for p in signature.parameters.values()]

    assert set(SERVED) == set(DRAWS)
    for name in scipys.__all__:
        theirs = inspect.signature(getattr(scipys, name))
        assert inspect.signature(getattr(ndimage, name)) == theirs
        assert name not in SERVED or parameters(inspect.signature(SERVED[name])) == parameters(
            theirs
        )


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
        ("percentile_filter", [30], {"size": (2, 3, 2), "mode": "wrap"}),
        ("gaussian_filter", [1, (0, 1, 2)], {"mode": ("wrap", "mirror", "constant"), "cval": 2}),
        ("gaussian_gradient_magnitude", [0.8], {}),
        ("gaussian_laplace", [0.8], {}),
        ("sobel", [], {}),
        ("laplace", [], {"mode": "nearest"}),
        ("convolve1d", [[1, -2, 5, 0.5]], {"origin": 1}),
        ("convolve", [np.arange(12).reshape(2, 3, 2)], {"mode": "mirror"}),
        ("uniform_filter1d", [4], {"mode": "wrap"}),
        *(("spline_filter", [4], {"mode": mode}) for mode in ("mirror", "nearest", "grid-wrap")),
    ],
)
def test_tensors_have_gradients(name, args, kwargs):
    x = torch.randn(3, 4, 5, dtype=torch.float64, requires_grad=True)

    def function(x):
        return getattr(ndimage, name)(x, *args, **kwargs)

    torch.testing.assert_close(function(x), function(x.detach()))
    assert torch.autograd.gradcheck(function, x, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, x, fast_mode=True)


def test_what_has_no_gradient_is_refused():
    x, weights = (torch.ones(3, 3, 3, requires_grad=True) for _ in range(2))
    for call in (
        lambda: ndimage.zoom(x, 2, order=5),
        lambda: ndimage.convolve(x, weights),
        lambda: ndimage.shift(x[None], torch.zeros(4, requires_grad=True)),
    ):
        with pytest.raises(NotImplementedError, match="gradient"):
            call()


@pytest.mark.parametrize("name", IN_SERIES)
def test_a_series_or_channels(name):
    served = TALLY[f"ndimage.{name}", ""]
    for seed in range(CASES // 3):
        args, kwargs = draw_series(name, seed)
        before = TALLY[f"ndimage.{name}", ""]
        actual, expected = (getattr(one, name)(*args, **kwargs) for one in (ndimage, scipys))
        if name in INTERPOLATING and kwargs["order"] > 1 and expected.dtype.kind == "f":
            # SciPy's own spline along the fourth axis gives the samples only within rounding.
            step = np.finfo(expected.dtype).eps
            np.testing.assert_allclose(actual, expected, step, 1e-11, strict=True)
        else:
            assert_same(actual, expected, (seed, args[1:], kwargs))
        if TALLY[f"ndimage.{name}", ""] > before and expected.dtype.kind == "f":
            x = torch.tensor(args[0].copy())
            if not tensors_follow_their_own_rule(name, x, kwargs):
                result = as_arrays(getattr(ndimage, name)(x, *args[1:], **kwargs))
                assert_tensor_like_scipy(name, args, kwargs, result, expected)
    assert TALLY[f"ndimage.{name}", ""] > served + CASES // 15


@pytest.mark.parametrize("order", "CF")
def test_a_series_is_smoothed_in_place(order):
    x = np.asarray(np.random.default_rng(0).random((9, 10, 11, 37), np.float32), order=order)
    expected, before = scipys.gaussian_filter(x, (1, 1, 1, 0)), TALLY.copy()
    for axis in range(3):
        assert ndimage.gaussian_filter1d(x, 1, axis, output=x) is x
    assert np.array_equal(x, expected) and TALLY - before == {("ndimage.gaussian_filter1d", ""): 3}


@pytest.mark.parametrize("name", sorted(LINEAR))
def test_complex_numbers(name):
    before = TALLY[f"ndimage.{name}", ""]
    for seed in range(CASES // 4):
        (x, *args), kwargs = draw_call(name, seed)
        kwargs.pop("output", None)
        if name.startswith(("correlate", "convolve")) and seed % 2:
            args[0] = args[0] + 2j * np.flip(args[0])
        if seed % 4 != 1:
            x, kwargs["cval"] = x + np.complex64(1j) * np.flip(x), 2 - 1j
        assert_same(*(getattr(one, name)(x, *args, **kwargs) for one in (ndimage, scipys)), seed)
    assert TALLY[f"ndimage.{name}", ""] > before + CASES // 8


def test_scipys_older_namespaces():
    from torch_volops.ndimage import measurements

    with pytest.warns(DeprecationWarning):
        from torch_volops.ndimage.filters import gaussian_filter

        assert measurements.label is ndimage.label and gaussian_filter is ndimage.gaussian_filter
    assert not hasattr(measurements, "zoom")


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
        ("fourier_shift", {"shift": 1}),
        ("grey_erosion", {"structure": np.ones((2, 2, 2))}),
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
        if x.dtype.kind == "f" and (name not in POSITIONS or np.ndim(args[-1])):  # or SciPy raises
            x.flat[x.size // 2] = value
            assert_same(
                *(getattr(one, name)(x, *args, **kwargs) for one in (ndimage, scipys)), seed
            )


def test_scipys_own_tests_pass():
    report = python("-m", "tools.release.scipy_suite").stdout
    assert int(re.findall(r"(\d+) passed", report)[-1]) > 5000
    served, calls = map(int, re.findall(r"(\d+) of (\d+) calls", report)[-1])
    assert served >= 0.8 * calls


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


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_large_arrays_are_cast_and_copied_as_small_ones_are(dtype, order):
    values = [0, -0.0, 0, 1, -128, *[np.nan, 1e-40] * (dtype[0] == "f")]
    x = np.random.default_rng(0).choice(values, (120, 130, 137))
    x = np.asarray(x.astype(dtype), order=order)
    for name, *args in (
        ("label", x),
        ("binary_erosion", x),
        ("maximum_filter", np.nan_to_num(x), 4),
    ):
        assert_same(getattr(ndimage, name)(*args), getattr(scipys, name)(*args), name)


def test_a_fortran_array_is_smoothed_in_place():
    x = np.asfortranarray(np.random.default_rng(0).integers(999, size=(20, 31, 42), dtype=np.int16))
    expected = scipys.gaussian_filter(x, (1, 0.5, 2), mode=("nearest", "mirror", "constant"))
    assert ndimage.gaussian_filter(x, (1, 0.5, 2), 0, x, ("nearest", "mirror", "constant")) is x
    assert np.array_equal(x, expected)


@pytest.mark.parametrize(
    "shape", [(37, 70, 300), (2, 1100, 35), (300, 18, 2), (150, 2300), (9000,)]
)
@pytest.mark.parametrize("count", [1, 3])
def test_scipys_bits_across_tiles_and_threads(shape, count, threads):
    threads(count)
    field = scipys.gaussian_filter(np.random.default_rng(0).normal(size=shape), 2)
    x, turn = (field.clip(0) * 900).astype("f4"), np.eye(len(shape)) + 0.05
    for name, *args in (
        ("gaussian_filter", x, 2.1),
        ("gaussian_filter", x.T, 70),
        ("uniform_filter", x, 6),
        ("convolve", x, field[(slice(4),) * x.ndim], None, "wrap"),
        ("rank_filter", x, 3, 4 + (x.ndim < 2), None, None, "wrap"),
        ("zoom", x, 1.1, None, 2, "grid-wrap"),
        ("zoom", x, 1.1, None, 3, "nearest"),
        ("zoom", x.T, 0.3, np.uint8, 1),
        ("zoom", x, 1.3, None, 1, "mirror"),
        ("affine_transform", x, turn, -3, None, None, 3, "grid-constant"),
        ("distance_transform_edt", field > -0.05, 0.7, True, True),
        ("center_of_mass", x, (field * 50).astype(int), [0, 1, 2]),
    ):
        assert_same(getattr(ndimage, name)(*args), getattr(scipys, name)(*args), (name, args[1:]))


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_halves_round_away_from_zero(kind):
    mask = np.zeros((32, 32, 32), np.int8)
    mask[10:12], mask[20] = 1, -1
    shifted = np.asarray(ndimage.shift(kind(mask), (0.5, 0, 0), order=1))
    assert [(shifted == value).sum() for value in (1, -1)] == [3072, 2048]


def test_flat_regions_stay_flat():
    flat = np.full((40, 40, 40), 255, np.float32)
    for result in (
        ndimage.gaussian_filter(flat, 2),
        ndimage.uniform_filter(flat, 7),
        ndimage.zoom(flat, 1.4, order=1, mode="nearest"),
        ndimage.zoom(flat, 1.4, order=3, mode="nearest"),
    ):
        assert (result.astype(np.uint8) == 255).all()


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_sigma_from_a_header_and_a_sum_of_one(kind):
    ones = np.ones((7, 7, 1), np.uint8)
    assert (ndimage.gaussian_filter(kind(ones), np.float32(2.1)) == 1).all()
    image = np.zeros(ones.shape)
    image[3, 3] = 1
    assert ndimage.sum_labels(kind(image), kind(ones), [1]).tolist() == [1.0]


@pytest.mark.parametrize("sampling", [1, (2, 1, 1), (0.5, 1.25, 3), 0.7])
@pytest.mark.parametrize("share", [1e-4, 0.01, 0.5])
def test_ties_between_nearest_voxels_go_as_in_scipy(sampling, share):
    mask = np.random.default_rng(0).random((21, 67, 150)) > share
    on_a_grid = np.ones_like(mask)
    on_a_grid[::4, 1::6, 3 :: int(2 / share**0.4)] = False
    for x in (mask, on_a_grid):
        call = x, sampling, True, True
        assert_same(*(one.distance_transform_edt(*call) for one in (ndimage, scipys)))


def test_cells_grow_as_with_scipy():
    segmentation = require("skimage.segmentation")
    cells = np.zeros((40, 41, 42), np.int32)
    cells[::8, 3::6, 1::10] = np.arange(175).reshape(5, 7, 5) + 1
    for spacing in (1, np.float32([2.1, 0.7, 0.7])):
        expected, before = segmentation.expand_labels(cells, 5, spacing), TALLY.copy()
        ndimage.enable()
        try:
            assert np.array_equal(segmentation.expand_labels(cells, 5, spacing), expected)
        finally:
            ndimage.disable()
        assert list(TALLY - before) == [("ndimage.distance_transform_edt", "")]
