"""Workloads that vary in one number, across each threshold in the tables of the CPU's variants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from benchmarks.workload import Workload
from torch_volops import ball

LAST = "channels-last"
VOXELS = 2_000_000


@dataclass
class Walk:
    name: str
    variant: str | None  # whose threshold it crosses
    values: Sequence[int]
    make: Callable[[int], Workload]
    training: bool = False


def _work(
    op: str, shape: list[int], layout: str = "ncdhw", dtype: Any = torch.float32, **args: Any
) -> Workload:
    return Workload(op, op, args, shape, layout, dtype)


def _cubes(side: int) -> list[int]:
    """As many volumes as keep the work the same."""
    return [1, VOXELS // side**3, side, side, side]


def _channels(count: int) -> list[int]:
    return [1, count, VOXELS // count // 32**2, 32, 32]


def _long_window(op: str, axis: int, lines: int, taps: int) -> Workload:
    shape, kernel = [1, lines, 1], [1, 1, 1]
    shape[axis], kernel[axis] = 300_000, taps
    return _work(op, shape, kernel_size=kernel, stride=1)


WALKS = [
    *(
        Walk(
            f"{op} of {lines} lines, taps along {'DHW'[axis]}",
            variant,
            [512, 513, 8192, 131_072, 131_073],
            partial(_long_window, op, axis, lines),
            training,
        )
        for op, variant, training in (
            ("max_pool3d", "max_pool/long_windows", False),
            ("avg_pool3d", "weighted_sum/long_sums", True),
        )
        for axis in (0, 2)
        for lines in (1, 8)
    ),
    Walk(
        "max pool by 140,000, lines",
        "max_pool/long_windows",
        [1, 2, 3, 4],
        lambda lines: _long_window("max_pool3d", 2, lines, 140_000),
    ),
    Walk(
        "average by 140,000, lines",
        "weighted_sum/long_sums",
        [1, 2, 3, 4],
        lambda lines: _long_window("avg_pool3d", 2, lines, 140_000),
    ),
    *(
        Walk(
            f"Gaussian of {shape}, radius",
            "weighted_sum/long_gaussian",
            [2, 4, 8, 16, 32, 64, 128, 255, 256, 512],
            lambda radius, shape=shape: _work("gaussian_blur3d", shape, sigma=radius / 4),
            training,
        )
        for shape, training in (
            ([513, 2, 2], False),
            ([1, 1, 400_000], False),
            ([600, 40, 40], True),
        )
    ),
    Walk(
        "Gaussian of sigma 2, side",
        "weighted_sum/long_gaussian",
        [6, 8, 11, 16, 22, 32],
        lambda n: _work("gaussian_blur3d", [n, n, n], sigma=2),
    ),
    Walk(
        "antialiased shrinking, terms",
        "weighted_sum/banded_matrix",
        [256, 384, 512, 514, 768],
        lambda k: _work("resize3d", [16, 64, 4 * k], size=(16, 64, 8), antialias=True),
    ),
    Walk(
        "padding, width",
        None,
        [2, 3, 4, 8, 16, 32, 64],
        lambda pad: _work("replication_pad3d", [1, 16, 32, 32, 32], padding=pad // 2),
        training=True,
    ),
    Walk(
        "gradient of upsampling, terms",
        None,
        [8, 16, 17, 32, 64, 65, 256, 512, 513],
        lambda k: _work("upsample_nearest3d", [1, 1, 8192 // k, 32, 8], scale_factor=(1, 1, k)),
        training=True,
    ),
    Walk(
        "dilating 16^3, radius of the ball",
        None,
        [4, 6, 8, 12, 16, 24, 32, 48],
        lambda radius: _work("dilate3d", [16, 16, 16], footprint=ball(radius)),
    ),
    Walk(
        "max pool by 2, output row",
        "max_pool/direct",
        [2, 3, 4, 5, 7],
        lambda n: _work("max_pool3d", _cubes(2 * n), kernel_size=2),
    ),
    Walk(
        "max pool by 3, dilation",
        "max_pool/direct",
        [1, 2, 3],
        lambda gap: _work("max_pool3d", _cubes(64), kernel_size=3, stride=1, dilation=gap),
    ),
    Walk(
        "channels-last max pool at stride 2, kernel",
        "max_pool/channels_last",
        [2, 3, 4, 5],
        lambda k: _work("max_pool3d", _channels(32), LAST, kernel_size=k, stride=2),
    ),
    Walk(
        "channels-last max pool by 3 at stride 1, channels",
        "max_pool/voxel_sweep",
        [8, 16, 24, 32, 64, 128],
        lambda count: _work("max_pool3d", _channels(count), LAST, kernel_size=3, stride=1),
    ),
    Walk(
        "max pool by 5 at stride 1, row",
        "max_pool/small_volumes",
        [8, 12, 16, 20, 21, 28, 40],
        lambda n: _work("max_pool3d", _cubes(n), kernel_size=5, stride=1, padding=2),
    ),
    Walk(
        "adaptive max pool in bfloat16, output row",
        "max_pool/short_rows",
        [1, 2, 4, 5, 7, 10, 11, 16],
        lambda n: _work(
            "adaptive_max_pool3d", [1, 4, 80, 80, 80], dtype=torch.bfloat16, output_size=n
        ),
    ),
    Walk(
        "adaptive max pool to rows of 7 in bfloat16, stride along D",
        "max_pool/short_rows",
        [2, 4, 5, 6, 8],
        lambda step: _work(
            "adaptive_max_pool3d",
            [1, 4, 120, 80, 80],
            dtype=torch.bfloat16,
            output_size=(120 // step, 7, 7),
        ),
    ),
    Walk(
        "channels-last max pool by 2 in bfloat16, channels",
        "max_pool_backward/channels_last",
        [16, 32, 48, 64],
        lambda c: _work("max_pool3d", _channels(c), LAST, torch.bfloat16, kernel_size=2),
    ),
    Walk(
        "max pool by 3 at stride 1, side",
        "max_pool_backward/separable",
        [6, 7, 10, 16, 28],
        lambda n: _work("max_pool3d", _cubes(n), kernel_size=3, stride=1, padding=1),
    ),
    Walk(
        "max pool by 2, side",
        "max_pool_backward/small_volumes",
        [4, 6, 8, 10, 12],
        lambda n: _work("max_pool3d", _cubes(n), kernel_size=2),
    ),
    Walk(
        "max pool of 4^3 by 2, channels",
        "max_pool/scalar",
        [1, 4, 5, 8, 16],
        lambda c: _work("max_pool3d", [1, c, 4, 4, 4], kernel_size=2),
    ),
    Walk(
        "channels-last max pool by kx3x3 at stride 2, k",
        "max_pool/direct",
        [1, 2, 3],
        lambda depth: _work(
            "max_pool3d",
            _channels(64),
            LAST,
            kernel_size=(depth, 3, 3),
            stride=(min(depth, 2), 2, 2),
        ),
    ),
    Walk(
        "mean of 24^3, volumes",
        "weighted_sum/global_mean",
        [2, 4, 7, 8, 16, 128],
        lambda c: _work("adaptive_avg_pool3d", [1, c, 24, 24, 24], output_size=1),
    ),
    Walk(
        "adaptive average, terms",
        None,
        [256, 384, 512, 513, 768],
        lambda k: _work("adaptive_avg_pool3d", [1, 1, 16, 32, 8 * k], output_size=(16, 32, 8)),
    ),
    Walk(
        "average at stride 2, windows on a voxel",
        "weighted_sum/box_mean",
        [4, 7, 8, 12, 32, 64, 65, 256, 257],
        lambda k: _work(
            "avg_pool3d", [1, 1, 16, 64, 2000], kernel_size=(1, 1, 2 * k), stride=(1, 1, 2)
        ),
    ),
    Walk(
        "average that halves W, terms along D and H",
        "weighted_sum/direct",
        [1, 2, 3, 4],
        lambda k: _work("avg_pool3d", _cubes(64), kernel_size=(k, k, 2), stride=(1, 1, 2)),
    ),
    Walk(
        "box mean, kernel",
        "weighted_sum/box_mean",
        [2, 3, 5, 7, 8, 9, 15],
        lambda k: _work("avg_pool3d", _cubes(120), kernel_size=k, stride=1),
    ),
    Walk(
        "Gaussian, radius",
        "weighted_sum/banded_matrix",
        [1, 2, 3, 4, 6, 8],
        lambda radius: _work("gaussian_blur3d", _cubes(120), sigma=radius / 4),
    ),
    Walk(
        "channels-last trilinear, channels",
        "weighted_sum/channels_last",
        [12, 15, 16, 24, 32, 48],
        lambda c: _work("upsample_trilinear3d", _channels(c), LAST, scale_factor=0.8),
    ),
    Walk(
        "channels-last average at stride 2, kernel",
        "weighted_sum/channels_last",
        [2, 3, 4],
        lambda k: _work("avg_pool3d", _channels(64), LAST, kernel_size=k, stride=2),
    ),
    Walk(
        "average by 3 at stride 1, row",
        "weighted_sum/small_volumes",
        [8, 12, 18, 24, 30, 31, 44],
        lambda n: _work("avg_pool3d", _cubes(n), kernel_size=3, stride=1, padding=1),
    ),
]
