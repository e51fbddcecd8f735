"""ndimage.enable() changes who computes, and nothing else."""

import inspect
import pickle
import sys
from functools import partial
from types import ModuleType, SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from tests.marks import require

scipys = require("scipy.ndimage")

from tests.processes import run_code
from torch_volops import ndimage
from torch_volops._native import arrays
from torch_volops._patching import gains
from torch_volops._patching.tally import TALLY

VOLUME = np.random.default_rng(0).random((40, 40, 40), np.float32)


@pytest.fixture
def importer(monkeypatch):
    """A module that imported a function before enable(), under a name of its own."""
    module = ModuleType("importer")
    module.smooth = scipys.gaussian_filter
    monkeypatch.setitem(sys.modules, "importer", module)
    TALLY.clear()
    yield module
    ndimage.disable()


def test_it_reaches_earlier_importers_and_can_be_undone(importer):
    original = importer.smooth
    ndimage.enable()
    ndimage.enable()
    ours = importer.smooth
    assert np.array_equal(ours(VOLUME, 2), original(VOLUME, 2))
    scipys.label(VOLUME > 0.5)
    ndimage.disable()
    ours(VOLUME, 2)
    assert importer.smooth is original and scipys.gaussian_filter is original
    assert dict(TALLY) == {("ndimage.gaussian_filter", ""): 1, ("ndimage.label", ""): 1}


def test_small_jobs_stay_with_scipy(importer):
    ndimage.enable()
    importer.smooth(VOLUME[:9], 2)
    assert [reason for _, reason in TALLY] == [
        "the input has under 32,768 voxels, so there is nothing to gain"
    ]


def test_a_tensor_still_gives_an_array(importer):
    ndimage.enable()
    for output in (None, bool):  # SciPy takes the second
        assert type(importer.smooth(torch.from_numpy(VOLUME), 2, 0, output)) is np.ndarray
    assert TALLY["ndimage.gaussian_filter", ""] == 1


def test_a_lazy_array_is_read_once_whoever_computes(importer):
    proxy = SimpleNamespace(__array__=Mock(return_value=VOLUME))
    ndimage.enable()
    for output in (None, bool):
        importer.smooth(proxy, 2, 0, output)
    assert (proxy.__array__.call_count, TALLY["ndimage.gaussian_filter", ""]) == (2, 1)


def test_functions_from_before_and_after_can_be_pickled(importer):
    before = partial(importer.smooth, sigma=1)
    ndimage.enable()
    for function in (before.func, importer.smooth, ndimage.zoom):
        assert pickle.loads(pickle.dumps(function)) is function


def test_replacements_show_scipys_signatures(importer):
    expected = inspect.getfullargspec(importer.smooth)
    ndimage.enable()
    assert inspect.getfullargspec(importer.smooth) == expected
    assert inspect.getfullargspec(ndimage.gaussian_filter) == expected


def test_scipy_is_optional():
    run_code("""
        import sys, pytest
        sys.modules["scipy"] = None
        import torch_volops
        with pytest.raises(ImportError, match="needs SciPy"):
            from torch_volops import ndimage
    """)


def test_calls_that_would_lose_stay_with_scipy_and_copy_nothing(importer, monkeypatch):
    volume, line = np.ones((64, 64, 64), np.float32), np.ones(200_000)
    labels = np.zeros((64, 64, 64), np.int32)
    labels[3, 4, 5] = 1_000_003
    ndimage.enable()
    monkeypatch.setattr(gains, "IS_ON", True)
    assert len(scipys.find_objects(labels)) == 1_000_003
    monkeypatch.setattr(arrays, "readable", None)
    scipys.map_coordinates(volume[::-1], np.ones((3, 10)), order=1)
    scipys.uniform_filter(line)
    scipys.minimum_filter(line[:, None], 3)
    scipys.mean(volume, labels, 1_000_003)
    assert TALLY.total() == 5 and all(reason for _, reason in TALLY)
