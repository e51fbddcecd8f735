"""Resizing images, logits and labels."""

from collections.abc import Iterator
from functools import partial

import splineops
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

import torch_volops as tv
from benchmarks.jobs.job import Job
from benchmarks.runtimes import in_onnxruntime
from devkit import volumes
from examples.coarse_segmentation import by_torch

COARSE, FINE = [80, 96, 96], [160, 200, 200]


def one_hot(labels: Tensor, classes: int = 32) -> Tensor:
    return torch.zeros(1, classes, *labels.shape[2:]).scatter_(1, labels.long(), 1)


def _images(x: Tensor, size: list[int], verb: str) -> Iterator[Job]:
    def runtime(shape: list[int], x: Tensor, **attributes: object) -> object:
        return in_onnxruntime("Resize", attributes, x, torch.Size([*x.shape[:2], *shape]))

    volume = x[0, 0].numpy()
    zoom = [out / n for out, n in zip(size, volume.shape, strict=True)]
    ours = partial(tv.resize3d, x, size)
    scipy = partial(ndimage.zoom, volume, zoom, order=3, mode="nearest", grid_mode=True)
    yield Job(f"spline, {verb}", partial(ours, mode="spline"), {"SciPy": scipy})
    yield Job(
        f"spline with aligned corners, {verb}",
        partial(ours, mode="spline", align_corners=True),
        {"splineops": partial(splineops.resize, volume, output_size=size, method="cubic")},
        margin=16,
    )
    peers = {
        "torch": partial(functional.interpolate, x, size, mode="trilinear"),
        "ONNX Runtime": runtime(size, x, mode="linear"),
    }
    yield Job(f"linear, {verb}", ours, peers)
    yield Job(
        f"area, {verb}",
        partial(ours, mode="area"),
        {"torch": partial(functional.interpolate, x, size, mode="area")},
    )
    # Torch has these in 2D only.
    for mode, antialias in (("cubic", False), ("linear", True), ("cubic", True)):
        shape = {"cubic_coeff_a": -0.5, "exclude_outside": 1} if antialias else {}
        peers = {
            "torch": partial(
                functional.interpolate, x[0], size[1:], mode=f"bi{mode}", antialias=antialias
            ),
            "ONNX Runtime": runtime(size[1:], x[0], mode=mode, antialias=int(antialias), **shape),
        }
        ours = partial(tv.resize3d, x, [x.shape[2], *size[1:]], mode=mode, antialias=antialias)
        yield Job(f"{'antialiased ' * antialias}{mode} in planes, {verb}", ours, peers)


def jobs() -> Iterator[Job]:
    yield from _images(volumes.brain(COARSE), FINE, "growing")
    yield from _images(volumes.brain(FINE), [70, 96, 96], "shrinking")
    smooth = volumes.brain_logits(COARSE)
    for name, logits in (
        ("32 smooth classes", smooth),
        ("32 smooth classes, channels-last", smooth.to(memory_format=torch.channels_last_3d)),
        ("32 classes of noise", torch.randn_like(smooth)),
    ):
        yield Job(
            f"argmax, {name}",
            partial(tv.resize_argmax3d, logits, FINE),
            {"torch": partial(by_torch, logits, FINE)},
        )
    labels = smooth.argmax(1, keepdim=True)
    # Torch breaks ties towards the lowest label.
    peer = {"torch": lambda: by_torch(one_hot(labels), FINE)}
    yield Job("labels, 32", partial(tv.resize_labels3d, labels, FINE), peer, 1e-3)
    yield Job(
        "labels, noise of 100,000",
        partial(tv.resize_labels3d, torch.randint_like(labels, 10**5), FINE),
    )
    large = tv.resize3d(volumes.brain_logits([64, 64, 59], 118).half(), [256, 256, 236])
    yield Job(
        "argmax, 118 float16 classes, 256x256x236 to 768x768x709",
        partial(tv.resize_argmax3d, large, [768, 768, 709]),
    )
