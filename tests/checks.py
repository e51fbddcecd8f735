"""Compares one call, forward and backward, with the plain reference."""

import torch

from benchmarks.equivalents import ours
from tests import cases, reference


def assert_same_bits(actual, expected, context=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    assert torch.equal(
        reference.bits(actual.detach().cpu()), reference.bits(expected.detach().cpu())
    ), context


def assert_sum_close(actual, exact, magnitude, context=""):
    """One rounding of the result, plus the error of summing terms of that total magnitude."""
    assert actual.shape == exact.shape, context
    info = torch.finfo(actual.dtype)
    summing = torch.finfo(torch.promote_types(actual.dtype, torch.float32)).eps
    allowed = info.eps * (exact.abs() / 2 + info.smallest_normal) + 16 * summing * magnitude
    assert ((actual.detach().cpu().double() - exact).abs() <= allowed).all(), context


def assert_layout(result, x, context):
    last = x.dim() == 5 and torch._prims_common.suggest_memory_format(x) == torch.channels_last_3d
    assert result.is_contiguous(
        memory_format=torch.channels_last_3d if last else torch.contiguous_format
    ), context


def check_select(case, call):
    x = case.x.cpu()
    indices = reference.select_indices(case.op, x, case.args)
    expected = reference.take(x, indices, reference.empty_window(x.dtype, case.op == "min_pool3d"))
    assert_same_bits(call(case.x), expected, case)
    output, actual_indices = call(case.x, return_indices=True)
    assert_same_bits(output, expected, case)
    assert_same_bits(actual_indices, indices, case)
    assert_layout(actual_indices, case.x, case)
    return output, lambda grad: reference.add_at(grad, indices, x.shape[-3:])


def check_linear(case, call):
    x, output = case.x.cpu(), call(case.x)
    matrices = reference.matrices(case.op, x, case.args)
    if case.op in cases.REMAP:
        assert_same_bits(output, reference.copy_by(matrices, x), case)
    else:
        assert_sum_close(
            output,
            reference.multiply(matrices, x),
            reference.multiply(matrices, x.abs()).abs(),
            case,
        )
    return output, lambda grad: reference.multiply([matrix.T for matrix in matrices], grad)


def check_case(case):
    call = ours(case.op, case.args_on(case.x.device))
    output, adjoint = (check_select if case.op in cases.SELECT else check_linear)(case, call)
    assert_layout(output, case.x, case)
    if not case.x.is_floating_point():
        return
    x, grad = case.x.detach().requires_grad_(), case.draw_grad(output)
    (actual,) = torch.autograd.grad(call(x), x, grad)
    magnitude = adjoint(grad.cpu().abs()).abs()
    if case.op in cases.SELECT:
        # As in torch, a voxel's gradients add up in one chain, with half an epsilon for each.
        magnitude *= (adjoint(torch.ones(grad.shape)) / 32).clamp(min=1)
    assert_sum_close(actual, adjoint(grad.cpu()), magnitude, case)
    assert_layout(actual, case.x, case)


def output_and_gradient(call, x, grad=None):
    x = x.detach().requires_grad_()
    output = call(x)
    if grad is None:
        grad = (torch.arange(output.numel()) % 7 - 3).view(output.shape).to(output)
    return output.detach(), torch.autograd.grad(output, x, grad)[0]
