"""Distances, components, statistics, scores and the median, on the brain cut into 16 parts."""

from collections.abc import Iterator
from functools import partial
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


def _numbers(labels: np.ndarray) -> np.ndarray:
    return tv.connected_components3d(labels)[0]


def _components(name: str, labels: np.ndarray) -> Job:
    peer = {"cc3d": lambda: cc3d.connected_components(labels, out_dtype=np.uint32).view(np.int32)}
    return Job(f"components of {name}", partial(_numbers, labels), peer)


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
        yield _components(name, x)
    random = np.random.default_rng(0)
    yield _components("binary noise", random.random(mask.shape) < 0.5)
    yield _components("noise of 4 labels", random.integers(4, size=mask.shape, dtype=np.uint8))
    yield Job(
        "largest component",
        partial(tv.keep_largest3d, mask),
        {"cc3d": lambda: cc3d.largest_k(mask, 1) > 0},
    )
    yield Job(
        "removing small components",
        partial(tv.remove_small3d, labels, 100),
        {"cc3d": partial(cc3d.dust, labels, 100)},
    )
    yield Job(
        "filling holes",
        partial(tv.fill_holes3d, mask),
        {"fill_voids": partial(fill_voids.fill, mask)},
    )
    peer = {"cc3d": lambda: cc3d.statistics(labels, no_slice_conversion=True)["centroids"][1:]}
    yield Job("statistics", partial(_centroids, labels), peer)
    yield Job(
        "statistics with an image",
        partial(_centroids, labels, image),
        {"regionprops": partial(_by_regionprops, labels, image)},
    )
    one_hot = [
        torch.from_numpy(x == np.arange(17).reshape(1, -1, 1, 1, 1)) for x in (labels, truth)
    ]
    yield Job(
        "five scores of 16 labels",
        lambda: tv.surface_metrics3d(labels, truth).hausdorff_percentile[1:],
        {"MONAI, Hausdorff 95 alone": partial(compute_hausdorff_distance, *one_hot, percentile=95)},
    )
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
