"""Sizes that need 64-bit indices, and memory that does not grow with the input."""

import pytest
import torch

import torch_volops as tv
from benchmarks.memory import peak_megabytes
from tests.specs import SPECS


@pytest.fixture(scope="module")
def huge():
    """A time slice with more than 2^31 bytes in its one channel."""
    x = torch.zeros(1, 1, 2052, 1024, 1024, dtype=torch.uint8)
    x[0, 0, -1, -1, -2] = 7
    return x[:, :, 1:]


def test_pooling_past_two_billion_voxels(huge):
    output, indices = tv.max_pool3d(huge, (1, 8, 16), return_indices=True)
    assert (output.flatten()[-1], indices.flatten()[-1], output.count_nonzero()) == (
        7,
        huge.numel() - 2,
        1,
    )
    unpooled = torch.ops.volops.max_unpool3d(output, indices, huge.shape[2:], 1, 0)
    assert torch.equal(unpooled[:, :, -2:], huge[:, :, -2:])
    assert tv.adaptive_max_pool3d(huge, 1).item() == 7


def test_remapping_past_two_billion_voxels(huge):
    padded = tv.replication_pad3d(huge, (0, 0, 0, 0, 0, 1))
    assert padded[0, 0, -3:, -1, -2].tolist() == [0, 7, 7]
    del padded
    upsampled = tv.upsample_nearest3d(huge[:, :, -1025:], scale_factor=(2, 1, 1))
    assert upsampled.numel() > 2**31
    assert upsampled[0, 0, -3:, -1, -2].tolist() == [0, 7, 7]


@pytest.mark.parametrize(
    "name", ["max_pool3d", "avg_pool3d", "replication_pad3d", "upsample_nearest3d"]
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_slices_are_not_copied(name, layout):
    x = torch.empty(1, 5, 129, 200, 200, memory_format=layout).fill_(1)[:, 1:, 1:, :, 2:]
    output_megabytes = SPECS[name].function(x.to("meta")).nbytes / 2**20
    assert peak_megabytes(lambda: SPECS[name].function(x)) < output_megabytes + x.nbytes / 2**20 / 4
