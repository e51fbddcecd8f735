"""Compares the ops that vote or warp with the plain reference. Near ties may go either way."""

import numpy as np
import torch

from devkit import cubic_reference, reference
from devkit.tolerances import TOLERANCES, assert_within, summing


def check_argmax(case, call):
    x, labels = case.x.cpu(), call(case.x)
    scores = reference.multiply(reference.matrices(reference.resize_rows, x, case.args), x)
    rounding = summing(x.dtype) * x.double().abs().max().item()
    assert labels.dtype == torch.uint8, case
    assert bool(
        (scores.gather(-4, labels.cpu().long()) >= scores.amax(-4, True) - rounding).all()
    ), case
    return labels


def assert_elected(labels, corners, weights, rounding, case):
    def score(label):
        return sum(
            weight * (corner == label) for corner, weight in zip(corners, weights, strict=True)
        )

    best = torch.stack([score(corner) for corner in corners]).amax(0)
    assert bool((score(reference.bits(labels.cpu())) >= best - rounding).all()), case


def check_labels(case, call):
    x, labels = reference.bits(case.x.cpu()), call(case.x)
    matrices = reference.matrices(reference.resize_rows, x.double(), case.args)
    corners, weights = [], []
    for corner in np.ndindex(2, 2, 2):
        # The heavier and the lighter input of each output. An axis of one voxel has only one.
        voxels = [
            (-m).argsort(1)[:, min(side, m.shape[1] - 1)]
            for m, side in zip(matrices, corner, strict=True)
        ]
        d, h, w = (
            m[range(len(m)), v] * (side < m.shape[1])
            for m, v, side in zip(matrices, voxels, corner, strict=True)
        )
        corners.append(x[(..., *np.ix_(*voxels))])
        weights.append(torch.from_numpy(d[:, None, None] * h[:, None] * w))
    assert labels.dtype == case.x.dtype, case
    assert_elected(labels, corners, weights, TOLERANCES[torch.float32].summing, case)
    return labels


def check_warp(case, call):
    args, output = case.args, call(case.x)
    x = case.x.cpu()[(None,) * (5 - case.x.dim())]
    actual = output.cpu()[(None,) * (5 - case.x.dim())]
    fill = args["fill"]
    points, gain = reference.points_of(x.shape, **args)
    tensors = [value for value in (x, *args.values()) if torch.is_tensor(value)]
    in_double = any(tensor.dtype == torch.float64 for tensor in tensors)
    # How far rounding may move a point.
    precision = TOLERANCES[torch.float64 if in_double else torch.float32].coordinate
    slack = precision * (abs(points).max() + max(x.shape[2:]) + 8)
    if args["mode"] in ("cubic", "spline"):
        check_cubic(case, call, x, actual, points, gain, slack)
        return output
    indices, along = zip(*reference.corners_of(points, x.shape[2:], **args), strict=True)
    indices = [index.expand(actual.shape) for index in indices]
    corners = [reference.take(x, index, fill) for index in indices]
    weights = [weight.prod(1, True) for weight in along]
    assert actual.dtype == x.dtype, case
    if args["mode"] == "labels":
        assert_elected(actual, list(map(reference.bits, corners)), weights, 4 * slack, case)
        return output
    if args["mode"] == "nearest":
        near = [weight.amin(1, True) > 0.5 - slack for weight in along]
        same = [reference.bits(corner) == reference.bits(actual) for corner in corners]
        assert bool(sum(a & b for a, b in zip(near, same, strict=True)).all()), case
        weights = [part.double() for part in near]
    else:
        exact = sum(
            weight * corner.double() for weight, corner in zip(weights, corners, strict=True)
        )
        size = sum(corner.double().abs() for corner in corners)
        assert_within(actual, exact, size * (summing(x.dtype) + 3 * slack), case)
    if x.is_floating_point():
        check_warp_gradients(case, call, indices, weights, slack)
    if args["mode"] == "linear" and x.is_floating_point():
        check_slopes(case, call, x, points, gain, fill, slack)
    return output


def check_warp_gradients(case, call, indices, weights, slack):
    x = case.x.detach().requires_grad_()
    output = call(x)
    grad = case.draw_grad(output)
    (actual,) = torch.autograd.grad(output, x, grad)
    # A nearest voxel within rounding of a tie makes the weights add up to more than one.
    doubtful = sum(weights) > 1.5
    grad = grad.cpu().double().reshape(indices[0].shape)

    def spread(values):
        return sum(
            reference.add_at(v.expand(grad.shape), i, x.shape[-3:])
            for v, i in zip(values, indices, strict=True)
        )

    terms = spread([torch.ones(())] * 8)
    rounding = (
        torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps * terms.sqrt() + 3 * slack
    )
    error = spread([grad.abs()] * 8) * rounding + spread([grad.abs() * doubtful] * 8)
    exact = spread([weight * grad for weight in weights])
    assert_within(actual.reshape(exact.shape), exact, error, case)


def check_slopes(case, call, x, points, gain, fill, slack):
    """The gradient of each coordinate. Within rounding of a kink, either side's slope will do."""
    actual, grad = gradients_of(case, call)
    grad = grad.reshape(*x.shape[:2], *points.shape[2:])
    slopes, size = reference.slopes_of(x, grad, points, fill, **case.args)
    near_kink = torch.from_numpy(abs(2 * points - (2 * points).round()) <= 2 * slack).any(1, True)
    largest = grad.abs().sum(1, True) * 4 * max(x.double().abs().max(), abs(fill))
    error = (size * (summing(x.dtype) + 2 * slack) + near_kink * largest).expand(slopes.shape)
    assert_slopes(case, actual, slopes, error, gain)


def gradients_of(case, call):
    """Those of the input and the coordinates by name, and the output's in float64."""
    leaves = case.coordinates() | {"input": case.x.detach().requires_grad_()}
    output = call(**leaves)
    grad = case.draw_grad(output)
    gradients = torch.autograd.grad(output, list(leaves.values()), grad)
    return dict(zip(leaves, gradients, strict=True)), grad.cpu().double()


def check_cubic(case, call, x, actual, points, gain, slack):
    gradients, grad = gradients_of(case, call) if x.is_floating_point() else (None, actual.double())
    grad, rounding = grad.reshape(*x.shape[:2], -1).numpy(), summing(x.dtype) + 3 * slack
    samples = [
        cubic_reference.with_errors(*sample, rounding, **case.args)
        for sample in zip(x.double().numpy(), points, grad, strict=True)
    ]
    output, to_input, slopes = (
        torch.from_numpy(np.stack(part, 1)) for part in zip(*samples, strict=True)
    )
    assert actual.dtype == x.dtype, case
    assert_within(actual.flatten(2), *output, case)
    if gradients:
        assert_within(gradients["input"].reshape(x.shape), *to_input, case)
        assert_slopes(case, gradients, *slopes, gain)


def assert_slopes(case, actual, slopes, error, gain):
    slopes, error = slopes * torch.as_tensor(gain), error * torch.as_tensor(gain)
    if "grid" in actual:
        assert_within(actual["grid"].flip(-1).movedim(-1, 1), slopes, error, case)
    if "displacement" in actual:
        assert_within(actual["displacement"], slopes, error, case)
    if "matrix" in actual:
        outputs = torch.from_numpy(reference.affine_outputs(slopes.shape[2:]))
        exact, error = (torch.einsum("nadhw,bdhw->nab", part, outputs) for part in (slopes, error))
        assert_within(actual["matrix"][:, :3], exact, error, case)
        assert not actual["matrix"][:, 3:].any(), case
