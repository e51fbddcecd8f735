"""Layers behave like torch's."""

import copy
import pickle

import pytest
import torch
from torch import nn

import torch_volops as tv
from devkit.specs import SHAPE, Call
from devkit.tolerances import assert_like_torch
from tests.marks import every_op

pytestmark = pytest.mark.quick


@every_op
def test_copies_and_state_dicts(spec):
    x, layer, theirs = torch.randn(SHAPE), spec.layer(), spec.torchs()
    for buffer in theirs.buffers():
        buffer.data = torch.rand_like(buffer)
    layer = copy.deepcopy(layer)
    layer.load_state_dict(theirs.state_dict())
    if not isinstance(layer, Call):  # the specs' own wrapper holds a lambda
        layer = pickle.loads(pickle.dumps(layer))
    assert_like_torch(layer(x), theirs(x))


@pytest.mark.parametrize("name", [name for name in tv.__all__ if hasattr(nn, name)])
def test_layers_print_like_torchs(name):
    args = (2, 3) if "Fractional" in name else (2,)
    ours, theirs = getattr(tv, name)(*args), getattr(nn, name)(*args)
    assert repr(ours) == repr(theirs)
    assert isinstance(ours, type(theirs))
