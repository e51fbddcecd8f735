"""The ops that torch has no layer for, through the stack. Their eager results are the truth."""

import io

import pytest
import torch
from torch import func

import torch_volops as tv
from tests.catalog import Recorder
from tests.checks import output_and_gradient
from tests.specs import OWN_SPECS, SHAPE, Call

every_op = pytest.mark.parametrize(
    "function", [s.function for s in OWN_SPECS.values()], ids=OWN_SPECS
)


def results(function, x):
    output = function(x := x.detach().requires_grad_())
    return output_and_gradient(function, x) if output.requires_grad else output


@every_op
@pytest.mark.parametrize("compiler", ["aot_eager", "inductor"])
def test_compile(function, compiler, device):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend=compiler)
    for x in (
        torch.randn(SHAPE),
        torch.randn(3, 5, 7, 9, 12).to(memory_format=torch.channels_last_3d),
    ):
        torch.testing.assert_close(results(compiled, x.to(device)), results(function, x.to(device)))


@every_op
def test_traces_follow_the_size(function):
    x, other, file = torch.randn(SHAPE), torch.randn(*SHAPE[:4], 12), io.BytesIO()
    dynamic = ({4: torch.export.Dim.DYNAMIC},)
    torch.export.save(torch.export.export(Call(function), (x,), dynamic_shapes=dynamic), file)
    for traced in (
        torch.export.load(io.BytesIO(file.getvalue())).module(),
        torch.jit.trace(function, x),
        torch.fx.symbolic_trace(Call(function)),
    ):
        assert torch.equal(traced(other), function(other))


@every_op
@pytest.mark.parametrize("part", [..., 0, (0, 0)])
def test_vmap_and_missing_dimensions(function, part):
    x = torch.randn(3, *SHAPE)[(slice(None), *(part if isinstance(part, tuple) else [part]))]
    expected = torch.stack([function(one) for one in x])
    assert torch.equal(func.vmap(function)(x), expected)
    whole = function(x[0][(None,) * (6 - x.dim())])
    assert torch.equal(expected[0], whole[(0,) * (6 - x.dim())])


@every_op
def test_opcheck(function, device):
    x = torch.randn(SHAPE, device=device, requires_grad=True)
    with Recorder() as recorder:
        results(function, x)
    assert recorder.calls
    for op, (first, *rest) in recorder.calls.items():
        first = first.detach().requires_grad_(first.is_floating_point())
        assert set(torch.library.opcheck(op, (first, *rest)).values()) == {"SUCCESS"}


@every_op
def test_empty_batch_and_missing_storage(function):
    x = torch.randn(SHAPE)
    assert (
        torch.utils._pytree.tree_leaves(results(function, x[:0]))[0].shape == function(x)[:0].shape
    )
    if "long" not in function.__code__.co_names:
        x.untyped_storage().resize_(0)
        with pytest.raises(RuntimeError, match="storage"):
            function(x)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("mode must be one of .*got 'bilinear'", lambda x: tv.resize3d(x, 4, mode="bilinear")),
        ("mode must have 1 or 3", lambda x: tv.resize3d(x, 4, mode=["linear"] * 2)),
        ("mode must be a string, got 3", lambda x: tv.resize3d(x, 4, mode=3)),
        ("antialias needs", lambda x: tv.resize3d(x, 4, mode="spline", antialias=True)),
        ("to choose labels, got 'cubic'", lambda x: tv.resize_argmax3d(x, 4, mode="cubic")),
        ("holds 3, got Bool", lambda x: tv.resize_argmax3d(x, 4, dtype=torch.bool)),
        ("logits must have a floating", lambda x: tv.resize_argmax3d(logits=x.long(), size=4)),
        ("labels must be bool or integers", lambda x: tv.resize_labels3d(x, 4)),
        ("sigma must be.*-1", lambda x: tv.gaussian_blur3d(x, -1)),
        ("sigma must be.*nan", lambda x: tv.gaussian_blur3d(x, torch.nan)),
        ("padding_mode must be", lambda x: tv.gaussian_blur3d(x, 1, padding_mode="wrap")),
        ("grid must have shape", lambda x: tv.grid_sample3d(x, torch.zeros(1, 2, 2, 2, 3))),
        ("grid must have a floating", lambda x: tv.grid_sample3d(x, torch.zeros(2, 2, 2, 3).int())),
        ("matrix must be 3x4", lambda x: tv.warp3d(x, torch.eye(3))),
        ("displacement must have shape", lambda x: tv.warp3d(x, None, x[:, :3], 4)),
        ("floating dtype for mode 'linear'", lambda x: tv.warp3d(x.int())),
        ("fill must be a value.*-1", lambda x: tv.warp3d(x.byte(), mode="labels", fill=-1)),
        ("footprint must be", lambda x: tv.dilate3d(x, 0)),
        ("footprint must be", lambda x: tv.erode3d(x, torch.zeros(3, 3, 3, dtype=torch.bool))),
        ("radius must", lambda x: tv.ball(-1)),
        ("radius must", lambda x: tv.ball(1e6)),
        ("spacing must", lambda x: tv.ball(1, 0)),
    ],
)
def test_messages(message, call):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=f"torch_volops: .*{message}"):
        call(torch.ones(SHAPE))
