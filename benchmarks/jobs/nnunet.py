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

from benchmarks.jobs.job import Job
from benchmarks.jobs.resizing import COARSE, FINE
from devkit import nnunet_parts, volumes
from torch_volops.nnunet import _export, _resampling


def _both(name: str, ours: Any, original: Any, *args: Any, **options: Any) -> Job:
    return Job(
        f"nnU-Net {name}",
        partial(ours, original, *args, **options),
        {"nnU-Net": partial(original, *args, **options)},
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
    export = _export.convert_logits, convert_predicted_logits_to_segmentation_with_correct_shape
    yield _both(
        "export, 32 classes",
        *export,
        logits.half(),
        *nnunet_parts.export_arguments(32, FINE),
        num_threads_torch=torch.get_num_threads(),
    )

    size = [176] * 3
    patch = volumes.brain(size)[0], volumes.brain_logits(size)[0].argmax(0, keepdim=True).short()
    ours, theirs = (
        partial(_augment, nnunet_parts.spatial_transform(kind, [128] * 3), *patch)
        for kind in (nnunet_parts.OurTransform, SpatialTransform)
    )
    yield Job("nnU-Net SpatialTransform, 32 labels", ours, {"nnU-Net": theirs}, 1e-3)
