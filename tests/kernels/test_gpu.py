"""Streams and graph capture, which need a GPU, and what the host can show of launches."""

import random
from itertools import product

import pytest
import torch
from torch.utils._pytree import tree_leaves

import torch_volops as tv
from devkit import backends, cases
from devkit.comparisons import check_case, output_and_gradient
from devkit.specs import SHAPE, SPECS, ours
from tests.marks import every_op, needs_gpu


@needs_gpu
@every_op
def test_side_stream(spec):
    x, layer = torch.randn(SHAPE, device="cuda"), spec.layer().cuda()
    grad = torch.randn_like(layer(x), dtype=x.dtype)
    expected = output_and_gradient(layer, x, grad)
    late, late_grad = torch.zeros_like(x), torch.zeros_like(grad)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        # A kernel on any other stream would see zeros.
        torch.cuda._sleep(200_000_000)
        output, gradient = layer(late.copy_(x).requires_grad_()), None
        if spec.differentiable:
            torch.cuda._sleep(200_000_000)
            (gradient,) = torch.autograd.grad(output, late, late_grad.copy_(grad))
    torch.cuda.synchronize()
    torch.testing.assert_close((output, gradient), expected, rtol=0, atol=0)


@needs_gpu
@every_op
def test_graph_capture(spec):
    x, layer = torch.randn(SHAPE, device="cuda"), spec.layer().cuda()
    grad, graph = torch.randn_like(layer(x), dtype=x.dtype), torch.cuda.CUDAGraph()
    output_and_gradient(layer, x, grad)
    with torch.cuda.graph(graph):
        captured = output_and_gradient(layer, x, grad)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(captured, output_and_gradient(layer, x, grad), rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(66_000, 1, 2, 1, 2), (1, 66_000, 2, 1, 2)])
def test_batch_or_channels_beyond_a_grid_dimension(backend, shape):
    rng = random.Random(0)
    for op, args in (
        ("max_pool3d", {"kernel_size": (2, 1, 2)}),
        ("replication_pad3d", {"padding": (1, 0, 0, 0, 0, 0)}),
    ):
        check_case(cases.Case(op, 0, torch.randn(shape, device=backend), args, rng))


@needs_gpu
def test_more_than_four_billion_elements():
    """It takes 10 GB."""
    x = torch.zeros(1, 1, 4100, 1024, 1024, dtype=torch.uint8, device="cuda")
    x[0, 0, -1, -1, -1] = 1
    assert tv.max_pool3d(x, 4, return_indices=True)[1].flatten()[-1] == x.numel() - 1
    padded = tv.replication_pad3d(x[:, :, 1:], (0, 0, 0, 0, 0, 1))
    assert padded[0, 0, -3:, -1, -1].tolist() == [0, 1, 1]
    del x, padded
    one = torch.zeros((), dtype=torch.bfloat16, device="cuda", requires_grad=True)
    wide = one.expand(1, 1, 4100, 1024, 1024)
    pooled = tv.max_pool3d(wide, 4)
    (gradient,) = torch.autograd.grad(pooled, wide, torch.ones_like(pooled))
    assert gradient[0, 0, -4, -4, -4:].tolist() == [1, 0, 0, 0]


@needs_gpu
def test_a_footprint_may_lie_on_the_gpu():
    x = torch.randn(SHAPE, device="cuda")
    assert torch.equal(tv.dilate3d(x, tv.ball(1).cuda()), tv.dilate3d(x, tv.ball(1)))


def test_a_nan_coordinate_under_border_reads_what_torchs_kernel_does(backend, request):
    """That is the first voxel on CUDA, and the last on the CPU."""
    x = torch.tensor([[[3.0, 4, 5]]], device=backend)
    grid = torch.tensor([[[[torch.nan, 0, 0]]]], device=backend)
    expected = 5 if request.node.callspec.params["backend"] in backends.CPU else 3
    for mode, border in product(("bilinear", "nearest"), ("border", "reflection")):
        assert tv.grid_sample3d(x, grid, mode, border).item() == expected


@pytest.mark.parametrize("op", cases.OPS)
def test_cuda_launches_enough_threads_on_the_host(op):
    launches = backends.host_launches()

    def assert_fills(result, case):
        assert launches.most_threads >= min(250_000, result.numel() / 16), case
        launches.most_threads = 0

    with backends.using("cuda-on-host"):
        drawn = [
            cases.draw_case(op, seed, volume=(3000, 100_000)[seed < 4 and op not in cases.REGIONS])
            for seed in range(60)
        ]
        side = 32 if op in cases.REGIONS + cases.MEDIAN else 96
        shape = (8, 512, 8, 8, 8) if op in cases.WARP else (1, 1, side, side, side)
        x = torch.randn(shape)
        for case in [
            *drawn,
            cases.Case(op, 0, x, SPECS[op].draw(random.Random(0), shape, x.dtype), None),
        ]:
            x, launches.most_threads = case.x.detach().requires_grad_(case.x.is_floating_point()), 0
            assert_fills(output := tree_leaves(ours(op, case.args)(x))[0], case)
            if output.requires_grad:
                assert_fills(torch.autograd.grad(output, x, output)[0], case)


def steps_on_the_host(call):
    """Checks the result against the CPU's too."""
    launches, expected = backends.host_launches(), call()
    launches.steps = 0
    for name in backends.HOST:
        with backends.using(name):
            torch.testing.assert_close(call(), expected, rtol=0, atol=0, equal_nan=True)
    return launches.steps


def test_distant_surfaces_cost_the_host_no_more_than_their_volume():
    def steps_for_a_voxel(side):
        noise = torch.rand(side, side, side, generator=torch.Generator().manual_seed(0)) < 0.5
        prediction, target = noise.clone(), noise.clone()
        prediction[side // 3 :] = target[: -side // 3] = False
        return steps_on_the_host(lambda: tv.surface_metrics3d(prediction, target)) / side**3

    assert steps_for_a_voxel(48) < 1.3 * steps_for_a_voxel(24)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64])
def test_keeping_many_components_costs_the_host_no_more_than_some(dtype):
    labels = torch.randint(4, (2, 1, 15, 16, 17), dtype=dtype)
    some, *more = (
        steps_on_the_host(lambda count=count: tv.keep_largest3d(labels, count, 6))
        for count in (24, 25, 200, 2000)
    )
    assert max(more) < 1.1 * some
