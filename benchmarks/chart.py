"""Draws the README's chart: `python -m benchmarks.chart RESULTS PICTURE`."""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from benchmarks import named, report

# For each panel, the names of rows in the results, and of their bars.
PANELS = {
    "Inference without a GPU, start to exit": {
        "nnUNetv2_predict": "nnU-Net",
        "nnUNetv2_predict, no mirroring": "nnU-Net without mirroring",
        "TotalSegmentator, 1.5 mm": "TotalSegmentator",
        "TotalSegmentator, --fast": "TotalSegmentator --fast",
        "MONAI's sliding window, cleaning and scores": "MONAI's sliding window",
    },
    "Scripts on SciPy and scikit-image, start to exit": {
        "microscopy": "Filtering a microscopy stack",
        "nuclei": "Splitting nuclei",
        "vessels": "Tracing vessels",
        "neuroimaging": "Brain images with nilearn",
    },
    "Loaders and preprocessing, start to exit": {
        "nnunet_loader usual": "nnU-Net's loader",
        "nnunet_loader thick": "the same with thick slices",
        "nnUNetv2_plan_and_preprocess": "nnU-Net's preprocessing",
        "monai_transforms": "MONAI's transforms",
    },
    "One layer, forward and backward, against torch": {
        "network pooling": "Max pooling",
        "average and trilinear": "Average pooling, trilinear upsampling",
        "nearest and padding": "Nearest upsampling, padding",
    },
    "One training step of a whole, narrow network": {
        "BasicUNet, eager": "MONAI's BasicUNet",
        "DenseNet, eager": "MONAI's DenseNet",
    },
}


def read_gains(results: Path) -> dict[str, float]:
    def rows(suite: str) -> list[report.Row]:
        return json.loads((results / f"{suite}.json").read_text())[1:]

    gains = {row["name"]: row["plain"][0] / row["launched"][0] for row in rows("commands")}
    for row in rows("segmentation"):
        gains[row["name"]] = row["plain"]["seconds"] / row["launched"]["seconds"]
    gains |= {row["name"]: report.over_torch(row) for row in rows("models")}
    for group, members in named.by_group(rows("named")).items():
        training = (row for row in members if row["pass"] == "training")
        gains[group.removesuffix(", float32")] = geometric_mean(map(report.over_torch, training))
    return gains


def main(results: str, picture: str) -> None:
    gains, heights = read_gains(Path(results)), [*map(len, PANELS.values())]
    figure = Figure(figsize=(8, 5.6), layout="constrained")
    panels = figure.subplots(len(PANELS), sharex=True, height_ratios=heights)
    for number, (axes, (title, bars)) in enumerate(zip(panels, PANELS.items(), strict=True)):
        drawn = axes.barh([*bars.values()], [gains[name] for name in bars], color=f"C{number}")
        axes.bar_label(drawn, fmt="{:.1f}x", padding=3)
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold", pad=3)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.margins(x=0.08)
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[-1].set_xlabel("times faster, on two CPU cores")
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
