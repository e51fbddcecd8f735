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
