"""What only a real GPU can show: streams, graph capture and launch limits."""

import random

import pytest
import torch

import torch_volops as tv
from devkit import cases
from devkit.comparisons import check_case, output_and_gradient
from devkit.specs import SHAPE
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
    if torch.cuda.mem_get_info()[0] < 48 << 30:
        pytest.skip("needs 48 GiB of GPU memory")
    x = torch.zeros(1, 1, 4100, 1024, 1024, dtype=torch.bfloat16, device="cuda")
    x[0, 0, -1, -1, -1] = 1
    output, indices = tv.max_pool3d(x.requires_grad_(), 4, return_indices=True)
    assert indices.flatten()[-1] == x.numel() - 1
    assert torch.autograd.grad(output, x, output)[0][0, 0, -1, -1, -2:].tolist() == [0, 1]
    padded = tv.replication_pad3d(x[:, :, 1:], (0, 0, 0, 0, 0, 1))
    assert padded[0, 0, -3:, -1, -1].tolist() == [0, 1, 1]
    assert torch.autograd.grad(padded, x, padded)[0][0, 0, -1, -1, -2:].tolist() == [0, 2]
