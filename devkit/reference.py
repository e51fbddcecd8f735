"""The right results in plain NumPy, sharing no code with the package or with torch's ops."""

import itertools
import math

import numpy as np
import torch


def triple(value):
    return list(value) if isinstance(value, list | tuple) else [value] * 3


def pooled_windows(n, kernel, stride, pads, dilation, ceil_mode):
    """Each output's tap positions, padding included."""
    extent = dilation * (kernel - 1) + 1
    rounding = math.ceil if ceil_mode else math.floor
    count = rounding((n + sum(pads) - extent) / stride) + 1
    if ceil_mode and (count - 1) * stride >= n + pads[0]:
        count -= 1
    return [
        range(o * stride - pads[0], o * stride - pads[0] + extent, dilation) for o in range(count)
    ]


def adaptive_windows(n, out):
    return [range(o * n // out, -(-(o + 1) * n // out)) for o in range(out)]


def fractional_windows(n, kernel, out, sample, real):
    alpha, u = real(n - kernel) / real(max(out - 1, 1)), real(sample)
    starts = [int((real(o) + u) * alpha) - int(u * alpha) for o in range(out - 1)] + [n - kernel]
    return [range(start, start + kernel) for start in starts]


def pool_axis(n, axis, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False):
    kernel, gap = triple(kernel_size)[axis], triple(dilation)[axis]
    step = triple(stride or kernel_size)[axis]
    if padding == "same":
        total = max((math.ceil(n / step) - 1) * step + gap * (kernel - 1) + 1 - n, 0)
        pads = [total // 2, total - total // 2]
    else:
        pads = triple(triple(padding)[axis])[:2]
    return pooled_windows(n, kernel, step, pads, gap, ceil_mode)


def choose(values, windows, minimum):
    """The index that each window picks in (volumes, D, H, W), visiting taps in D, H, W order."""
    size = values.shape[1:]
    tables = []
    for n, axis in zip(size, windows, strict=True):
        real = [[i for i in window if 0 <= i < n] for window in axis]
        longest = max(map(len, real))
        tables.append(np.array([taps + [-1] * (longest - len(taps)) for taps in real], int).T)
    flat = values.reshape(len(values), math.prod(size))
    chosen = np.full((len(values), *map(len, windows)), -1)
    best = np.zeros(chosen.shape, values.dtype)
    for taps in itertools.product(*tables):
        d, h, w = np.ix_(*taps)
        index = (d * size[1] + h) * size[2] + w
        real = (d >= 0) & (h >= 0) & (w >= 0)
        value = flat[:, np.where(real, index, 0)]
        better = value < best if minimum else value > best
        take = real & ((chosen < 0) | better | (value != value))
        best, chosen = np.where(take, value, best), np.where(take, index, chosen)
    return chosen


def max_indices(values, minimum=False, **args):
    return choose(
        values, [pool_axis(n, a, **args) for a, n in enumerate(values.shape[1:])], minimum
    )


def min_indices(values, **args):
    return max_indices(values, True, **args)


def adaptive_indices(values, output_size):
    return choose(values, list(map(adaptive_windows, values.shape[1:], triple(output_size))), False)


def fractional_indices(values, kernel_size, output_size, _random_samples):
    real = np.float64 if _random_samples.dtype == torch.float64 else np.float32
    axes = list(zip(values.shape[1:], triple(kernel_size), triple(output_size), strict=True))
    chosen = []
    for volume, row in zip(values, _random_samples.double().reshape(-1, 3).tolist(), strict=False):
        windows = [fractional_windows(*axis, u, real) for axis, u in zip(axes, row, strict=True)]
        chosen.append(choose(volume[None], windows, False))
    return np.concatenate(chosen)


def select_indices(indices_of, x, args):
    values = (x.double() if x.is_floating_point() else x).numpy().reshape(-1, *x.shape[-3:])
    chosen = indices_of(values, **args)
    return torch.from_numpy(chosen).reshape(*x.shape[:-3], *chosen.shape[1:])


def bits(x):
    return x.view({1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[x.itemsize])


def take(x, indices, missing):
    picked = bits(x).flatten(-3).gather(-1, indices.flatten(-3).clamp(min=0)).view(indices.shape)
    return picked.where(indices >= 0, bits(torch.tensor([missing], dtype=x.dtype))).view(x.dtype)


def empty_window(dtype, minimum):
    if dtype.is_floating_point:
        return math.inf if minimum else -math.inf
    if dtype == torch.bool:
        return minimum
    return torch.iinfo(dtype).max if minimum else torch.iinfo(dtype).min


def add_at(values, indices, size):
    sums = np.zeros((math.prod(values.shape[:-3]), math.prod(size) + 1))
    rows = np.arange(len(sums))[:, None]
    np.add.at(
        sums,
        (rows, indices.reshape(len(sums), -1).numpy()),
        values.double().reshape(len(sums), -1).numpy(),
    )
    return torch.from_numpy(sums[:, :-1]).reshape(*values.shape[:-3], *size)


def unpool(x, indices, size):
    result = np.zeros((math.prod(x.shape[:-3]), math.prod(size) + 1), bits(x).numpy().dtype)
    for row, where, values in zip(
        result,
        indices.flatten(-3).flatten(0, -2).tolist(),
        bits(x).flatten(-3).flatten(0, -2).tolist(),
        strict=True,
    ):
        for index, value in zip(where, values, strict=True):
            row[index] = value
    return torch.from_numpy(result[:, :-1]).reshape(*x.shape[:-3], *size).view(x.dtype)


def resized(n, axis, real, size=None, scale_factor=None):
    """The output's length, and input voxels per output voxel."""
    if size is not None:
        return triple(size)[axis], real(n) / real(triple(size)[axis])
    return math.floor(n * triple(scale_factor)[axis]), real(1 / triple(scale_factor)[axis])


def nearest_rows(n, axis, real, exact=False, **target):
    out, step = resized(n, axis, np.float32, **target)
    return [{min(int(np.float32(o + exact / 2) * step), n - 1): 1} for o in range(out)]


def trilinear_rows(n, axis, real, align_corners=False, **target):
    out, step = resized(n, axis, real, **target)
    for o in range(out):
        if out == n:
            x = o
        elif align_corners:
            x = real(n - 1) / real(max(out - 1, 1)) * real(o)
        else:
            x = max(step * real(o + 0.5) - real(0.5), 0)
        low = int(x)
        yield {n - 1: 1} if low >= n - 1 else {low: 1 - float(x - low), low + 1: float(x - low)}


def keys_cubic(t, a):
    t = abs(t)
    if t < 1:
        return (a + 2) * t**3 - (a + 3) * t**2 + 1
    return a * (t**3 - 5 * t**2 + 8 * t - 4) if t < 2 else 0


def b_spline(t):
    return (np.maximum(2 - abs(t), 0) ** 3 - 4 * np.maximum(1 - abs(t), 0) ** 3) / 6


def folded(taps, place):
    row = {}
    for i, weight in taps:
        row[place(i)] = row.get(place(i), 0) + weight
    row.pop(None, None)
    return row


def spline_rows(n, centres, reach):
    """Solves for the coefficients of the spline through the axis, extended by its end voxels."""
    knots = np.arange(-40, n + 40)
    extended = np.eye(n)[knots.clip(0, n - 1)]
    coefficients = np.linalg.solve(b_spline(knots[:, None] - knots), extended)
    for x in centres:
        weights = b_spline(x - knots) @ coefficients
        yield {i: weights[i] for i in range(n) if abs(i - x) <= reach + 1}


def resize_rows(n, axis, real, mode="linear", align_corners=False, antialias=False, **target):
    mode = triple(mode)[axis]
    antialias &= mode in ("linear", "cubic")
    out = resized(n, axis, real, **target)[0]
    if out == n:
        return [{i: 1} for i in range(n)]
    if mode.startswith("nearest") and align_corners:
        return [{math.floor(o * ((n - 1) / max(out - 1, 1)) + 0.5): 1} for o in range(out)]
    if mode.startswith("nearest"):
        return nearest_rows(n, axis, real, mode != "nearest", **target)
    if mode == "linear" and not antialias:
        return trilinear_rows(n, axis, real, align_corners, **target)
    reach = 13 if real is np.float32 else 27
    real = np.float64 if mode == "spline" else real
    out, step = resized(n, axis, real, **target)
    if mode == "area":
        return adaptive_average_rows(n, 0, real, out)
    step = real(n - 1) / real(max(out - 1, 1)) * (out > 1) if align_corners else step
    if antialias:
        width, rows = max(float(step), 1), []
        for o in range(out):
            t = [(i + 0.5 - float(step * real(o + 0.5))) / width for i in range(n)]
            row = [keys_cubic(x, -0.5) if mode == "cubic" else max(1 - abs(x), 0) for x in t]
            limit = 2.001 if mode == "cubic" else 1.001
            rows.append({i: row[i] / sum(row) for i in range(n) if abs(t[i]) < limit})
        return rows
    half = real(0 if align_corners else 0.5)
    centres = [float(step * (real(o) + half) - half) for o in range(out)]
    if mode == "spline":
        return spline_rows(n, centres, reach)
    taps = (
        [(i, keys_cubic(i - x, -0.75)) for i in range(math.floor(x) - 1, math.floor(x) + 3)]
        for x in centres
    )
    return [folded(row, lambda i: min(max(i, 0), n - 1)) for row in taps]


def gaussian_rows(n, axis, real, sigma, truncate=4.0, padding_mode="replicate"):
    sigma = triple(sigma)[axis]
    radius = int(truncate * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2)
    kind = {"replicate": "edge", "zeros": "constant"}.get(padding_mode, padding_mode)
    voxels = [i - 1 if i else None for i in np.pad(np.arange(n) + 1, radius, kind)]
    return [folded(enumerate(weights / weights.sum(), o), voxels.__getitem__) for o in range(n)]


def padded_positions(n, axis, padding):
    return range(-padding[4 - 2 * axis], n + padding[5 - 2 * axis])


def replication_rows(n, axis, real, padding):
    return [{min(max(i, 0), n - 1): 1} for i in padded_positions(n, axis, padding)]


def reflection_rows(n, axis, real, padding):
    return [{n - 1 - abs(n - 1 - abs(i)): 1} for i in padded_positions(n, axis, padding)]


def average_rows(n, axis, real, count_include_pad=True, divisor_override=None, **pool):
    pad = triple(pool.get("padding", 0))[axis]
    for window in pool_axis(n, axis, **pool):
        inside = [i for i in window if 0 <= i < n]
        divisor = sum(i < n + pad for i in window) if count_include_pad else len(inside)
        if divisor_override:
            divisor = divisor_override if axis == 0 else 1
        yield dict.fromkeys(inside, 1 / divisor)


def adaptive_average_rows(n, axis, real, output_size):
    return [dict.fromkeys(w, 1 / len(w)) for w in adaptive_windows(n, triple(output_size)[axis])]


# Stands for a weight of zero on a voxel that the sum does read, which may spread a NaN.
TOUCHED = 1e-60


def sums_in_double(dtype):
    return dtype.itemsize >= (8 if dtype.is_floating_point else 4)


def matrices(rows_of, x, args):
    """A linear op as one (outputs, inputs) matrix per axis."""
    real = np.float64 if sums_in_double(x.dtype) else np.float32
    result = []
    for axis, n in enumerate(x.shape[-3:]):
        rows = list(rows_of(n, axis, real, **args))
        matrix = np.zeros((len(rows), n))
        for o, row in enumerate(rows):
            matrix[o, list(row)] = [weight or TOUCHED for weight in row.values()]
        result.append(matrix)
    return result


def multiply(axis_matrices, x):
    values = x.double().numpy()
    for matrix in axis_matrices:
        values = np.moveaxis(values, -3, -1) @ matrix.T
    return torch.from_numpy(values)


def copy_by(axis_matrices, x):
    d, h, w = np.ix_(*(matrix.argmax(1) for matrix in axis_matrices))
    return torch.from_numpy(bits(x).numpy()[..., d, h, w]).view(x.dtype)


def affine_outputs(size):
    return np.concatenate([np.indices(size), np.ones((1, *size))])


def points_of(
    shape, grid=None, matrix=None, displacement=None, size=None, align_corners=False, **_
):
    """Where each output reads, as (N, axis, D, H, W) in voxels, and voxels per coordinate."""
    lengths = np.array(shape[-3:], float)[:, None, None, None]
    if grid is not None:
        gain = (lengths - align_corners) / 2
        return np.moveaxis(grid.double().numpy()[..., ::-1], -1, 1) * gain + (lengths - 1) / 2, gain
    matrix = np.eye(4)[None].repeat(shape[0], 0) if matrix is None else matrix.double().numpy()
    points = np.einsum("nab,bdhw->nadhw", matrix[:, :3], affine_outputs(size))
    return points + (0 if displacement is None else displacement.double().numpy()), 1


def folded_points(points, size, /, padding_mode="zeros", align_corners=False, **_):
    """The points after the border's rule, and how far each moves when its original does."""
    n, slope = np.array(size)[:, None, None, None], np.ones(points.shape)
    if padding_mode == "reflection":
        padding_mode = "reflect" if align_corners else "symmetric"
    if padding_mode in ("reflect", "symmetric"):
        edge, span = (0, np.maximum(n - 1, 1)) if padding_mode == "reflect" else (-0.5, n)
        beyond = (points - edge) % (2 * span) - span
        points, slope = span - abs(beyond) + edge, -np.sign(beyond)
    clipped = points.clip(-3, n + 2) if padding_mode == "zeros" else points.clip(0, n - 1)
    return clipped, slope * (clipped == points)


def corners_of(points, size, /, **options):
    """For each of the eight corners: its flat index or -1, and its weight along each axis."""
    n, points = np.array(size)[:, None, None, None], folded_points(points, size, **options)[0]
    low = np.floor(points).astype(int)
    for corner in itertools.product((0, 1), repeat=3):
        voxel = low + np.array(corner)[:, None, None, None]
        d, h, w = np.moveaxis(voxel, 1, 0)
        inside = ((voxel >= 0) & (voxel < n)).all(1)
        index = np.where(inside, (d * size[1] + h) * size[2] + w, -1)
        yield torch.from_numpy(index)[:, None], torch.from_numpy(1 - abs(points - voxel))


def slopes_of(x, grad, points, fill, /, **options):
    """The gradient of the points, and the total size of its terms."""
    slopes, size = 0, 0
    sides = itertools.product((-1, 1), repeat=3)
    for side, (index, along) in zip(sides, corners_of(points, x.shape[2:], **options), strict=True):
        terms = grad * take(x, index.expand(grad.shape), fill).double()
        across = [side[a] * along[:, a - 1] * along[:, a - 2] for a in range(3)]
        slopes = slopes + terms.sum(1, True) * torch.stack(across, 1)
        size = size + terms.abs().sum(1, True)
    return slopes * torch.from_numpy(folded_points(points, x.shape[2:], **options)[1]), size
