"""Cleans a noisy prediction of the brain's parts, scores it, and draws where its surfaces err."""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor

import torch_volops as tv
from devkit import volumes

LABELS = 8
FAR = 6  # voxels at the top of the colour scale


def surface_of(mask: Tensor) -> Tensor:
    return mask & ~tv.erode3d(mask, tv.ball(1))


def surface_distances(prediction: Tensor, target: Tensor) -> Tensor:
    """From each voxel of a predicted surface to the true one of its label, and NaN elsewhere."""
    result = torch.full(prediction.shape, torch.nan)
    for label in range(1, LABELS + 1):
        distances = tv.distance_transform3d(~surface_of(target == label))
        result = torch.where(surface_of(prediction == label), distances, result)
    return result


def draw(predictions: dict[str, Tensor], target: Tensor, path: Path) -> None:
    figure = Figure(figsize=(12, 8), layout="constrained")
    panels = figure.subplots(len(predictions), 3)
    for row, (name, prediction) in zip(panels, predictions.items(), strict=True):
        distances = surface_distances(prediction, target)
        for axis, panel in enumerate(row):
            labels, errors = (x.select(axis, x.shape[axis] // 2).T for x in (prediction, distances))
            options = {"origin": "lower", "interpolation": "nearest", "vmin": 0}
            panel.imshow(labels, "Greys", vmax=3 * LABELS, **options)
            colours = panel.imshow(errors, "turbo", vmax=FAR, **options)
            panel.set_title(name)
            panel.axis("off")
    figure.colorbar(colours, ax=panels, label="voxels from the true surface", extend="max")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
    print(f"wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=3, default=[197, 233, 189])
    parser.add_argument("--picture", type=Path, default=Path("results/clean_and_score.png"))
    options = parser.parse_args()
    target = volumes.organs(options.size, LABELS)
    noisy = volumes.organs(options.size, LABELS, seed=1)  # stands for a network's output
    predictions = {"noisy": noisy, "cleaned": tv.fill_holes3d(tv.keep_largest3d(noisy))}

    print("mean of labels      Dice  Hausdorff  its 95%  average  surface Dice")
    for name, prediction in predictions.items():
        means = [score.nanmean() for score in tv.surface_metrics3d(prediction, target)]
        print("{:16}{:8.3f}{:11.1f}{:9.1f}{:9.2f}{:14.3f}".format(name, *means))
    draw(predictions, target, options.picture)


if __name__ == "__main__":
    main()
