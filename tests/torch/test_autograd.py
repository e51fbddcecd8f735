"""Derivatives of every order, what is saved for them, and torch.func."""

import warnings
from itertools import product

import pytest
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck

import torch_volops as tv
from devkit.recording import Recorder
from devkit.specs import GRID, MATRIX, SAMPLES, SHAPE, SPECS
from devkit.tolerances import assert_like_torch
from tests.catalog import EveryWay, thrice
from tests.marks import every_differentiable_op, every_op


@every_differentiable_op
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
@pytest.mark.quick
def test_gradcheck(spec, layout, device):
    x = (
        torch.randn(SHAPE, dtype=torch.float64, device=device)
        .contiguous(memory_format=layout)
        .requires_grad_()
    )
    assert gradcheck(spec.function, x, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(spec.function, x, check_fwd_over_rev=True, fast_mode=True)


def test_full_jacobian_of_dilated_pooling_with_indices():
    x = torch.randn(1, 2, 3, 4, 5, dtype=torch.float64, requires_grad=True)
    layer = tv.MaxPool3d(2, 1, 1, 2, return_indices=True)
    assert gradcheck(layer, x, check_forward_ad=True)
    assert gradgradcheck(layer, x)


def saved_bytes(call, x):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.nbytes), lambda _: None):
        output = call(x.requires_grad_())
    return sum(saved), output


@pytest.mark.parametrize("name", sorted(set(SPECS) - {"max_unpool3d"}))
def test_only_offsets_and_small_operands_are_saved(name):
    saved, output = saved_bytes(SPECS[name].function, torch.randn(SHAPE))
    poolings = {"dilate3d": 1, "erode3d": 1, "opening3d": 2, "closing3d": 2}.get(
        name, "max_pool" in name or "min_pool" in name
    )
    operands = {"grid_sample3d": 2 * GRID.nbytes, "warp3d": 2 * MATRIX.nbytes}.get(
        name, SAMPLES.nbytes * ("fractional" in name)
    )
    indices = 8 * (name == "median_filter3d")
    assert saved == output.numel() * (poolings + indices) + operands


@pytest.mark.parametrize(("kernel", "width"), [((4, 8, 8), 1), (7, 2), (33, 4)])
def test_offsets_widen_with_the_window(kernel, width):
    saved, output = saved_bytes(tv.MaxPool3d(kernel), torch.randn(1, 33, 33, 33))
    assert saved == output.numel() * width


def test_inference_computes_no_offsets():
    x = torch.randn(SHAPE, requires_grad=True)
    for mode, op in ((torch.no_grad, "max_pool3d"), (torch.enable_grad, "_max_pool3d_forward")):
        with mode(), Recorder() as recorder:
            tv.max_pool3d(x, 2)
        assert [call.name() for call in recorder.calls] == [f"volops::{op}"]


def squared(call):
    return lambda x: call(x).square().sum()


def along(x):
    return lambda scale: x * scale.view(-1, 1, 1, 1) + scale[0] * x.sin()


def sample_by_indexing(x, grid, align_corners):
    """Torch's grid_sample has no forward mode."""
    size = torch.tensor(x.shape[2:])
    points, result = ((grid[0].flip(-1) + 1) * size - 1) / 2, 0
    for corner in product((0, 1), repeat=3):
        voxel = points.floor() + torch.tensor(corner)
        weight = ((1 - (points - voxel).abs()) * ((voxel >= 0) & (voxel < size))).prod(-1)
        result = result + weight * x[(..., *(voxel.long() % size).unbind(-1))]
    return result


TRANSFORMS = {
    "grad": lambda f, x: func.grad(squared(f))(x),
    "jvp": lambda f, x: func.jvp(f, (x,), (x.cos(),)),
    "jacrev": lambda f, x: func.jacrev(lambda x: f(x).flatten()[::997])(x),
    "vmap": lambda f, x: func.vmap(f, 2)(torch.stack([x, -x, x.sin()], 2)),
    "vmap unbatched": lambda f, x: func.vmap(f)(x),
    "per-sample grad": lambda f, x: func.vmap(func.grad(squared(f)))(torch.stack([x, -x])),
    "hessian": lambda f, x: func.hessian(lambda s: squared(f)(along(x)(s)))(torch.ones(4)),
    "grad of jvp": lambda f, x: func.grad(lambda t: func.jvp(f, (x,), (t,))[1].square().sum())(
        x.cos()
    ),
}


@pytest.mark.parametrize(
    ("op", "name"),
    [
        (op, name)
        for op in SPECS
        for name in TRANSFORMS
        if SPECS[op].differentiable or "vmap" in name
    ],
)
def test_function_transforms(op, name, monkeypatch):
    monkeypatch.setattr(torch.nn.functional, "grid_sample", sample_by_indexing)
    spec = SPECS[op]
    x, theirs = torch.randn(SHAPE), thrice(spec)
    if name == "vmap unbatched":
        expected = torch.cat([theirs(sample[None]) for sample in x])
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch lacks some batching rules
            expected = TRANSFORMS[name](theirs, x)
    torch._C._functorch._set_vmap_fallback_enabled(False)
    try:
        assert_like_torch(TRANSFORMS[name](EveryWay(spec), x), expected)
    finally:
        torch._C._functorch._set_vmap_fallback_enabled(True)


@every_op
def test_autocast_keeps_the_dtype(spec):
    x = torch.randn(SHAPE).bfloat16()
    expected = torch.bfloat16 if spec.differentiable else spec.function(x).dtype
    with torch.autocast("cpu", torch.bfloat16):
        assert spec.function(x).dtype == expected
