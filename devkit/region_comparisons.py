"""Compares the region ops and the median with the plain reference, volume by volume."""

import numpy as np
import torch

from devkit import region_reference as reference
from devkit.reference import add_at, triple
from devkit.tolerances import DISTANCE, assert_within, summing


def volumes(case, *tensors):
    """For each volume of the input, its part of each tensor."""
    leading = case.x.dim() - 3
    return zip(*(t.detach().cpu().reshape(-1, *t.shape[leading:]) for t in tensors), strict=True)


def check_distances(case, call):
    spacing, signed = triple(case.args["spacing"]), case.args["signed"]
    result, indices = call(case.x, return_indices=True)
    assert torch.equal(call(case.x), result) and result.dtype == torch.float32, case
    for volume, actual, chosen in volumes(case, case.x, result, indices):
        labels, chosen = reference.labels_of(volume), chosen.numpy()
        expected = reference.distances(labels, spacing, signed)
        np.testing.assert_allclose(actual, expected, DISTANCE, err_msg=repr(case))
        found = np.isfinite(expected)
        assert np.array_equal(chosen >= 0, found), case
        steps = np.argwhere(found) - np.stack(np.unravel_index(chosen[found], labels.shape), 1)
        np.testing.assert_allclose(
            np.linalg.norm(steps * spacing, axis=1),
            abs(expected[found]),
            DISTANCE,
            err_msg=repr(case),
        )
        assert np.array_equal(
            labels.ravel()[chosen[found]] != labels[found], expected[found] != 0
        ), case
    return result


def check_components(case, call):
    numbers, counts = call(case.x)
    assert (numbers.dtype, counts.dtype) == (torch.int32, torch.int64), case
    for volume, actual, count in volumes(case, case.x, numbers, counts):
        expected = reference.components(reference.labels_of(volume), **case.args)
        assert np.array_equal(actual, expected) and count == expected.max(), case
    return numbers


def check_cleaning(case, call):
    result, clean = call(case.x), getattr(reference, case.op.removesuffix("3d"))
    assert result.dtype == case.x.dtype and not result.isnan().any(), case
    for volume, actual in volumes(case, case.x, result):
        assert np.array_equal(
            reference.labels_of(actual), clean(reference.labels_of(volume), **case.args)
        ), case
    return result


def check_statistics(case, call):
    image = case.args.get("image")
    table = [column for column in call(case.x) if column is not None]
    assert len(table) == (4 if image is None else 8), case
    for volume, values, *columns in volumes(
        case, case.x, case.x if image is None else image, *table
    ):
        labels, values = reference.labels_of(volume), values.double().numpy()
        size = np.abs(values[np.isfinite(values)]).max(initial=0)
        for label in range(case.args["num_labels"]):
            row = reference.statistics(labels, values, label)
            for place, (column, expected) in enumerate(zip(columns, row, strict=False)):
                allowed = summing(torch.float64) * size * (place in (4, 5)) * labels.size**0.5
                np.testing.assert_allclose(
                    column[label], expected, 2**-52, allowed, err_msg=repr(case)
                )


def check_metrics(case, call):
    options = {name: case.args[name] for name in ("percentile", "tolerance")}
    for *maps, actual in volumes(case, case.x, case.args["target"], torch.stack(call(case.x), -1)):
        expected = [
            reference.metrics(
                *map(reference.labels_of, maps), label, triple(case.args["spacing"]), **options
            )
            for label in range(case.args["num_labels"])
        ]
        np.testing.assert_allclose(actual, expected, DISTANCE, err_msg=repr(case))


def check_median(case, call):
    def values(tensor):
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy()

    result = call(case.x)
    indices = torch.ops.volops._median_filter3d_indices(case.x, **case.args)
    for volume, actual, chosen in volumes(case, case.x, result, indices):
        expected = reference.median(values(volume), **case.args)
        np.testing.assert_array_equal(values(actual), expected, repr(case), strict=True)
        np.testing.assert_array_equal(
            np.append(values(volume), expected.dtype.type(0))[chosen], expected, repr(case)
        )
        places = reference.windows(
            np.arange(volume.numel()).reshape(volume.shape), **case.args, zero=-1
        )
        assert (places == chosen.numpy()[..., None]).any(-1).all(), case
    if result.is_floating_point():
        x, grad = case.x.detach().requires_grad_(), case.draw_grad(result)
        exact, size = (
            add_at(part.cpu(), indices.cpu(), x.shape[-3:]) for part in (grad, grad.abs())
        )
        assert_within(
            torch.autograd.grad(call(x), x, grad)[0], exact, summing(x.dtype) * size, case
        )
    return result


CHECKS = {
    "distance_transform3d": check_distances,
    "connected_components3d": check_components,
    "keep_largest3d": check_cleaning,
    "remove_small3d": check_cleaning,
    "fill_holes3d": check_cleaning,
    "label_statistics3d": check_statistics,
    "surface_metrics3d": check_metrics,
    "median_filter3d": check_median,
}
