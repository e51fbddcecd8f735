"""Distances, components, statistics, scores and the median, on the brain cut into 16 parts."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import cc3d
import edt
import fill_voids
import numpy as np
import torch
from monai.metrics import compute_hausdorff_distance
from scipy import ndimage
from skimage.measure import regionprops

import torch_volops as tv
from benchmarks.jobs.job import Job
from devkit import volumes


def _components(name: str, labels: np.ndarray, connectivity: int) -> Job:
    def theirs() -> np.ndarray:
        return cc3d.connected_components(
            labels, connectivity=connectivity, out_dtype=np.uint32
        ).view(np.int32)

    def ours() -> np.ndarray:
        return tv.connected_components3d(labels, connectivity)[0]

    # It numbers a Fortran array in the order of memory.
    allowed = 1 if np.isfortran(labels) else 0
    assert ours().max() == theirs().max()
    return Job(f"components of {name}, {connectivity} neighbours", ours, {"cc3d": theirs}, allowed)


def _kinds(organs: np.ndarray) -> dict[str, np.ndarray]:
    random, size = np.random.default_rng(0), (128, 160, 160)
    field = ndimage.gaussian_filter(random.normal(size=size), 1.5)
    centres = random.integers(1, 10**6, size) * (random.random(size) < 1e-3)
    cells = centres[tuple(ndimage.distance_transform_edt(centres == 0, None, False, True))]
    return {
        "a smooth mask": organs > 0,
        "a label map": organs,
        "a porous medium": field > np.quantile(field, 0.7),
        "3,000 labels": cells.astype(np.uint32),
        "3,000 labels in Fortran order, uint64": np.asfortranarray(cells, np.uint64),
        "binary noise": random.random(size) < 0.5,
        "noise of 4 labels": random.integers(4, size=size, dtype=np.uint8),
    }


def _blobs(seed: int) -> np.ndarray:
    """300 balls with a label each. Another seed moves them a little, and adds other specks."""
    places, random = (
        np.random.default_rng(0).integers(4, 124, (300, 3)),
        np.random.default_rng(seed),
    )
    centres = np.zeros((128, 128, 128), np.int16)
    centres[tuple((places + random.integers(-2, 3, places.shape)).T)] = np.arange(300) + 1
    distances, nearest = ndimage.distance_transform_edt(centres == 0, None, True, True)
    is_kept = (distances < 7) ^ (random.random(centres.shape) < 1e-3)
    return centres[tuple(nearest)] * is_kept


def _cleaning(name: str, labels: np.ndarray) -> Iterator[Job]:
    mask = labels > 0
    peer = {"cc3d": lambda: cc3d.largest_k(mask, 1) > 0}
    yield Job(f"largest component of {name}", partial(tv.keep_largest3d, mask), peer)
    peer = {"cc3d": partial(cc3d.dust, labels, 100)}
    yield Job(f"removing small components of {name}", partial(tv.remove_small3d, labels, 100), peer)
    peer = {"fill_voids": partial(fill_voids.fill, mask)}
    yield Job(f"filling holes of {name}", partial(tv.fill_holes3d, mask), peer)


def _scores(name: str, labels: np.ndarray, truth: np.ndarray) -> Job:
    rows = np.arange(labels.max() + 1).reshape(1, -1, 1, 1, 1)
    one_hot = [torch.from_numpy(x == rows) for x in (labels, truth)]
    return Job(
        f"five scores of {name}",
        lambda: tv.surface_metrics3d(labels, truth).hausdorff_percentile[1:],
        {"MONAI, Hausdorff 95 alone": partial(compute_hausdorff_distance, *one_hot, percentile=95)},
    )


def _centroids(labels: np.ndarray, image: np.ndarray | None = None) -> np.ndarray:
    return tv.label_statistics3d(labels, image).centroid[1:]


def _by_regionprops(labels: np.ndarray, image: np.ndarray) -> Any:
    names = (
        "area",
        "bbox",
        "intensity_mean",
        "intensity_std",
        "intensity_min",
        "intensity_max",
        "centroid",
    )
    return np.array([[part[name] for name in names][-1] for part in regionprops(labels, image)])


def jobs() -> Iterator[Job]:
    threads = torch.get_num_threads()
    truth, labels = volumes.organs().numpy(), volumes.organs(seed=1).numpy()
    mask, image = labels > 0, volumes.brain(labels.shape)[0, 0].numpy()
    for name, x in (("a mask", mask), ("a label map", labels)):
        peer = {"edt": partial(edt.edt, x, parallel=threads)}
        yield Job(f"distances in {name}", partial(tv.distance_transform3d, x), peer)
    for (name, x), connectivity in product(_kinds(labels).items(), (6, 18, 26)):
        yield _components(name, x, connectivity)
    yield from _cleaning("16 organs", labels)
    yield from _cleaning("300 blobs", _blobs(1))
    peer = {"cc3d": lambda: cc3d.statistics(labels, no_slice_conversion=True)["centroids"][1:]}
    yield Job("statistics", partial(_centroids, labels), peer)
    yield Job(
        "statistics with an image",
        partial(_centroids, labels, image),
        {"regionprops": partial(_by_regionprops, labels, image)},
    )
    yield _scores("16 organs", labels, truth)
    yield _scores("300 blobs", _blobs(1), _blobs(2))
    random = np.random.default_rng(0)
    scan = (image * 3000 + random.normal(500, 60, image.shape)).astype(np.uint16)
    for size, side, dtype in (
        (3, 128, np.uint16),
        (5, 96, np.uint16),
        (5, 96, np.float32),
        (9, 48, np.uint16),
    ):
        x = scan[(slice(100 - side // 2, 100 + side // 2),) * 3].astype(dtype)
        peer = {"SciPy": partial(ndimage.median_filter, x, size, mode="nearest")}
        yield Job(
            f"median of {size}, {x.dtype}, {side}^3", partial(tv.median_filter3d, x, size), peer
        )
