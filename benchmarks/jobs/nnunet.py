"""nnU-Net's own functions, with and without torch_volops.nnunet."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from nnunetv2.inference.export_prediction import (
    convert_predicted_logits_to_segmentation_with_correct_shape,
)
from nnunetv2.preprocessing.resampling.default_resampling import resample_data_or_seg
from nnunetv2.preprocessing.resampling.resample_torch import resample_torch_fornnunet

from benchmarks.jobs.job import Job
from benchmarks.jobs.resizing import COARSE, FINE
from devkit import nnunet_parts, volumes
from torch_volops.nnunet import _augmentation, _export, _resampling


class _OurTransform(SpatialTransform):
    """As after enable(), but leaves nnU-Net's own class as it is."""

    def _apply_to_image(self, img: torch.Tensor, **params: Any) -> torch.Tensor:
        return _augmentation.warp_image(None, self, img, **params)

    def _apply_to_segmentation(self, segmentation: torch.Tensor, **params: Any) -> torch.Tensor:
        return _augmentation.warp_labels(None, self, segmentation, **params)


def _both(name: str, ours: Any, original: Any, *args: Any, **options: Any) -> Job:
    return Job(
        f"nnU-Net {name}",
        partial(ours, original, *args, **options),
        {"nnU-Net": partial(original, *args, **options)},
        allowed=0,
    )


def _augment(
    transform: SpatialTransform, image: torch.Tensor, labels: torch.Tensor
) -> tuple[Any, ...]:
    np.random.seed(0)
    return tuple(transform(image=image, segmentation=labels).values())


def jobs() -> Iterator[Job]:
    logits = volumes.brain_logits(COARSE)[0]
    image, labels = (
        volumes.brain(COARSE)[0].numpy(),
        logits.argmax(0, keepdim=True).to(torch.int8).numpy(),
    )
    resample = _resampling.resample, resample_data_or_seg
    yield _both("image", *resample, image, FINE)
    yield _both("image, separate z", *resample, image, FINE, axis=0, do_separate_z=True)
    yield _both("labels", *resample, labels, FINE, True, order=1)
    original = convert_predicted_logits_to_segmentation_with_correct_shape
    threads = torch.get_num_threads()

    def export(convert: Any, resample: Any = None) -> Any:
        arguments = nnunet_parts.export_arguments(32, FINE, resample=resample)
        return partial(convert, logits.half(), *arguments, num_threads_torch=threads)

    peers = {
        "nnU-Net, on SciPy": export(original),
        "on torch": export(original, partial(resample_torch_fornnunet, num_threads=threads)),
    }
    # Only the SciPy path rounds the resized logits to float16, which decides near ties.
    ours = export(partial(_export.convert_logits, original))
    yield Job("nnU-Net export, 32 classes", ours, peers, 1e-3)

    size = [176] * 3
    patch = volumes.brain(size)[0], volumes.brain_logits(size)[0].argmax(0, keepdim=True).short()
    ours, theirs = (
        partial(_augment, nnunet_parts.spatial_transform(kind, [128] * 3), *patch)
        for kind in (_OurTransform, SpatialTransform)
    )
    yield Job(
        "nnU-Net SpatialTransform, 32 labels, a sample that is warped",
        ours,
        {"nnU-Net": theirs},
        allowed=0,
    )
