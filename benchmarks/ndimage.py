"""torch_volops.ndimage beside SciPy, on the brain at 150^3, in time and memory."""

import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.ndimage
from scipy.spatial.transform import Rotation

import torch_volops
from benchmarks import report
from benchmarks.contest import Row
from devkit import volumes
from devkit.memory import peak_megabytes
from devkit.timing import race
from torch_volops import ndimage

SIZE = (150, 150, 150)
# The function, what sets the call apart, the input and the other arguments.
Call = tuple[str, str, np.ndarray, dict[str, Any]]


def _calls() -> Iterator[Call]:
    noise = np.random.default_rng(0).normal(500, 60, SIZE)
    double = volumes.brain(SIZE)[0, 0].numpy() * 3000 + noise
    image, counts = double.astype(np.float32), double.astype(np.uint16)
    labels = volumes.organs(SIZE, seed=1).numpy()
    mask, ball = labels > 0, torch_volops.ball(2).numpy()
    turn = Rotation.from_euler("xyz", (10, 15, 20), degrees=True).as_matrix()
    affine = {"matrix": turn, "offset": 75 - turn @ [75, 75, 75]}
    for x in (image, double):
        yield "affine_transform", "order 3", x, affine
        yield "zoom", "order 3, by 1.25", x, {"zoom": 1.25}
        yield "gaussian_filter", "sigma 2", x, {"sigma": 2}
    yield "median_filter", "size 3", counts, {"size": 3}
    yield "median_filter", "size 3", image, {"size": 3}
    for name in ("binary_erosion", "binary_fill_holes", "label", "distance_transform_edt"):
        yield name, "", mask, {}
    yield "affine_transform", "order 3, nearest", image, affine | {"mode": "nearest"}
    yield "affine_transform", "order 1", image, affine | {"order": 1}
    yield "affine_transform", "order 0", labels, affine | {"order": 0}
    yield "zoom", "order 1, by 0.5", image, {"zoom": 0.5, "order": 1}
    yield "zoom", "order 0, by 2", labels, {"zoom": 2, "order": 0}
    yield "shift", "order 3", image, {"shift": (1.5, -2.25, 3)}
    yield "rotate", "order 3", image, {"angle": 20}
    points = np.indices(SIZE) + noise / 200
    yield "map_coordinates", "order 1", image, {"coordinates": points, "order": 1}
    yield "gaussian_filter", "sigma 2", counts, {"sigma": 2}
    yield "uniform_filter", "size 5", image, {"size": 5}
    yield "uniform_filter", "size 5", counts, {"size": 5}
    yield "maximum_filter", "size 5", image, {"size": 5}
    yield "grey_opening", "ball of 2", counts, {"footprint": ball}
    yield "binary_erosion", "ball of 2", mask, {"structure": ball}
    yield "binary_dilation", "16 iterations", mask, {"iterations": 16}
    yield "binary_propagation", "", labels == 1, {"mask": mask}
    yield "label", "noise", noise > 500, {}
    yield "find_objects", "", labels, {}
    for name in ("mean", "center_of_mass"):
        yield name, "16 labels", image, {"labels": labels, "index": range(1, 17)}
    yield from _further_calls(image, counts, labels)
    yield "distance_transform_edt", "with indices", mask, {"return_indices": True}


def _further_calls(image: Any, counts: Any, labels: Any) -> Iterator[Call]:
    kernel, ball = np.random.default_rng(0).normal(size=(5, 5, 5)), torch_volops.ball(2).numpy()
    yield "gaussian_filter", "sigma 2, a derivative", image, {"sigma": 2, "order": (0, 1, 0)}
    for name in ("gaussian_laplace", "gaussian_gradient_magnitude"):
        yield name, "sigma 2", image, {"sigma": 2}
    for name in ("sobel", "prewitt", "laplace", "spline_filter"):
        yield name, "", image, {}
    for axis in (0, 2):
        yield "correlate1d", f"5 along axis {axis}", image, {"weights": kernel[0, 0], "axis": axis}
        for name in ("uniform_filter1d", "maximum_filter1d"):
            yield name, f"5 along axis {axis}", image, {"size": 5, "axis": axis}
    yield "convolve", "3^3", image, {"weights": kernel[:3, :3, :3]}
    yield "convolve", "3^3 of ones", labels, {"weights": np.ones((3, 3, 3), int)}
    yield "correlate", "5^3", image, {"weights": kernel}
    for radius in (1, 2, 3):
        footprint = torch_volops.ball(radius).numpy()
        yield "median_filter", f"ball of {radius}", image, {"footprint": footprint}
    yield "median_filter", "size 4", image, {"size": 4}
    yield "percentile_filter", "10, ball of 2", counts, {"percentile": 10, "footprint": ball}
    for order in (2, 4, 5):
        yield "zoom", f"order {order}, by 1.1", image, {"zoom": 1.1, "order": order}
    yield "zoom", "order 3, by 1.1, grid-wrap", image, {"zoom": 1.1, "mode": "grid-wrap"}
    series = image.reshape(50, 50, 30, -1)
    channels = np.stack([image[::2]] * 3)
    yield "gaussian_filter", "a series, time last", series, {"sigma": (2, 2, 2, 0)}
    yield "gaussian_filter1d", "a series, time last", series, {"sigma": 2, "axis": 0}
    yield "gaussian_filter", "3 channels first", channels, {"sigma": (0, 2, 2, 2)}
    yield "maximum_filter", "a series, time last", series, {"size": (3, 3, 3, 1)}
    yield "median_filter", "a series, time last", series, {"size": (3, 3, 3, 1)}
    yield (
        "zoom",
        "order 1, 3 channels last",
        channels.T.copy(),
        {"zoom": (1.1, 1.1, 1.1, 1), "order": 1},
    )
    yield "binary_fill_holes", "within slices", labels > 0, {"axes": (1, 2)}
    groups = {"labels": labels, "index": np.arange(1, 17)}
    for name in ("variance", "maximum", "median"):
        yield name, "16 labels", image, groups
    yield "extrema", "16 labels", image + np.linspace(0, 1e-6, SIZE[2]), groups
    yield "histogram", "16 labels", image, groups | {"min": 0, "max": 4000, "bins": 32}


def measure(options: Namespace) -> Iterator[Row]:
    for function, note, given, kwargs in _calls():
        name = ", ".join(filter(None, (function, note, str(given.dtype))))
        for layout in options.layouts if re.search(options.filter, name) else ():
            if layout == "channels-last":
                continue
            x = np.asarray(given, order="F" if layout == "fortran" else "C")
            calls = {
                who: partial(getattr(module, function), x, **kwargs)
                for who, module in (("ours", ndimage), ("SciPy", scipy.ndimage))
            }
            results = [call() for call in calls.values()]
            np.testing.assert_equal(
                *(map(list, results) if function == "histogram" else results), name
            )
            del results
            megabytes = {who: peak_megabytes(call) for who, call in calls.items()}
            yield {
                "name": name,
                "layout": layout,
                "ms": race(calls, options.seconds),
                "MB": megabytes,
            }


def describe(rows: list[Row]) -> str:
    lines = (
        [
            row["name"],
            row["layout"],
            report.with_spread(row, "ours"),
            report.median(row, "SciPy") / report.median(row, "ours"),
            *row["MB"].values(),
        ]
        for row in rows
    )
    return report.table(["call", "order", "ms", "times SciPy", "peak MB", "SciPy's"], lines)
