"""torch.compile, torch.export, torch.fx, meta tensors and opcheck."""

import io

import pytest
import torch

import torch_volops as tv
from devkit.comparisons import output_and_gradient
from devkit.recording import Recorder
from devkit.specs import SHAPE, SPECS
from devkit.tolerances import assert_like_torch
from tests.catalog import EveryWay, thrice
from tests.marks import every_op


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def views():
    return [
        torch.randn(SHAPE),
        torch.randn(3, 4, 9, 14, 12).contiguous(memory_format=torch.channels_last_3d)[:, :, 1:],
        torch.randn(2, 4, 8, 12, 10).transpose(3, 4),
    ]


OPCHECKS = ("test_schema", "test_autograd_registration", "test_faketensor")


@every_op
def test_opcheck_on_public_and_private_ops(spec, device):
    x = views()[1].to(device).requires_grad_()
    with Recorder() as recorder:
        spec.function(x.detach())
        if spec.differentiable:
            loss = spec.function(x).square().sum()
            torch.autograd.grad(loss, x, create_graph=True)[0].sum().backward()
    assert len(recorder.calls) >= 1 + spec.differentiable
    for op, args in recorder.calls.items():
        first = args[0].detach().requires_grad_(args[0].is_floating_point())
        # Its comparison of values takes NaN for a mismatch, and a table of scores holds some.
        checks = [*OPCHECKS, *["test_aot_dispatch_dynamic"] * ("metrics" not in str(op))]
        results = torch.library.opcheck(op, (first, *args[1:]), test_utils=checks)
        assert set(results.values()) == {"SUCCESS"}


@every_op
def test_dynamic_tracing_through_every_entry_point(spec):
    compiled = torch.compile(EveryWay(spec), fullgraph=True, dynamic=True, backend="aot_eager")
    for x in views()[:2]:
        assert_like_torch(output_and_gradient(compiled, x), output_and_gradient(thrice(spec), x))


@pytest.mark.parametrize("view", range(3))
def test_inductor(view, device):
    def everything(x):
        return [spec.function(x) for spec in SPECS.values()]

    def run(function, x):
        outputs = function(x.requires_grad_())
        floats = [output for output in outputs if output.requires_grad]
        return outputs, torch.autograd.grad(floats, x, [output.detach() for output in floats])

    x = views()[view].to(device)
    assert_like_torch(
        run(torch.compile(everything, fullgraph=True, dynamic=True), x), run(everything, x)
    )


@pytest.mark.parametrize(
    "layer",
    [
        tv.MaxPool3d(4, 1, "same"),
        tv.MaxPool3d(3, 2, ceil_mode=True),
        tv.UpsamplingNearest3d(scale_factor=1.5),
        tv.UpsamplingTrilinear3d(scale_factor=2),
        tv.AvgPool3d(2),
        tv.ReplicationPad3d(1),
        tv.AdaptiveMaxPool3d(3),
    ],
    ids=repr,
)
def test_one_graph_serves_other_sizes(layer):
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    compiled(torch.randn(2, 3, 8, 9, 10))
    x = torch.randn(4, 5, 11, 16, 13)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert torch.equal(compiled(x), layer(x))


@every_op
def test_exported_programs_survive_saving(spec):
    program = torch.export.export(
        EveryWay(spec), (torch.randn(SHAPE),), dynamic_shapes=({4: torch.export.Dim.DYNAMIC},)
    )
    assert "volops." in str(program.graph)
    assert "volops._" not in str(program.graph)
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    x = torch.randn(*SHAPE[:4], 12)
    assert_like_torch(torch.export.load(file).module()(x), thrice(spec)(x))


@pytest.mark.parametrize(("kernel", "stride", "dilation"), [(3, 2, 1), (2, 3, 1), (4, 3, 2)])
def test_strict_export_keeps_same_padding_true_at_other_sizes(kernel, stride, dilation):
    layer = tv.MaxPool3d(kernel, stride, "same", dilation, return_indices=True)
    axes = dict.fromkeys([2, 3, 4], torch.export.Dim.DYNAMIC)
    program = torch.export.export(layer, (torch.randn(SHAPE),), dynamic_shapes=(axes,), strict=True)
    x = torch.randn(*SHAPE[:2], 10, 11, 12)
    torch.testing.assert_close(program.module()(x), layer(x), rtol=0, atol=0)


@every_op
def test_symbolic_trace(spec):
    x = torch.randn(SHAPE)
    assert_like_torch(torch.fx.symbolic_trace(spec.layer())(x), spec.torchs()(x))


def test_symbolic_trace_of_functions_and_ops():
    def model(x):
        return torch.ops.volops.max_pool3d(
            tv.upsample_nearest3d(tv.min_pool3d(x, 3, 2, "same"), scale_factor=2), 2
        )

    x = torch.randn(SHAPE)
    assert torch.equal(torch.fx.symbolic_trace(model)(x), model(x))
