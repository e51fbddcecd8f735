"""What users wrote or stored with release 0.1.1 keeps working."""

import inspect
import json
from pathlib import Path

import pytest
import torch

import torch_volops

FOLDER = Path(__file__).parent / "released/0.1.1"
INTERFACE = json.loads((FOLDER / "interface.json").read_text())


@pytest.fixture
def stored():
    return torch.load(FOLDER / "layers.pt", weights_only=False)


@pytest.mark.parametrize("name", INTERFACE["python"])
def test_signatures(name):
    parameters = list(inspect.signature(getattr(torch_volops, name)).parameters.values())
    now = [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters
    ]
    released = INTERFACE["python"][name]
    assert now[: len(released)] == released
    assert all(default is not None for _, _, default in now[len(released) :])


def test_schemas():
    (released,) = (value for key, value in INTERFACE.items() if key != "python")
    assert set(released) <= set(map(str, torch._C._jit_get_all_schemas()))


def test_pickled_layers_and_state(stored):
    stored["model"].load_state_dict(stored["state"])
    torch.testing.assert_close(stored["model"](stored["input"]), stored["output"])
    assert all(repr(layer) for layer in stored["other_layers"])


@pytest.mark.skipif(torch.__version__ < "2.13", reason="saved by torch 2.13")
@pytest.mark.parametrize("name", ["exported.pt2", "decomposed.pt2"])
def test_exported_programs(name, stored):
    program = torch.export.load(FOLDER / name).module()
    torch.testing.assert_close(program(stored["input"]), stored["output"])
