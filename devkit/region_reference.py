"""The right results of the region ops and the median for one volume, by brute force in NumPy."""

import itertools

import numpy as np


def labels_of(volume):
    """A tensor as an array in which all background is 0."""
    values = (volume.double() if volume.is_floating_point() else volume).numpy()
    return np.where(values == values, values, 0).astype(values.dtype)


def offsets(connectivity):
    reach = {6: 1, 18: 2, 26: 3}[connectivity]
    return [
        step for step in itertools.product((-1, 0, 1), repeat=3) if 0 < np.abs(step).sum() <= reach
    ]


def beside(values, step, outside):
    padded = np.pad(values, 1, constant_values=outside)
    return padded[
        tuple(slice(1 + by, 1 + by + n) for by, n in zip(step, values.shape, strict=True))
    ]


def nearest(points, others, spacing):
    if len(others) == 0:
        return np.full(len(points), np.inf)
    squares = sum(((points[:, None, a] - others[:, a]) * spacing[a]) ** 2 for a in range(3))
    return np.sqrt(squares.min(1))


def distances(labels, spacing, signed):
    result = np.zeros(labels.shape)
    for label in np.unique(labels):
        own = labels == label
        if label or signed:
            sign = -1 if label and signed else 1
            result[own] = sign * nearest(np.argwhere(own), np.argwhere(~own), spacing)
    return result


def components(labels, connectivity):
    """Each voxel takes the least index among its like neighbours, until none changes."""
    first, before = np.arange(labels.size).reshape(labels.shape), None
    alike = {step: beside(labels, step, 0) == labels for step in offsets(connectivity)}
    while not np.array_equal(first, before):
        before = first
        for step, same in alike.items():
            first = np.minimum(first, np.where(same, beside(first, step, labels.size), first))
        first = first.ravel()[first]
    firsts = np.unique(first[labels != 0])
    return (np.searchsorted(firsts, first) + 1) * (labels != 0)


def remove_small(labels, min_size, connectivity):
    numbers = components(labels, connectivity)
    return np.where(np.bincount(numbers.ravel())[numbers] >= min_size, labels, 0)


def keep_largest(labels, count, connectivity):
    numbers = components(labels, connectivity)
    sizes, kept = np.bincount(numbers.ravel()), []
    for label in np.unique(labels):
        kept += sorted(np.unique(numbers[labels == label]), key=lambda n: -sizes[n])[:count]
    return np.where(np.isin(numbers, kept), labels, 0)


def fill_holes(labels, connectivity):
    numbers, result = components(labels == 0, connectivity), labels.copy()
    for number in np.unique(numbers[numbers > 0]):
        hole = numbers == number
        if hole[1:-1, 1:-1, 1:-1].sum() == hole.sum():
            around = np.unique([beside(labels, step, 0)[hole] for step in offsets(connectivity)])
            if len(walls := around[around != 0]) == 1:
                result[hole] = walls[0]
    return result


def statistics(labels, image, label):
    """One row: count, start, stop, centroid, mean, std, min and max."""
    points, values = np.argwhere(labels == label), image[labels == label]
    if len(points) == 0:
        return 0, [0] * 3, [0] * 3, [np.nan] * 3, *[np.nan] * 4
    with np.errstate(invalid="ignore"):
        of_image = values.mean(), values.std(), values.min(), values.max()
    return len(points), points.min(0), points.max(0) + 1, points.mean(0), *of_image


def surface(mask):
    return np.argwhere(mask & ~np.all([beside(mask, step, False) for step in offsets(6)], 0))


def metrics(prediction, target, label, spacing, percentile, tolerance):
    a, b = prediction == label, target == label
    if label == 0 or not (a.any() or b.any()):
        return [np.nan] * 5
    if not (a.any() and b.any()):
        return [0, np.inf, np.inf, np.inf, 0]
    ways = [nearest(surface(one), surface(other), spacing) for one, other in ((a, b), (b, a))]
    pooled = np.concatenate(ways)
    return [
        2 * (a & b).sum() / (a.sum() + b.sum()),
        pooled.max(),
        max(np.percentile(way, percentile) for way in ways),
        pooled.mean(),
        (pooled.astype(np.float32) <= np.float32(tolerance)).mean(),
    ]


def windows(values, kernel_size, padding_mode, zero=0):
    """As (D, H, W, taps)."""
    pads = [(k // 2, k // 2) for k in kernel_size]
    if padding_mode == "zeros":
        padded = np.pad(values, pads, constant_values=zero)
    else:
        padded = np.pad(values, pads, padding_mode.replace("replicate", "edge"))
    return np.lib.stride_tricks.sliding_window_view(padded, kernel_size).reshape(*values.shape, -1)


def median(values, kernel_size, padding_mode):
    ordered = np.sort(windows(values, kernel_size, padding_mode))
    last = ordered[..., -1]
    return np.where(last != last, last, ordered[..., ordered.shape[-1] // 2])
