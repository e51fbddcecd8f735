"""A MetaTensor never leaves our resizing or warping with the affine of another grid."""

import pytest
import torch

import torch_volops as tv
from tests.marks import require

data = require("monai.data")

AFFINE = torch.tensor([[0, 2, 0, 5], [-1.5, 0, 0, 7], [0, 0, 3, -9], [0, 0, 0, 1]]).double()


def millimetres(affine, size):
    """Where each voxel lies, with a channel for each coordinate."""
    voxels = torch.stack(torch.meshgrid(*map(torch.arange, size), indexing="ij"), -1).double()
    return (voxels @ affine[:3, :3].T + affine[:3, 3]).movedim(-1, 0)


def located():
    return data.MetaTensor(millimetres(AFFINE, (12, 10, 14)), AFFINE)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(
    "how", [{"size": (24, 10, 9)}, {"scale_factor": 2}, {"scale_factor": (1.7, 1.05, 0.6)}]
)
def test_each_resized_voxel_lies_where_it_was_read(how, aligned):
    x, inner = located(), (..., *[slice(1, -1)] * 3)
    for resize in (tv.resize3d, tv.upsample_trilinear3d):
        result = resize(x, **how, align_corners=aligned)
        expected = millimetres(result.affine, result.shape[1:])
        torch.testing.assert_close(result.as_tensor()[inner], expected[inner])
    others = [tv.resize_labels3d, tv.resize_argmax3d, lambda x, **k: tv.Resize3d(**k)(x)]
    for resize in others:
        assert torch.equal(resize(x, **how, align_corners=aligned).affine, result.affine)
    assert aligned or torch.equal(tv.upsample_nearest3d(x, **how).affine, result.affine)
    assert torch.equal(x.affine, AFFINE)


def test_a_batch_gets_its_own_affines():
    batch = data.list_data_collate([located(), located()])
    result = tv.resize3d(batch, scale_factor=0.5, mode="area")
    torch.testing.assert_close(result[1].as_tensor(), millimetres(result.affine[1], (6, 5, 7)))
    assert torch.equal(batch.affine[1], AFFINE)


def test_torchs_layers_undo_each_other_as_in_torch():
    there_and_back = torch.nn.Sequential(tv.MaxPool3d(2), tv.UpsamplingNearest3d(scale_factor=2))
    assert torch.equal(there_and_back(located()).affine, AFFINE)


def test_a_warp_to_another_size_has_no_affine():
    x = located()
    assert torch.equal(tv.warp3d(x, torch.eye(4)).affine, AFFINE)
    assert type(tv.warp3d(x, torch.eye(4), size=5)) is torch.Tensor
    assert type(tv.grid_sample3d(x, torch.zeros(2, 3, 4, 3))) is torch.Tensor
