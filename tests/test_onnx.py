"""Plain torch.onnx.export, checked in ONNX Runtime."""

import pytest
import torch

import torch_volops as tv
from tests.catalog import ENTRIES, SHAPE, Call, EveryWay

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def assert_exports(layers, x, path):
    model = Call(lambda x: [layer(x) for layer in layers.values()]).eval()
    model.layers = torch.nn.ModuleList(layers.values())
    torch.onnx.export(model, (x,), path)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    session = onnxruntime.InferenceSession(path)
    outputs = iter(session.run(None, {session.get_inputs()[0].name: x.numpy()}))
    for name, layer in layers.items():
        for expected in torch.utils._pytree.tree_leaves(layer(x)):
            torch.testing.assert_close(
                torch.from_numpy(next(outputs)),
                expected,
                msg=lambda text, name=name: f"{name}: {text}",
            )


def named(*layers):
    return {repr(layer): layer for layer in layers}


def test_every_op(tmp_path):
    layers = {name: EveryWay(entry) for name, entry in ENTRIES.items() if "fractional" not in name}
    assert_exports(layers, torch.randn(SHAPE), tmp_path / "model.onnx")


@pytest.mark.parametrize("shape", [SHAPE, SHAPE[1:]])
def test_options(shape, tmp_path):
    layers = named(
        tv.MaxPool3d(2, 3, "same"),
        tv.MinPool3d(3, 2, ((2, 0), (0, 1), (1, 1)), ceil_mode=True),
        tv.MaxPool3d(3, 1, 2, 2),
        tv.MaxPool3d(2, 3, 1, ceil_mode=True),
        tv.MaxPool3d(3, 2, 1, 2, ceil_mode=True),
        tv.MinPool3d(3, 2, 1, return_indices=True),
        Call(lambda x: tv.avg_pool3d(x, 3, 2, 1, True)),
        tv.AvgPool3d(3, 2, 1, True, False),
        tv.AvgPool3d(3, 2, 0, True, divisor_override=5),
        tv.UpsamplingNearest3d(scale_factor=2.2),
        tv.UpsamplingNearest3d((5, 11, 22), exact=True),
        tv.UpsamplingTrilinear3d(scale_factor=1.7),
        tv.UpsamplingTrilinear3d(scale_factor=1.7, align_corners=True),
        tv.UpsamplingTrilinear3d(scale_factor=1.1),
    )
    assert_exports(layers, torch.randn(shape), tmp_path / "model.onnx")


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8])
def test_masks(dtype, tmp_path):
    layers = named(
        tv.MaxPool3d(3, 1, "same"), tv.MinPool3d(2), tv.UpsamplingNearest3d(scale_factor=2)
    )
    assert_exports(layers, torch.randint(2, SHAPE).to(dtype), tmp_path / "model.onnx")


def test_torchs_layers_while_enabled(tmp_path):
    with tv.enabled():
        assert_exports(
            named(torch.nn.MaxPool3d(2), torch.nn.ReplicationPad3d(1)),
            torch.randn(SHAPE),
            tmp_path / "model.onnx",
        )


@pytest.mark.parametrize("layer", [tv.FractionalMaxPool3d(2, 3), tv.AdaptiveAvgPool3d(4)], ids=repr)
def test_clear_error_without_an_equivalent(layer, tmp_path):
    with pytest.raises(Exception, match="ONNX has no equivalent"):
        torch.onnx.export(layer.eval(), (torch.randn(SHAPE),), tmp_path / "model.onnx")
