"""Draws volumes side by side."""

from pathlib import Path

from matplotlib.figure import Figure
from torch import Tensor


def draw(images: dict[str, Tensor], path: Path, colours: str = "gray") -> None:
    """The three middle slices of each (1, 1, D, H, W) volume. Shares are drawn from 0 to 1."""
    figure = Figure(figsize=(3 * len(images), 9), layout="constrained")
    for column, (title, image) in zip(
        figure.subplots(3, len(images)).T, images.items(), strict=True
    ):
        column[0].set_title(title)
        for axis, panel in enumerate(column):
            middle = image[0, 0].select(axis, image.shape[2 + axis] // 2).T
            scale = {"vmin": 0, "vmax": 1} if 0 <= image.min() <= image.max() <= 1 else {}
            panel.imshow(middle, cmap=colours, origin="lower", interpolation="nearest", **scale)
            panel.axis("off")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
    print(f"wrote {path}")
