"""Random models, with aliases, hooks and in-place ops, cannot tell that enable() is on."""

import os
from contextlib import nullcontext

import pytest
import torch

import torch_volops
from devkit import random_networks
from devkit.random_networks import describe
from torch_volops._patching import tally

CASES = 2 * int(os.environ.get("VOLOPS_TEST_CASES", 150))


def observe(seed, routing):
    """What is exact, and what may differ by rounding."""
    model, x = random_networks.draw(seed)
    with routing(), torch.inference_mode() if seed % 3 == 0 else torch.no_grad():
        tensors = [x, *model(x)["all"], *model.kept]
    aliases = [
        (a is b, a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr())
        for a in tensors
        for b in tensors
    ]
    facts, values = zip(*map(describe, tensors), *model.seen, strict=True)
    state = [value.double() for value in model.state_dict().values()]
    return (model.source, str(model), aliases, facts, torch.rand(1)), [*values, *state]


@pytest.mark.parametrize("part", range(10))
@pytest.mark.quick
def test_a_random_model_behaves_as_with_torch(part):
    for seed in range(part, CASES, 10):
        ours, our_values = observe(seed, torch_volops.enabled)
        torchs, their_values = observe(seed, nullcontext)
        assert ours == torchs, (seed, ours[0], ours[1])
        for value, expected in zip(our_values, their_values, strict=True):
            # The running mean behind another norm is 0, and holds nothing but rounding errors.
            assert (value - expected).norm() <= 1e-4 * expected.norm() + 1e-6, (seed, *ours[:2])
    assert CASES < 100 or tally.TALLY["network.conv3d", ""] > CASES / 10
