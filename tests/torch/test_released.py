"""What users wrote or stored with each release keeps working."""

import inspect
import json
import pickle
from pathlib import Path

import pytest
import torch

import torch_volops

pytestmark = pytest.mark.quick

RELEASES = Path(__file__).parents[1] / "released"
every_release = pytest.mark.parametrize("release", ["0.1.1", "0.2.0", "0.3.0"])
needs_their_torch = pytest.mark.skipif(torch.__version__ < "2.13", reason="saved by torch 2.13")


def interface(release):
    return json.loads((RELEASES / release / "interface.json").read_text())


def layers(release):
    return torch.load(RELEASES / release / "layers.pt", weights_only=False)


@every_release
def test_signatures(release):
    signatures = interface(release)["python"]
    assert "max_pool3d" in signatures
    for name, released in signatures.items():
        parameters = inspect.signature(getattr(torch_volops, name)).parameters.values()
        now = [
            [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
            for p in parameters
        ]
        assert now[: len(released)] == released, name
        assert all(default is not None for _, _, default in now[len(released) :]), name


@every_release
def test_schemas(release):
    released = set(interface(release)["ops"])
    assert released and released <= set(map(str, torch._C._jit_get_all_schemas()))


def test_schemas_of_private_ops():
    """An exported program holds those that its functions and their gradients reach."""
    released = (RELEASES / "0.3.0/private_ops.txt").read_text().splitlines()
    assert released and set(released) <= set(map(str, torch._C._jit_get_all_schemas()))


def test_a_pickle_names_no_module_that_may_move():
    for name in [*torch_volops.__all__, "LabelStatistics", "SurfaceMetrics"]:
        assert getattr(torch_volops, name).__module__ in ("torch_volops", "torch_volops._modules")


@every_release
def test_pickled_layers_and_state(release):
    stored = layers(release)
    stored["model"].load_state_dict(stored["state"])
    torch.testing.assert_close(stored["model"](stored["input"]), stored["output"])
    assert all(repr(layer) for layer in stored["other_layers"])


@pytest.mark.parametrize(
    "path",
    [
        "_enable.enable",
        "_filters.gaussian_blur3d",
        "_fractional.fractional_max_pool2d",
        "_morphology.ball",
        "_pooling.max_pool3d",
        "_resizing.replication_pad3d",
        "_warping.warp3d",
        "_api.footprints.ball",
        "_api.measures.LabelStatistics",
        "_api.measures.SurfaceMetrics",
        "_routing.overrides.enable",
    ],
)
def test_functions_pickled_under_their_old_modules(path):
    module, name = path.rsplit(".", 1)
    stored = f"ctorch_volops.{module}\n{name}\n.".encode()
    assert pickle.loads(stored) is getattr(torch_volops, name)


@needs_their_torch
@every_release
@pytest.mark.parametrize("name", ["exported.pt2", "decomposed.pt2"])
def test_exported_programs(release, name):
    program, stored = torch.export.load(RELEASES / release / name).module(), layers(release)
    torch.testing.assert_close(program(stored["input"]), stored["output"])


@needs_their_torch
@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_exported_functions(release):
    folder = RELEASES / release / "functions"
    program, stored = torch.export.load(folder / "exported.pt2"), torch.load(folder / "values.pt")
    torch.testing.assert_close(program.module()(stored["input"]), stored["output"])
