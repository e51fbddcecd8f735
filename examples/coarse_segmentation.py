"""Segments the brain at low resolution, and brings the labels back to the scan's own."""

import argparse
from functools import partial
from pathlib import Path

from torch import Tensor
from torch.nn import functional

import torch_volops
from devkit import volumes
from devkit.memory import peak_megabytes
from devkit.timing import milliseconds
from examples.pictures import draw


def by_torch(logits: Tensor, size: list[int]) -> Tensor:
    return functional.interpolate(logits, size, mode="trilinear").argmax(1, keepdim=True)


def by_nearest(logits: Tensor, size: list[int]) -> Tensor:
    return torch_volops.resize3d(logits.argmax(1, keepdim=True).byte(), size, mode="nearest-exact")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=3, default=[197, 233, 189])
    parser.add_argument("--picture", type=Path, default=Path("results/coarse_segmentation.png"))
    options = parser.parse_args()
    logits = volumes.brain_logits([n // 4 for n in options.size])  # stands for a network's output
    print(f"{logits.shape[1]} classes, from {list(logits.shape[2:])} to {options.size}")

    ways = {
        "nearest": by_nearest,
        "resize_argmax3d": torch_volops.resize_argmax3d,
        "torch": by_torch,
    }
    labels = {name: way(logits, options.size) for name, way in ways.items()}
    print(f"{'':16}{'time':>12}{'peak memory':>14}{'as torch':>12}")
    for name, way in ways.items():
        call, equal = (
            partial(way, logits, options.size),
            (labels[name] == labels["torch"]).double().mean(),
        )
        print(f"{name:16}{milliseconds(call):9.1f} ms{peak_megabytes(call):11.0f} MB{equal:12.4%}")
    draw(labels, options.picture, "nipy_spectral")


if __name__ == "__main__":
    main()
