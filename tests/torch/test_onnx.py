"""Plain torch.onnx.export, checked in ONNX Runtime."""

import pytest
import torch

import torch_volops as tv
from devkit.specs import GRID, MATRIX, SHAPE, SPECS, Call
from tests.catalog import EveryWay, following_sizes
from tests.marks import require

onnx = require("onnx")
onnxruntime = require("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:torch_volops. warping needs ONNX opset 20")


def assert_exports(layers, x, path, others=(), dynamo=True):
    """Exports on `x`, then runs on it and on `others`, which have other sizes."""
    model = Call(lambda x: [layer(x) for layer in layers.values()]).eval()
    model.layers = torch.nn.ModuleList(layers.values())
    axes = range(x.dim() - 3, x.dim()) if others else ()
    options = (
        {"dynamic_shapes": (dict.fromkeys(axes, torch.export.Dim.DYNAMIC),)}
        if dynamo
        else {"dynamic_axes": {"x": list(axes)}}
    )
    torch.onnx.export(model, (x,), path, input_names=["x"], dynamo=dynamo, **options)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    session = onnxruntime.InferenceSession(path)
    for input in (x, *others):
        outputs = iter(session.run(None, {"x": input.numpy()}))
        for name, layer in layers.items():
            for expected in torch.utils._pytree.tree_leaves(layer(input)):
                torch.testing.assert_close(
                    torch.from_numpy(next(outputs)),
                    expected,
                    rtol=1e-5,
                    atol=1e-4,
                    msg=lambda text, name=name: f"{name}: {text}",
                )


both_exporters = pytest.mark.parametrize("dynamo", [True, False])
OTHERS = [torch.randn(2, 4, 7, 12, 9), torch.randn(2, 4, 11, 7, 50)]


def named(*layers):
    return {f"{i} {layer}": layer for i, layer in enumerate(layers)}


@both_exporters
def test_every_op(tmp_path, dynamo):
    ways = EveryWay if dynamo else following_sizes
    layers = {name: ways(spec) for name, spec in SPECS.items() if spec.in_onnx}
    assert_exports(
        layers, torch.randn(SHAPE), tmp_path / "model.onnx", [torch.randn(2, 4, 8, 12, 14)], dynamo
    )


@pytest.mark.parametrize(
    ("part", "others", "dynamo"), [(0, [], True), (..., OTHERS, True), (..., OTHERS, False)]
)
def test_options(part, others, dynamo, tmp_path):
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
        tv.UpsamplingNearest3d(scale_factor=0.58),
        tv.MaxPool3d(3, 2, "same"),
        tv.AdaptiveAvgPool3d(1),
        tv.AdaptiveAvgPool3d((4, None, 3)),
        tv.AdaptiveMaxPool3d(4, True),
        tv.ReflectionPad3d((8, -7, 0, 0, 1, 1)),
    )
    assert_exports(layers, torch.randn(SHAPE)[part], tmp_path / "model.onnx", others, dynamo)


@both_exporters
def test_resizing_and_warping(tmp_path, dynamo):
    grid, matrix = GRID[0], MATRIX
    layers = named(
        tv.Resize3d(scale_factor=(2, 1.5, 0.5), mode=("nearest", "linear", "area")),
        Call(lambda x: tv.resize_argmax3d(x, (5, 9, 12))),
        Call(lambda x: tv.grid_sample3d(x, grid, fill=2)),
        Call(lambda x: tv.grid_sample3d(x, grid, "nearest", "reflection", True)),
        Call(lambda x: tv.warp3d(x, matrix, padding_mode="border")),
        Call(lambda x: tv.warp3d(x, matrix, mode="trilinear", padding_mode="reflect")),
        Call(lambda x: tv.grid_sample3d(x, grid, "linear", "symmetric", True)),
        tv.Resize3d((5, 13, 4), mode="nearest", align_corners=True),
        tv.Resize3d(scale_factor=1.1, mode="nearest-exact"),
        Call(lambda x: tv.dilate3d(x, [[[1, 0, 1]], [[0, 1, 0]]])),
        Call(lambda x: tv.warp3d(x, None, x[:, :3])),
        Call(lambda x: tv.opening3d(x, (2, 3, 1))),
    )
    assert_exports(layers, torch.randn(SHAPE), tmp_path / "model.onnx", OTHERS[:1], dynamo)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8])
def test_masks(dtype, tmp_path):
    layers = named(
        tv.MaxPool3d(3, 1, "same"), tv.MinPool3d(2), tv.UpsamplingNearest3d(scale_factor=2)
    )
    assert_exports(layers, torch.randint(2, SHAPE).to(dtype), tmp_path / "model.onnx")


@both_exporters
def test_warping_says_that_it_needs_opset_20(tmp_path, dynamo):
    with pytest.warns(UserWarning, match="needs ONNX opset 20"):
        assert_exports(
            named(SPECS["warp3d"].layer()), torch.randn(SHAPE), tmp_path / "m.onnx", (), dynamo
        )


def test_large_integers_are_not_rounded(tmp_path):
    layers = named(tv.MaxPool3d(2), tv.UpsamplingNearest3d(scale_factor=2), tv.ReplicationPad3d(1))
    assert_exports(layers, torch.randint(9, SHAPE) + 2**60, tmp_path / "model.onnx")


def test_torchs_layers_while_enabled(tmp_path):
    with tv.enabled():
        assert_exports(
            named(torch.nn.MaxPool3d(2), torch.nn.ReplicationPad3d(1)),
            torch.randn(SHAPE),
            tmp_path / "model.onnx",
        )


@pytest.mark.parametrize(
    "layer", [tv.Resize3d(4, mode="spline"), *(s.layer() for s in SPECS.values() if not s.in_onnx)]
)
def test_clear_error_without_an_equivalent(layer, tmp_path):
    with pytest.raises(Exception, match="ONNX has no equivalent"):
        torch.onnx.export(layer.eval(), (torch.randn(SHAPE),), tmp_path / "model.onnx")
