"""Derivatives of every order, what is saved for them, and torch.func."""

import warnings

import pytest
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck

import torch_volops as tv
from tests.catalog import EveryWay, Recorder, every_op, thrice
from tests.specs import SHAPE, SPECS


@every_op
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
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
def test_only_offsets_and_samples_are_saved(name):
    saved, output = saved_bytes(SPECS[name].function, torch.randn(SHAPE))
    samples = 4 * 4 * 3 * 4 if "fractional" in name else 0
    assert saved == (output.numel() if "max" in name or "min" in name else 0) + samples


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


@every_op
@pytest.mark.parametrize("name", TRANSFORMS)
def test_function_transforms(spec, name):
    x, theirs = torch.randn(SHAPE), thrice(spec)
    if name == "vmap unbatched":
        expected = torch.cat([theirs(sample[None]) for sample in x])
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch lacks some batching rules
            expected = TRANSFORMS[name](theirs, x)
    torch._C._functorch._set_vmap_fallback_enabled(False)
    try:
        torch.testing.assert_close(
            TRANSFORMS[name](EveryWay(spec), x), expected, rtol=1e-4, atol=1e-4
        )
    finally:
        torch._C._functorch._set_vmap_fallback_enabled(True)


@every_op
def test_autocast_keeps_the_dtype(spec):
    with torch.autocast("cpu", torch.bfloat16):
        assert spec.function(torch.randn(SHAPE).bfloat16()).dtype == torch.bfloat16
