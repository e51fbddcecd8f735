"""What follows a network in MONAI: labels, their cleaning, and four scores."""

from time import perf_counter

import numpy as np
import torch
from monai import metrics, transforms
from monai.data import MetaTensor


def job(folder):
    start = perf_counter()
    logits, truth = (MetaTensor(np.load(folder / name)) for name in ("logits.npy", "truth.npy"))
    network = perf_counter() - start  # the files stand in for it
    return clean_and_score(logits, truth) | {"untimed": network}


def clean_and_score(logits, truth):
    classes, spacing = len(logits), (1.5, 0.8, 0.8)
    steps = [transforms.KeepLargestConnectedComponent(), transforms.FillHoles()]
    labels = transforms.Compose([transforms.AsDiscrete(argmax=True), *steps])(logits)
    pair = [[transforms.AsDiscrete(to_onehot=classes)(x)] for x in (labels, truth[None])]
    scores = [
        metrics.DiceMetric(include_background=False)(*pair),
        metrics.HausdorffDistanceMetric(percentile=95)(*pair, spacing=spacing),
        metrics.SurfaceDistanceMetric()(*pair, spacing=spacing),
        metrics.SurfaceDiceMetric([1.6] * (classes - 1))(*pair, spacing=spacing),
    ]
    return {"labels": labels.byte(), "scores": torch.cat(scores), "affine": labels.affine}
