"""The cubic samplers, plainly: each axis is a dense matrix from its voxels to the points."""

from functools import cache

import numpy as np

PADDING = 12  # SciPy's, before it fits a spline under "zeros" and "replicate"


def _kernel(mode, distance, order):
    """Keys' kernel or the B-spline, or its derivative."""
    pieces = [[1.25, -2.25, 0, 1], [-0.75, 3.75, -6, 3]]
    if mode == "spline":
        pieces = [[1 / 2, -1, 0, 2 / 3], [-1 / 6, 1, -2, 4 / 3]]
    inner, outer = (np.polyval(np.polyder(piece, order), abs(distance)) for piece in pieces)
    return np.where(abs(distance) < 1, inner, outer) * np.sign(distance) ** order


def _folded(places, n, border):
    """The voxel at each place, or n for the fill."""
    if border == "zeros":
        return np.where((places >= 0) & (places < n), places, n)
    if border == "replicate" or n == 1:
        return places.clip(0, n - 1)
    period = np.pad(np.arange(n), (0, n - 2 * (border == "reflect")), border)
    return period[places % len(period)]


def _taps(mode, x, n, border, order):
    rows = np.zeros((len(x), n + 1))
    for step in range(-1, 3):
        places = np.floor(x).astype(int) + step
        rows[np.arange(len(x)), _folded(places, n, border)] += _kernel(mode, x - places, order)
    return rows


@cache
def _coefficients(n, border):
    """From the voxels and the fill to the coefficients of the padded axis, and the fill."""
    padding = PADDING * (border in ("zeros", "replicate"))
    length, ends = n + 2 * padding, {"zeros": "reflect", "replicate": "symmetric"}
    at_knots = _taps("spline", np.arange(length, dtype=float), length, ends.get(border, border), 0)
    extended = np.eye(n + 1)[_folded(np.arange(length) - padding, n, border)]
    return np.vstack([np.linalg.solve(at_knots[:, :-1], extended), np.eye(n + 1)[n]]), padding


def axis_matrix(mode, x, n, border, order=0):
    """Has a row for each point, and a column for each voxel and then for the fill."""
    if mode != "spline":
        return _taps(mode, x, n, border, order)
    coefficients, padding = _coefficients(n, border)
    return _taps(mode, x + padding, n + 2 * padding, border, order) @ coefficients


def sample(matrices, values):
    """From (C, D + 1, H + 1, W + 1), whose last planes are the fill, to (C, points)."""
    d, h, w = matrices
    rows = (d[:, :, None] * h[:, None]).reshape(len(d), -1)
    return ((rows @ values.reshape(len(values), rows.shape[1], -1)) * w).sum(-1)


def spread(matrices, grad):
    """The adjoint of sample(), without the fill."""
    d, h, w = (matrix[:, :-1] for matrix in matrices)
    rows = (d[:, :, None] * h[:, None]).reshape(len(d), -1)
    return (rows.T @ (grad[:, :, None] * w)).reshape(len(grad), d.shape[1], h.shape[1], -1)


def _involved(mode, matrix, rounding):
    """How much each voxel can add to a point's error, in units of `rounding`."""
    # Rounding a point involves neighbours that have no weight in the end.
    near = sum(abs(np.roll(matrix, step, 1)) for step in (-1, 0, 1))
    if mode != "spline":
        # Keys' far weights are small differences of terms near 1, and keep the rounding of those.
        return near + (matrix != 0) / 16
    # So does rounding a spline's coefficient. Beyond the prefilter's reach, a term may be left out.
    steps = abs(np.subtract.outer(*[np.arange(matrix.shape[1])] * 2))
    decay = 0.27**steps
    return near + abs(matrix) @ np.where(decay < rounding / 16, decay / rounding, decay)


def with_errors(x, points, grad, rounding, /, mode, padding_mode, fill, align_corners=False, **_):
    """For one sample: the output and both gradients, each stacked on a bound of its error."""
    mirror = "reflect" if align_corners else "symmetric"
    border = {"border": "replicate", "reflection": mirror}.get(padding_mode, padding_mode)
    values = np.pad(x, [(0, 0)] + [(0, 1)] * 3, constant_values=fill)
    plain, differentiated = (
        [axis_matrix(mode, points[a].ravel(), x.shape[1 + a], border, order) for a in range(3)]
        for order in (0, 1)
    )
    involved = [_involved(mode, matrix, rounding) for matrix in plain]
    error = sample(involved, abs(values) + abs(fill)) * rounding
    slopes = [
        (sample([*plain[:a], differentiated[a], *plain[a + 1 :]], values) * grad).sum(0)
        for a in range(3)
    ]
    return (
        np.stack([sample(plain, values), error]),
        np.stack([spread(plain, grad), spread(involved, abs(grad)) * rounding]),
        np.stack([slopes, [2 * (error * abs(grad)).sum(0)] * 3]).reshape(2, *points.shape),
    )
