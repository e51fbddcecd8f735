"""A small call of every op, with its gradients, to compare with torch on any device."""

from collections.abc import Callable
from functools import partial
from itertools import product
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import functions as ours

Op = Callable[..., Tensor]  # takes the volume, then any coordinates


def _namesakes(name: str, *args: Any) -> tuple[Op, Op]:
    mine, theirs = getattr(ours, name), getattr(functional, name)
    return lambda x: mine(x, *args), lambda x: theirs(x, *args)


def _fractional(module: Any, axes: int, x: Tensor) -> Tensor:
    samples = torch.linspace(0, 0.99, 2 * 8 * axes).view(2, 8, axes).to(x)
    pool = getattr(module, f"fractional_max_pool{axes}d")
    return pool(x if axes == 3 else x[:, :, 0], 2, 5, _random_samples=samples)


def _unpool(module: Any, x: Tensor) -> Tensor:
    return module.max_unpool3d(*module.max_pool3d(x, 2, return_indices=True), 2)


def _waves(*shape: int) -> Tensor:
    return torch.arange(float(prod(shape))).sin().view(shape)


def _warp(x: Tensor, matrix: Tensor, displacement: Tensor) -> Tensor:
    outputs = torch.meshgrid(*map(torch.arange, displacement.shape[2:]), indexing="ij")
    affine = torch.stack([*outputs, torch.ones_like(outputs[0])], -1).float()
    points = affine @ matrix.mT[:, None, None] + displacement.movedim(1, -1)
    grid = (2 * points + 1) / torch.tensor(x.shape[2:]) - 1
    return functional.grid_sample(x, grid.flip(-1), align_corners=False)


def _blur(x: Tensor) -> Tensor:
    taps = torch.exp(-0.5 * torch.arange(-4.0, 5.0).square())
    return functional.pad(x, (4, 4, 0, 0, 0, 0), "replicate").unfold(-1, 9, 1) @ taps / taps.sum()


def _cubic(x: Tensor) -> Tensor:
    return functional.interpolate(x.flatten(0, 1), (9, 20), mode="bicubic").view(2, 8, -1, 9, 20)


def _argmax(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=(1, 1, 2), mode="trilinear").argmax(1, True)


def _median(x: Tensor) -> Tensor:
    windows = functional.pad(x, [1] * 6).unfold(2, 3, 1).unfold(3, 3, 1).unfold(4, 3, 1)
    return windows.flatten(5).median(5).values


def _mask(x: Tensor) -> Tensor:
    return x[0, 0, :5, :6, :7] > -0.5


def _distances(mask: Tensor, to: Tensor) -> Tensor:
    return torch.cdist(mask.nonzero().double(), to.nonzero().double()).amin(1)


def _parts(mask: Tensor) -> Tensor:
    """Each voxel of the mask gets the largest number in its component, across faces."""
    numbers = torch.arange(1.0, mask.numel() + 1).view(1, *mask.shape) * mask
    for _ in range(mask.numel()):
        grown = [
            functional.max_pool3d(numbers, k, 1, [n // 2 for n in k])
            for k in ((3, 1, 1), (1, 3, 1), (1, 1, 3))
        ]
        numbers, before = torch.stack(grown).amax(0) * mask, numbers
        if torch.equal(numbers, before):
            break
    return numbers[0].long()


def _sizes(mask: Tensor) -> Tensor:
    parts = _parts(mask)
    return parts.flatten().bincount()[parts] * mask


def _filled(mask: Tensor) -> Tensor:
    parts = _parts(~functional.pad(mask, [1] * 6))
    return (parts != parts[0, 0, 0])[1:-1, 1:-1, 1:-1]


def _hausdorff(x: Tensor) -> Tensor:
    """In one plane, every voxel lies on the surface."""
    a, b = x[0, 0, :1] > 1, x[0, 1, :1] > 1
    return torch.cat([_distances(a, b), _distances(b, a)]).max()


_PADS = [1, 2, 0, 1, 2, 0]
CHECKS: dict[str, tuple[Op, Op]] = {
    "max_pool3d": _namesakes("max_pool3d", 3, 2, 1),
    "max_pool3d, large window": _namesakes("max_pool3d", 7, 1, 3),
    "min_pool3d": (
        lambda x: ours.min_pool3d(x, 2),
        lambda x: -functional.max_pool3d(-x, 2),
    ),
    "fractional_max_pool3d": (
        partial(_fractional, ours, 3),
        partial(_fractional, functional, 3),
    ),
    "fractional_max_pool2d": (
        partial(_fractional, ours, 2),
        partial(_fractional, functional, 2),
    ),
    "adaptive_max_pool3d": _namesakes("adaptive_max_pool3d", 5),
    "max_unpool3d": (partial(_unpool, ours), partial(_unpool, functional)),
    "avg_pool3d": _namesakes("avg_pool3d", 3, 2, 1),
    "adaptive_avg_pool3d": _namesakes("adaptive_avg_pool3d", 3),
    "upsample_nearest3d": (
        partial(ours.upsample_nearest3d, scale_factor=2),
        partial(functional.interpolate, scale_factor=2),
    ),
    "upsample_trilinear3d": (
        partial(ours.upsample_trilinear3d, scale_factor=2),
        partial(functional.interpolate, scale_factor=2, mode="trilinear"),
    ),
    "replication_pad3d": (
        partial(ours.replication_pad3d, padding=_PADS),
        partial(functional.pad, pad=_PADS, mode="replicate"),
    ),
    "reflection_pad3d": (
        partial(ours.reflection_pad3d, padding=_PADS),
        partial(functional.pad, pad=_PADS, mode="reflect"),
    ),
    "resize3d": (partial(ours.resize3d, size=(10, 9, 20), mode="cubic"), _cubic),
    "resize_argmax3d": (partial(ours.resize_argmax3d, scale_factor=(1, 1, 2)), _argmax),
    "resize_labels3d": (
        lambda x: ours.resize_labels3d(x > 0, scale_factor=(1, 1, 2)),
        lambda x: (x > 0).repeat_interleave(2, -1),
    ),
    "grid_sample3d": (
        ours.grid_sample3d,
        partial(functional.grid_sample, align_corners=False),
    ),
    "warp3d": (ours.warp3d, _warp),
    "warp3d, labels": (
        lambda x: ours.warp3d(x > 0, torch.eye(4).to(x)[[0, 2, 1]], mode="labels", size=9),
        lambda x: (x > 0)[..., :9, :9, :9].mT,
    ),
    "warp3d, cubic": (partial(ours.warp3d, mode="cubic"), torch.clone),
    "warp3d, spline": (partial(ours.warp3d, mode="spline", padding_mode="reflect"), torch.clone),
    "gaussian_blur3d": (partial(ours.gaussian_blur3d, sigma=(0, 0, 1)), _blur),
    "median_filter3d": (
        lambda x: ours.median_filter3d(x.detach(), padding_mode="zeros"),
        lambda x: _median(x.detach()),
    ),
    "distance_transform3d": (
        lambda x: ours.distance_transform3d(_mask(x))[_mask(x)],
        lambda x: _distances(_mask(x), ~_mask(x)),
    ),
    "connected_components3d": (
        lambda x: ours.connected_components3d(~_mask(x), 6)[1],
        lambda x: _parts(~_mask(x)).unique().count_nonzero(),
    ),
    "keep_largest3d": (
        lambda x: ours.keep_largest3d(~_mask(x), 1, 6).sum(),
        lambda x: _sizes(~_mask(x)).max(),
    ),
    "remove_small3d": (
        lambda x: ours.remove_small3d(~_mask(x), 3, 6),
        lambda x: _sizes(~_mask(x)) >= 3,
    ),
    "fill_holes3d": (lambda x: ours.fill_holes3d(_mask(x)), lambda x: _filled(_mask(x))),
    "label_statistics3d": (
        lambda x: ours.label_statistics3d(x > 0, x).centroid[0, 0, 1],
        lambda x: (x[0, 0] > 0).nonzero().double().mean(0),
    ),
    "surface_metrics3d": (
        lambda x: ours.surface_metrics3d(x[0, 0, :1] > 1, x[0, 1, :1] > 1).hausdorff[1],
        _hausdorff,
    ),
    "dilate3d": (
        partial(ours.dilate3d, footprint=3),
        lambda x: functional.max_pool3d(x, 3, 1, 1),
    ),
}


def _coordinates(name: str) -> list[Tensor]:
    """Odd sixty-fourths are exact, and lie on no kink."""
    if name == "warp3d":
        matrix = torch.eye(3, 4) + (_waves(2, 3, 4) * 4).round() / 32
        return [matrix, (_waves(2, 3, 2, 3, 4) * 32).round() / 32 + 1 / 64]
    return [(_waves(2, 2, 3, 4, 3) * 36).round() / 32 + 1 / 64] if name == "grid_sample3d" else []


def _output_and_gradients(op: Op, *tensors: Tensor) -> list[Tensor]:
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    output = op(*leaves)
    if not output.requires_grad:
        return [output.float()]
    grad = (torch.arange(output.numel()) % 5).view(output.shape).to(output)
    return [output, *torch.autograd.grad(output, leaves, grad)]


def check(name: str, device: str) -> None:
    """Compares with torch's float32 CPU result, and leaves the random state alone."""
    (mine, theirs), coordinates = CHECKS[name], _coordinates(name)
    for dtype, layout in product(
        (torch.float32, torch.bfloat16), (torch.contiguous_format, torch.channels_last_3d)
    ):
        x = torch.randn(2, 8, 10, 12, 16, generator=torch.Generator().manual_seed(0))
        x = x.to(dtype)
        moved = [x.to(device, memory_format=layout), *(part.to(device) for part in coordinates)]
        actual = _output_and_gradients(mine, *moved)
        expected = _output_and_gradients(theirs, x.float(), *coordinates)
        for place, (result, exact) in enumerate(zip(actual, expected, strict=True)):
            # A coordinate's gradient is a long sum whose terms cancel.
            size = exact.abs().max().item() if place >= 2 else 1
            rounding = torch.finfo(result.dtype).eps / 2
            torch.testing.assert_close(
                result.cpu().float(), exact, rtol=1e-5 + rounding, atol=1e-5 * size
            )
