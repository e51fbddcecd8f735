"""Calls that would gain nothing go to the original, untouched and before anything is copied."""

import tracemalloc

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

import torch_volops as tv
from devkit.recording import volops_calls
from tests.marks import require
from torch_volops._patching import gains
from torch_volops._patching.tally import TALLY

scipys = require("scipy.ndimage")

from torch_volops.ndimage._serving import Replacement


@pytest.fixture(autouse=True)
def serving_without_gain():
    """In place of the usual fixture, so the rules stay on."""
    assert gains.IS_ON


def smooth(x):
    return functional.avg_pool3d(x, 3, 1, 1)


@pytest.mark.parametrize(
    ("shape", "layout", "is_served"),
    [
        ((1, 1, 64, 64, 64), torch.contiguous_format, True),
        ((2, 512, 8, 7, 7), torch.contiguous_format, True),
        ((2, 512, 16, 4, 4), torch.channels_last_3d, True),
        ((1, 1, 16, 16, 16), torch.contiguous_format, False),
        ((1, 2, 512, 128, 3), torch.contiguous_format, False),
        ((1, 2, 512, 128, 3), torch.channels_last_3d, False),
    ],
)
def test_torch_keeps_small_and_thin_volumes(shape, layout, is_served):
    x = torch.randn(shape).contiguous(memory_format=layout)
    assert bool(volops_calls(tv.enabled()(lambda: smooth(x)))) == is_served
    torch.testing.assert_close(tv.enabled()(smooth)(x), smooth(x))


def test_torch_keeps_a_few_points_of_a_large_volume():
    x, grid = torch.randn(1, 1, 64, 64, 64), torch.rand(1, 1, 1, 10, 3)
    with tv.enabled():
        assert not volops_calls(lambda: functional.grid_sample(x, grid, align_corners=True))


def test_what_torch_would_refuse_is_served_at_any_size():
    pooled, indices = functional.max_pool3d(torch.rand(1, 1, 2, 2, 2), 2, return_indices=True)
    torch.use_deterministic_algorithms(True)
    try:
        with tv.enabled():
            assert functional.max_unpool3d(pooled, indices, 2).sum() == pooled.sum()
    finally:
        torch.use_deterministic_algorithms(False)


def test_a_call_that_is_left_keeps_its_derivatives_and_its_modes():
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args, kwargs=None):
            seen.append(op)
            return op(*args, **kwargs or {})

    x, grid, seen = torch.randn(1, 1, 4, 4, 4), torch.rand(1, 2, 2, 2, 3, requires_grad=True), []
    with tv.enabled():
        assert functional.grid_sample(x, grid, align_corners=True).requires_grad
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(smooth(forward_ad.make_dual(x, 2 * x))).tangent
        with Recorder():
            smooth(x)
    torch.testing.assert_close(tangent, 2 * smooth(x))
    assert seen == [torch.ops.aten.avg_pool3d.default]


VOLUME = np.random.default_rng(0).random((96, 96, 96), np.float32)
LABELS = np.arange(96).repeat(96 * 96).reshape(VOLUME.shape)


@pytest.mark.parametrize(
    ("name", "args", "options", "reason"),
    [
        ("map_coordinates", (VOLUME[::-1], np.ones((3, 10))), {"order": 1}, "it reads under"),
        ("zoom", (VOLUME[::-1], 0.1), {"order": 1}, "it reads under"),
        ("uniform_filter", (VOLUME.ravel(), 5), {}, "the input is one line"),
        ("maximum_filter", (VOLUME.reshape(-1, 96, 3), 3), {}, "the input is one line"),
        ("mean", (VOLUME, LABELS, 7), {}, "NumPy is as quick"),
        ("find_objects", (LABELS.T,), {}, "the labels change"),
        ("distance_transform_edt", (VOLUME >= 0,), {}, "with no background"),
        ("mean", (VOLUME, LABELS, [7, 8]), {}, ""),
        ("uniform_filter", (VOLUME, 5), {}, ""),
    ],
)
def test_scipy_keeps_what_it_does_as_quickly(name, args, options, reason):
    def with_peak(function):
        tracemalloc.start()
        try:
            return function(*args, **options), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    original = getattr(scipys, name)
    ours = Replacement(original)
    ours.is_on = True
    TALLY.clear()
    (actual, our_peak), (expected, peak) = with_peak(ours), with_peak(original)
    ((_, given),) = TALLY
    assert given.startswith(reason) and bool(given) == bool(reason)
    assert np.array_equal(actual, expected)
    assert our_peak < peak + VOLUME.nbytes // 8
