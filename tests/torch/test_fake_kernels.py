"""Fake kernels give the real ones' shapes, strides, dtypes and refusals."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_leaves, tree_map_only

import torch_volops as tv
from devkit import cases
from devkit.spoiling import calls_behind, spoil

LONG = 2**23 + 8
NEEDS_DATA = ("indices must be from", "random_samples must be from")


def outcome(op, args):
    try:
        return [(t.shape, t.stride(), t.dtype) for t in tree_leaves(op(*args))]
    except RuntimeError as error:
        return str(error)


def meta_like(tensor):
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def assert_alike(op, args, case):
    fake = outcome(op, tree_map_only(torch.Tensor, meta_like, args))
    if isinstance(fake, list) and fake[0][0].numel() > 4 * LONG:
        return
    real = outcome(op, args)
    assert fake == real or any(text in real for text in NEEDS_DATA), (op, case)


@pytest.mark.parametrize("op", cases.OPS)
def test_random_and_spoilt_calls(op):
    for seed in range(60):
        case = cases.draw_case(op, seed, volume=2000)
        for overload, args in calls_behind(case).items():
            assert_alike(overload, args, case)
            assert_alike(overload, spoil(case.rng, args), case)


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("grid_sample3d", {"grid": torch.zeros(1, 1, 1, 2, 3)}),
        ("warp3d", {"matrix": torch.eye(4), "size": 2}),
        ("max_pool3d", {"kernel_size": (1, 1, 2**15 + 1)}),
        ("adaptive_max_pool3d", {"output_size": (1, 1, 257)}),
        ("resize3d", {"size": (1, 1, 3)}),
        ("resize_argmax3d", {"size": (1, 1, 3)}),
    ],
)
def test_a_long_axis(op, args):
    case = cases.Case(op, 0, torch.zeros(1, 1, 1, 1, LONG), args, None)
    for overload, given in calls_behind(case).items():
        assert_alike(overload, given, case)


def test_compiled_grid_gradient_on_a_long_axis():
    x = torch.arange(float(LONG)).remainder(7).view(1, 1, 1, 1, -1)
    grid = torch.tensor([0.3, 0, 0]).view(1, 1, 1, 1, 3).requires_grad_()
    torch.compiler.reset()
    calls = tv.grid_sample3d, torch.compile(tv.grid_sample3d, fullgraph=True)
    expected, actual = (torch.autograd.grad(call(x, grid).sum(), grid)[0] for call in calls)
    assert expected.any()
    assert torch.equal(actual, expected)


def test_fake_tensors_are_refused_too():
    with FakeTensorMode(), pytest.raises(RuntimeError, match="mode must be one of"):
        tv.resize3d(torch.ones(4, 4, 4), 2, mode="sinc")
