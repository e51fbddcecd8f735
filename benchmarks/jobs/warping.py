"""Warping one 128^3 volume, rotated and scaled."""

from collections.abc import Callable, Iterator
from functools import partial

import SimpleITK
import torch
from monai import transforms
from monai.losses import LocalNormalizedCrossCorrelationLoss
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

import torch_volops as tv
from benchmarks.jobs.job import Job
from benchmarks.jobs.resizing import one_hot
from devkit import volumes
from examples import registration

SIZE = [128] * 3
_TURN = torch.tensor([[0, 0.3, -0.2], [-0.3, 0, 0.25], [0.2, -0.25, 0]]).matrix_exp() * 1.1
THETA = torch.cat([_TURN, torch.zeros(3, 1)], 1)[None]
# The same map, in voxel indices.
MATRIX = torch.cat([_TURN.flip(0, 1), (63.5 * (1 - _TURN.sum(1))).flip(0)[:, None]], 1)
LEAST_VARIANCE = 1e-2  # times the window; under MONAI's default, flat regions are all rounding
sample = partial(functional.grid_sample, align_corners=False)


def _grid(x: Tensor) -> Tensor:
    return functional.affine_grid(THETA.to(x.dtype).expand(len(x), 3, 4), x.shape, False)


def _gradients(call: Callable[..., Tensor], *tensors: Tensor) -> tuple[Tensor, ...]:
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    output = call(*leaves)
    return torch.autograd.grad(output, leaves, tensors[0] if output.dim() else None)


def _simple_itk(x: Tensor) -> Callable[[], object]:
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(torch.get_num_threads())
    image, flipped = SimpleITK.GetImageFromArray(x[0, 0].numpy()), MATRIX.double().flip(0)
    affine = SimpleITK.AffineTransform(
        flipped[:, :3].flip(1).flatten().tolist(), flipped[:, 3].tolist()
    )
    return lambda: SimpleITK.GetArrayFromImage(SimpleITK.Resample(image, affine))


def _monai(transform: transforms.Transform, x: Tensor) -> Tensor:
    if isinstance(transform, transforms.Randomizable):
        transform.set_random_state(0)
    return transform(x[0]).as_tensor()


def _monais_correlation(a: Tensor, b: Tensor) -> Tensor:
    """The loss that MONAI computes, from box means."""
    window = registration.WINDOW
    moments = torch.cat([a, b, a * a, b * b, a * b], 1)
    a, b, aa, bb, ab = tv.avg_pool3d(moments, window, 1, window // 2).unbind(1)
    least = LEAST_VARIANCE / window**3
    return ((ab - a * b).square() / ((aa - a * a).clamp(least) * (bb - b * b).clamp(least))).mean()


def _registration() -> Job:
    torch.manual_seed(0)
    moving, controls = volumes.brain(SIZE), torch.randn(1, 3, 16, 16, 16)
    fixed, identity = (
        moving.roll(2, 2),
        functional.affine_grid(torch.eye(3, 4)[None], moving.shape, False),
    )
    loss = LocalNormalizedCrossCorrelationLoss(
        kernel_size=registration.WINDOW, smooth_dr=LEAST_VARIANCE
    )

    def usual(controls: Tensor) -> Tensor:
        field = functional.interpolate(controls, SIZE, mode="trilinear")
        warped = sample(moving, identity + field.flip(1).movedim(1, -1) / 64, padding_mode="border")
        return loss(warped, fixed)

    def ours(controls: Tensor) -> Tensor:
        return -_monais_correlation(registration.deformed(moving, controls), fixed)

    peer = {"torch and MONAI": partial(_gradients, usual, controls)}
    # Slopes jump at each voxel, and the two round a few coordinates to different sides of one.
    return Job("registration step", partial(_gradients, ours, controls), peer, allowed=1e-3)


def jobs() -> Iterator[Job]:
    x = volumes.brain(SIZE)
    many = x.expand(-1, 16, -1, -1, -1)
    for name, volume in (
        ("float32", x),
        ("float64", x.double()),
        ("N = 4", x.repeat(4, 1, 1, 1, 1)),
        ("C = 16", many.contiguous()),
        ("C = 16, channels-last", many.contiguous(memory_format=torch.channels_last_3d)),
    ):
        grid = _grid(volume)
        yield Job(
            f"grid_sample3d, {name}",
            partial(tv.grid_sample3d, volume, grid),
            {"torch": partial(sample, volume, grid)},
        )
    grid = _grid(x)
    yield Job(
        "grid_sample3d with both gradients",
        partial(_gradients, tv.grid_sample3d, x, grid),
        {"torch": partial(_gradients, sample, x, grid)},
    )
    peers = {
        "torch": lambda: sample(x, _grid(x)),
        "SciPy": partial(
            ndimage.affine_transform, x[0, 0].numpy(), MATRIX.numpy(), order=1, mode="grid-constant"
        ),
    }
    yield Job("warp3d", partial(tv.warp3d, x, MATRIX), peers)
    # SimpleITK ends the volume at its outer edge, with no blending.
    inner = functional.pad(x[..., 2:-2, 2:-2, 2:-2], [2] * 6)
    yield Job(
        "warp3d, zeros at the border",
        partial(tv.warp3d, inner, MATRIX),
        {"SimpleITK": _simple_itk(inner)},
    )
    labels = volumes.brain_logits(SIZE).argmax(1, keepdim=True)
    peer = {"torch": lambda: sample(one_hot(labels), grid, padding_mode="border").argmax(1)}
    yield Job(
        "grid_sample3d, 32 labels",
        partial(tv.grid_sample3d, labels, grid, "labels", "border"),
        peer,
    )
    for transform in (
        transforms.RandAffine(1, [0.3] * 3, scale_range=[0.2] * 3),
        transforms.Spacing([0.8, 0.9, 1.2]),
    ):
        call = partial(_monai, transform, x)
        yield Job(
            f"MONAI {type(transform).__name__} under enable()", tv.enabled()(call), {"MONAI": call}
        )
    yield _registration()
