"""DDP and DTensor, on two gloo processes."""

import copy
import os

import torch
import torch.distributed as dist
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode

import torch_volops as tv
import torch_volops.distributed
from devkit.comparisons import output_and_gradient
from devkit.specs import SAMPLES, SHAPE, SPECS
from tests.catalog import EveryWay


def check_ddp(rank):
    for spec in (spec for spec in SPECS.values() if spec.differentiable):
        x = torch.randn(2, *SHAPE)
        model = torch.nn.Sequential(torch.nn.Conv3d(4, 4, 1), EveryWay(spec))
        alone = copy.deepcopy(model)
        (sum(alone(part).square().mean() for part in x) / 2).backward()
        parallel = torch.nn.parallel.DistributedDataParallel(model)
        parallel(x[rank]).square().mean().backward()
        torch.testing.assert_close(model[0].weight.grad, alone[0].weight.grad)


def check_sharded(mesh, call, dim, x, *operands):
    expected = output_and_gradient(lambda x: call(x, *operands), x, call(x, *operands))
    sharded, *operands = (
        distribute_tensor(tensor, mesh, [Shard(dim)]) for tensor in (x, *operands)
    )
    with CommDebugMode() as traffic:
        actual = output_and_gradient(
            lambda x: call(x, *operands), sharded, call(sharded, *operands)
        )
    assert traffic.get_total_counts() == 0
    assert [part.placements for part in actual] == [(Shard(dim),)] * 2
    torch.testing.assert_close([part.full_tensor() for part in actual], list(expected))


def check_dtensor():
    mesh = init_device_mesh("cpu", (2,))
    x = torch.randn(3, *SHAPE[1:])  # an uneven batch
    for dim in (0, 1):
        for name, spec in SPECS.items():
            if "fractional" not in name and spec.family not in (
                "warp",
                "label_resize",
                "regions",
            ):  # those follow
                check_sharded(mesh, spec.function, dim, x)
                check_sharded(mesh, spec.op, dim, x)
        check_sharded(mesh, lambda x: tv.max_pool3d(x, 1, 3), dim, x)
        check_sharded(
            mesh,
            lambda x, u: tv.fractional_max_pool3d(x, 2, 3, _random_samples=u),
            dim,
            x,
            SAMPLES[:3],
        )
        check_sharded(
            mesh,
            lambda x, u: tv.fractional_max_pool2d(x, 2, 3, _random_samples=u),
            dim,
            x[:, :, 0],
            SAMPLES[:3, :, :2],
        )
        sharded = distribute_tensor(x, mesh, [Shard(dim)])
        with CommDebugMode() as traffic:
            assert tv.FractionalMaxPool3d(2, 3)(sharded).placements == (Shard(dim),)
        assert traffic.get_total_counts() == 0
    check_sharded(mesh, lambda x: tv.max_pool3d(x, 2), 0, x[0])
    check_sharded(mesh, tv.grid_sample3d, 0, x, torch.randn(3, 2, 3, 4, 3))
    check_sharded(mesh, tv.warp3d, 0, x, torch.randn(3, 3, 4))
    for dim in (0, 1):
        sharded = distribute_tensor(x, mesh, [Shard(dim)])
        for call in (lambda x: tv.resize_argmax3d(x, 5), lambda x: tv.resize_labels3d(x.int(), 5)):
            assert torch.equal(call(sharded).full_tensor(), call(x))
        for spec in (spec for spec in SPECS.values() if spec.family == "regions"):
            with CommDebugMode() as traffic:
                result = spec.function(sharded)
            assert traffic.get_total_counts() == 0
            assert torch.equal(result.full_tensor(), spec.function(x))


def worker(rank, rendezvous):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.manual_seed(0)
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    check_ddp(rank)
    check_dtensor()
    dist.destroy_process_group()
    # gloo's threads outlive the group, and abort if they free a tensor while Python shuts down.
    os._exit(0)


def test_two_processes(tmp_path):
    torch.multiprocessing.spawn(worker, (tmp_path / "rendezvous",), nprocs=2)
