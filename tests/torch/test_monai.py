"""Code that others wrote trains under enabled() as it does on torch, step by step."""

import copy

import pytest
import torch

import torch_volops
from devkit.recording import volops_calls
from tests.marks import require

require("monai")

from devkit.models import MODELS, step


@pytest.mark.parametrize("name", MODELS)
def test_losses_and_gradients(name):
    # In float64, rounding cannot flip a near tie and send the two runs apart.
    theirs = MODELS[name]().double()
    ours = copy.deepcopy(theirs)
    optimizers = {model: torch.optim.SGD(model.parameters(), 0.01) for model in (theirs, ours)}
    for _ in range(3):
        x = torch.randn(2, 1, 32, 32, 33, dtype=torch.float64)
        expected = step(theirs, optimizers[theirs], x)
        with torch_volops.enabled():
            torch.testing.assert_close(step(ours, optimizers[ours], x), expected)
        torch.testing.assert_close(
            *([p.grad for p in model.parameters()] for model in (ours, theirs))
        )
    with torch_volops.enabled():
        assert "volops::_max_pool3d_forward" in volops_calls(lambda: ours(x))
