"""The op that adds up a sliding window's tiles has torch's bits."""

from random import Random

import pytest
import torch

from devkit import backends
from devkit.spoiling import spoil


@pytest.mark.parametrize("kernels", backends.CPU)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_accumulate(kernels, dtype):
    for seed in range(40):
        rng = Random(seed)
        size = [rng.randint(1, 5), rng.randint(1, 5), rng.choice([1, 7, 8, 37])]
        tile, whole = torch.randn(3, *size) * rng.choice([1e-6, 1, 1e5]), torch.randn(3, 7, 7, 40)
        flipped, weights = (
            rng.sample(range(3), rng.randint(0, 3)),
            rng.choice([None, tile[0].sin()]),
        )
        place = (..., *(slice(1, 1 + n) for n in size))
        ours, expected = whole.to(dtype, copy=True), whole.to(dtype, copy=True)
        term = tile.flip([axis + 1 for axis in flipped]) * (1 if weights is None else weights)
        expected[place] = (expected[place].float() + term).to(dtype)
        with backends.using(kernels):
            torch.ops.volops._accumulate3d(tile, ours[place], flipped, weights)
            assert torch.equal(ours, expected)
            try:
                torch.ops.volops._accumulate3d(*spoil(rng, [tile, ours[place], flipped, weights]))
            except RuntimeError as error:
                assert str(error).startswith("torch_volops: ")
