"""The time of each convolution of a network under enable(), beside the processor's peak."""

import subprocess
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from benchmarks import report
from torch_volops._torch.networks import features


@cache
def peak_gflops() -> float:
    with TemporaryDirectory() as folder:
        program, source = Path(folder, "peak"), Path(__file__).with_name("fma_peak.cpp")
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-pthread"]
        subprocess.run(["c++", *flags, source, "-o", program], check=True)
        return float(subprocess.check_output([program, str(torch.get_num_threads())]))


def _size(values: Tensor) -> list[int]:
    depth, height, width = values.shape[-3:]
    return [depth, height, width if values.dim() == 5 else width // features.BLOCK]


def _by(values: Any) -> str:
    return "x".join(map(str, values))


def measure(network: Callable[[], object], turns: int = 3) -> list[list[Any]]:
    """For each kind of layer: its name, how many there are, their milliseconds and their GFLOP."""
    convolve, times, work = features._convolve, defaultdict(list), {}

    def timed(sources: list[Tensor], *args: Any) -> Tensor:
        start = perf_counter()
        moments = convolve(sources, *args)
        _, _, weight, taps, stride, _, transposed, target, *_ = args
        name = f"{weight.shape[1]} to {len(weight)}, {_by(taps)}, stride {_by(stride)}"
        name += f"{', transposed' * transposed}, from {_by(_size(sources[0]))}"
        times[name].append(1000 * (perf_counter() - start))
        places = moments.shape[1] * prod(_size(sources[0] if transposed else target))
        work[name] = 2e-9 * weight.numel() * places
        return moments

    with mock.patch.object(features, "_convolve", timed):
        for _ in range(turns):
            network()
    counts = {name: len(own) // turns for name, own in times.items()}
    return [[name, n, n * min(times[name]), n * work[name]] for name, n in counts.items()]


def describe(layers: list[list[Any]], peak: float) -> str:
    """GFLOP are those of direct sums, so Winograd's share of the peak can be over 100%."""
    lines = (
        [name, count, ms, 1000 * gflop / ms, f"{1000 * gflop / ms / peak:.0%}"]
        for name, count, ms, gflop in layers
    )
    return report.table(["layer", "count", "ms", "GFLOP/s", f"of the peak of {peak:.0f}"], lines)
