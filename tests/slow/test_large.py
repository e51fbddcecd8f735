"""Sizes that need 64-bit indices."""

import pytest
import torch
from torch.nn import functional

import torch_volops as tv
from devkit import backends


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


@pytest.mark.parametrize("kernels", [backends.CPU[-1], "cuda-on-host"])
def test_sampling_an_input_past_two_billion_voxels(huge, kernels):
    last_row = torch.eye(3, 4) + functional.pad(torch.tensor(huge.shape[2:])[:, None] - 1.0, (3, 0))
    last_row[2, 3] -= 3
    floats = huge.bfloat16()
    with backends.using(kernels):
        for x, mode in ((huge, "nearest"), (huge, "labels"), (floats, "linear")):
            assert tv.warp3d(x, last_row, size=(1, 1, 4), mode=mode).flatten().tolist() == [
                0,
                0,
                7,
                0,
            ]
        shift = torch.zeros(3, 1, 1, 4, requires_grad=True)
        tv.warp3d(floats, last_row, shift)[..., 1].backward()
        assert shift.grad[2].flatten().tolist() == [0, 7, 0, 0]
        labels = tv.resize_labels3d(huge, (2, 2, 1024), align_corners=True)
        assert (labels.flatten()[-2], labels.count_nonzero()) == (7, 1)
        logits = floats[0, 0, ::2050, None, -2:]  # two classes, over 2^31 elements apart
        classes = tv.resize_argmax3d(logits, (2, 3, 1024), align_corners=True)
        assert classes.flatten().nonzero().flatten().tolist() == [2046, 3070, 5118, 6142]


def test_warping_and_voting_to_past_two_billion_voxels():
    x, size = torch.zeros(1, 1, 2, 2, 2, dtype=torch.uint8), (2052, 1024, 1024)
    x[..., 1, 1, 1] = 1
    corner = torch.eye(3, 4) + functional.pad(2.0 - torch.tensor(size)[:, None], (3, 0))
    for call, ones in (
        (lambda: tv.warp3d(x, corner, size=size, mode="labels"), (1, 1, 1)),
        (lambda: tv.resize_labels3d(x, size, mode="nearest,nearest,linear"), (1026, 512, 512)),
        (
            lambda: tv.resize_argmax3d(torch.cat([1 - x, x], 1).float(), size, mode="nearest"),
            (1026, 512, 512),
        ),
    ):
        output = call()[0, 0]
        assert output[-1].sum() == ones[1] * ones[2]
        assert output[:, -1, -1].tolist() == [0] * (size[0] - ones[0]) + [1] * ones[0]
        del output
