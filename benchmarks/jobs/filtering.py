"""Morphology, blur and box means on the brain, and the soft skeleton of the clDice loss."""

from collections.abc import Iterator
from functools import partial

import fastmorph
import SimpleITK
import torch
from scipy import ndimage

import torch_volops as tv
from benchmarks.jobs.job import Job
from devkit import volumes
from examples import soft_skeleton


def jobs() -> Iterator[Job]:
    threads, brain = torch.get_num_threads(), volumes.brain()[0, 0]
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    mask, ball = volumes.brain(tissue="wm")[0, 0] > 0.5, tv.ball(5)
    image = SimpleITK.GetImageFromArray(mask.byte().numpy())
    peers = {
        "SciPy, grey": partial(ndimage.grey_dilation, mask.numpy(), footprint=ball.numpy()),
        "SciPy, binary": partial(ndimage.binary_dilation, mask.numpy(), ball.numpy()),
        "fastmorph": partial(fastmorph.spherical_dilate, mask.numpy(), 5, parallel=threads),
        # Its ball reaches half a voxel further.
        "SimpleITK": lambda: (
            SimpleITK.GetArrayFromImage(SimpleITK.BinaryDilate(image, [5] * 3)) > 0
        ),
    }
    yield Job("dilating a mask, ball of radius 5", partial(tv.dilate3d, mask, ball), peers, 0.02)
    for radius in (10, 20, 40):
        ours = partial(tv.dilate3d, mask, tv.ball(radius))
        peer = {
            "fastmorph": partial(fastmorph.spherical_dilate, mask.numpy(), radius, parallel=threads)
        }
        yield Job(f"dilating a mask, ball of radius {radius}", ours, peer)
    head = volumes.organs() > 0
    peer = {"fastmorph": partial(fastmorph.spherical_erode, head.numpy(), 20, parallel=threads)}
    # It keeps the voxels at exactly the radius.
    yield Job(
        "eroding a mask, ball of radius 20", partial(tv.erode3d, head, tv.ball(20)), peer, 0.002
    )
    for kernel in (7, 63):
        peer = {"SciPy": partial(ndimage.maximum_filter, brain.numpy(), kernel, mode="nearest")}
        yield Job(f"dilating an image, box of {kernel}", partial(tv.dilate3d, brain, kernel), peer)
    peer = {"SciPy": partial(ndimage.gaussian_filter, brain.numpy(), 2, mode="nearest")}
    yield Job("Gaussian blur, sigma 2", partial(tv.gaussian_blur3d, brain, 2), peer)
    for kernel in (7, 31):
        peer = {"SciPy": partial(ndimage.uniform_filter, brain.numpy(), kernel, mode="constant")}
        yield Job(
            f"box mean of {kernel}", partial(tv.avg_pool3d, brain, kernel, 1, kernel // 2), peer
        )
    ours, usual = (
        partial(soft_skeleton.with_gradient, skeleton_of, soft_skeleton.white_matter())
        for skeleton_of in (soft_skeleton.soft_skeleton, soft_skeleton.usual_soft_skeleton)
    )
    yield Job("clDice soft skeleton with gradient, rewritten", ours, {"MONAI": usual})
