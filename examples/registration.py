"""Registers the brain to a deformed copy of itself by gradient descent, twice, to the same bits."""

import argparse
import sys
from pathlib import Path

import torch
from torch import Tensor
from tqdm import trange

import torch_volops
from devkit import volumes
from examples.pictures import draw

WINDOW = 9


def local_correlation(a: Tensor, b: Tensor) -> Tensor:
    """The squared correlation within a box around each voxel, averaged."""
    moments = torch.cat([a, b, a * a, b * b, a * b], 1)
    a, b, aa, bb, ab = torch_volops.avg_pool3d(moments, WINDOW, 1, WINDOW // 2).unbind(1)
    return ((ab - a * b).square() / ((aa - a * a) * (bb - b * b) + 1e-7)).mean()


def deformed(volume: Tensor, controls: Tensor) -> Tensor:
    displacement = torch_volops.resize3d(controls, volume.shape[2:])
    return torch_volops.warp3d(volume, displacement=displacement, padding_mode="border")


def register(moving: Tensor, fixed: Tensor, steps: int) -> Tensor:
    """Gives displacements at every eighth voxel."""
    controls = torch.zeros(1, 3, *(n // 8 for n in moving.shape[2:]), requires_grad=True)
    optimizer = torch.optim.Adam([controls], 0.2)
    for _ in (progress := trange(steps)):
        optimizer.zero_grad()
        correlation = local_correlation(deformed(moving, controls), fixed)
        roughness = sum(controls.diff(dim=dim).square().mean() for dim in (2, 3, 4))
        (0.01 * roughness - correlation).backward()
        optimizer.step()
        progress.set_postfix(correlation=f"{correlation.item():.3f}", refresh=False)
    return controls.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=3, default=[96, 112, 96])
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--picture", type=Path, default=Path("results/registration.png"))
    options = parser.parse_args()
    torch.manual_seed(0)
    moving = volumes.brain(options.size)
    fixed = deformed(moving, torch.randn(1, 3, 5, 5, 5) * options.size[0] / 40)

    first, second = (register(moving, fixed, options.steps) for _ in range(2))
    if not torch.equal(first, second):
        sys.exit("the two runs differ")
    before, after = ((volume - fixed).abs() for volume in (moving, deformed(moving, first)))
    print(f"the same bits twice; mean error {before.mean():.4f} before, {after.mean():.4f} after")
    draw({"target": fixed, "error before": before, "error after": after}, options.picture)


if __name__ == "__main__":
    main()
