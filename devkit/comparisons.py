"""Compares one call, forward and backward, with the plain reference."""

from functools import partial

import torch

from devkit import cases, draws, reference, region_comparisons
from devkit.sampling_comparisons import check_argmax, check_labels, check_warp
from devkit.specs import SPECS, ours
from devkit.tolerances import assert_within, summing

OWN_CHECKS = {
    "resize_argmax3d": check_argmax,
    "resize_labels3d": check_labels,
    **dict.fromkeys(cases.WARP, check_warp),
    **region_comparisons.CHECKS,
}


def assert_same_bits(actual, expected, context=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    assert torch.equal(
        reference.bits(actual.detach().cpu()), reference.bits(expected.detach().cpu())
    ), context


def assert_sum_close(actual, exact, magnitude, context=""):
    """One rounding of the result, plus the error of summing terms of that total magnitude."""
    assert_within(
        actual, exact, summing(actual.dtype) * magnitude + 1e6 * reference.TOUCHED, context
    )


def assert_layout(result, x, context):
    last = x.dim() == 5 and torch._prims_common.suggest_memory_format(x) == torch.channels_last_3d
    assert result.is_contiguous(
        memory_format=torch.channels_last_3d if last else torch.contiguous_format
    ), context


def check_select(case, call):
    x = case.x.cpu()
    indices = reference.select_indices(SPECS[case.op].reference, x, case.args)
    expected = reference.take(x, indices, reference.empty_window(x.dtype, case.op == "min_pool3d"))
    assert_same_bits(call(case.x), expected, case)
    output, actual_indices = call(case.x, return_indices=True)
    assert_same_bits(output, expected, case)
    assert_same_bits(actual_indices, indices, case)
    assert_layout(actual_indices, case.x, case)
    adjoint = partial(reference.add_at, indices=indices, size=x.shape[-3:])
    # As in torch, a voxel's gradients add up in one chain, with half an epsilon for each.
    return (
        output,
        adjoint,
        lambda grad: adjoint(grad) * (adjoint(torch.ones(grad.shape)) / 32).clamp(min=1),
    )


def spread(matrix):
    """Bounds the weights' own errors too. Cubics cancel, and a spline's far taps are cut."""
    return abs(matrix) + abs(matrix).max() * (0.5 * (matrix != 0) + 0.02 * (matrix.min() < 0))


def check_linear(case, call):
    x, output = case.x.cpu(), call(case.x)
    matrices = reference.matrices(SPECS[case.op].reference, x, case.args)
    if case.op in cases.GATHER:
        assert_same_bits(output, reference.copy_by(matrices, x), case)
    else:
        assert_sum_close(
            output,
            reference.multiply(matrices, x),
            reference.multiply(map(spread, matrices), x.double().abs()),
            case,
        )
    transposed = [matrix.T for matrix in matrices]
    return (
        output,
        partial(reference.multiply, transposed),
        partial(reference.multiply, list(map(spread, transposed))),
    )


def check_case(case):
    call = ours(case.op, case.args_on(case.x.device))
    if check := OWN_CHECKS.get(case.op):
        result = check(case, call)  # None for a table
        return result is None or assert_layout(result, case.x, case)
    output, adjoint, bound = (check_select if case.op in cases.MAX_POOL else check_linear)(
        case, call
    )
    assert_layout(output, case.x, case)
    if not case.x.is_floating_point():
        return
    x, grad = case.x.detach().requires_grad_(), case.draw_grad(output)
    (actual,) = torch.autograd.grad(call(x), x, grad)
    assert_sum_close(actual, adjoint(grad.cpu()), bound(grad.cpu().abs()), case)
    assert_layout(actual, case.x, case)
    if case.op not in cases.WEIGHTED_SUM:
        # Sums of small whole numbers are exact in any order.
        whole = grad.mul(2).round()
        (actual,) = torch.autograd.grad(call(x), x, whole)
        assert torch.equal(actual.cpu(), adjoint(whole.cpu()).to(x.dtype)), case


def check_unpooling(case):
    """Unpools the case's input by random indices, and takes two derivatives."""
    size = draws.any_size(case.rng, case.x.shape[-3:])
    indices = torch.randint(-1, size[0] * size[1] * size[2], case.x.shape)
    indices = cases.arrange(case.rng, indices, case.x.device)
    x = case.x.detach().requires_grad_(case.x.is_floating_point())
    output = torch.ops.volops.max_unpool3d(x, indices, size, 1, 0)
    unpooled = output.detach()
    gathered = torch.ops.volops._max_unpool3d_backward(unpooled, indices, x.shape[-3:], False)
    indices = indices.cpu()
    assert_same_bits(output, reference.unpool(x.detach().cpu(), indices, size), case)
    assert_same_bits(gathered, reference.take(unpooled.cpu(), indices, 0), case)
    if x.requires_grad:
        grad = case.draw_grad(output).requires_grad_()
        (gathered,) = torch.autograd.grad(output, x, grad, create_graph=True)
        assert_same_bits(gathered, reference.take(grad.detach().cpu(), indices, 0), case)
        second = case.draw_grad(x)
        sums = [reference.add_at(values.cpu(), indices, size) for values in (second, second.abs())]
        assert_sum_close(torch.autograd.grad(gathered, grad, second)[0], *sums, case)


def output_and_gradient(call, x, grad=None):
    """The gradient is None for an op that has none."""
    x = x.detach().requires_grad_()
    output = call(x)
    if not output.requires_grad:
        return output, None
    if grad is None:
        grad = (torch.arange(output.numel()) % 7 - 3).view(output.shape).to(output)
    return output.detach(), torch.autograd.grad(output, x, grad)[0]
