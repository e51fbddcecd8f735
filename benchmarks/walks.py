"""Workloads that vary in one number, across each threshold in the tables of the CPU's variants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from benchmarks.workload import Workload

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


WALKS = [
    Walk(
        "max pool, taps along W",
        "select/long_windows",
        [2048, 3072, 4096, 4097, 6144],
        lambda k: _work("max_pool3d", [1, 1, 4, 16, 30_000], kernel_size=(1, 1, k), stride=1),
    ),
    Walk(
        "max pool, taps along D",
        "select/long_windows",
        [128, 192, 256, 257, 384],
        lambda k: _work("max_pool3d", [1, 1, 2000, 32, 32], kernel_size=(k, 1, 1), stride=1),
    ),
    Walk(
        "max pool by 2, output row",
        "select/direct",
        [2, 3, 4, 5, 7],
        lambda n: _work("max_pool3d", _cubes(2 * n), kernel_size=2),
    ),
    Walk(
        "max pool by 3, dilation",
        "select/direct",
        [1, 2, 3],
        lambda gap: _work("max_pool3d", _cubes(64), kernel_size=3, stride=1, dilation=gap),
    ),
    Walk(
        "channels-last max pool at stride 2, kernel",
        "select/voxels",
        [2, 3, 4, 5],
        lambda k: _work("max_pool3d", _channels(32), LAST, kernel_size=k, stride=2),
    ),
    Walk(
        "max pool by 5 at stride 1, row",
        "select/bundles",
        [8, 12, 16, 20, 21, 28, 40],
        lambda n: _work("max_pool3d", _cubes(n), kernel_size=5, stride=1, padding=2),
    ),
    Walk(
        "adaptive max pool in bfloat16, output row",
        "select/short_rows",
        [1, 2, 3, 4, 5, 7, 10],
        lambda n: _work(
            "adaptive_max_pool3d", [1, 4, 80, 80, 80], dtype=torch.bfloat16, output_size=n
        ),
    ),
    Walk(
        "channels-last max pool by 2x2xk, taps",
        "select_backward/voxels",
        [4, 8, 12, 16, 24],
        lambda taps: _work("max_pool3d", _channels(32), LAST, kernel_size=(2, 2, taps // 4)),
        training=True,
    ),
    Walk(
        "adaptive average, terms",
        "blend/long_sums",
        [256, 384, 512, 513, 768],
        lambda k: _work("adaptive_avg_pool3d", [1, 1, 16, 32, 8 * k], output_size=(16, 32, 8)),
    ),
    Walk(
        "average at stride 2, windows on a voxel",
        "blend/long_sums",
        [32, 48, 64, 65, 96],
        lambda k: _work(
            "avg_pool3d", [1, 1, 16, 64, 2000], kernel_size=(1, 1, 2 * k), stride=(1, 1, 2)
        ),
    ),
    Walk(
        "average that halves W, terms along D and H",
        "blend/direct",
        [1, 2, 3, 4],
        lambda k: _work("avg_pool3d", _cubes(64), kernel_size=(k, k, 2), stride=(1, 1, 2)),
    ),
    Walk(
        "box mean, kernel",
        "blend/boxes",
        [2, 3, 4, 5, 7, 9],
        lambda k: _work("avg_pool3d", _cubes(120), kernel_size=k, stride=1),
    ),
    Walk(
        "Gaussian, radius",
        "blend/bands",
        [1, 2, 3, 4, 6, 8],
        lambda radius: _work("gaussian_blur3d", _cubes(120), sigma=radius / 4),
    ),
    Walk(
        "channels-last trilinear, channels",
        "blend/voxels",
        [12, 15, 16, 24, 32, 48],
        lambda c: _work("upsample_trilinear3d", _channels(c), LAST, scale_factor=0.8),
    ),
    Walk(
        "channels-last average at stride 2, kernel",
        "blend/voxels",
        [2, 3, 4],
        lambda k: _work("avg_pool3d", _channels(64), LAST, kernel_size=k, stride=2),
    ),
    Walk(
        "average by 3 at stride 1, row",
        "blend/bundles",
        [8, 12, 18, 24, 30, 31, 44],
        lambda n: _work("avg_pool3d", _cubes(n), kernel_size=3, stride=1, padding=1),
    ),
]
