"""`python -m torch_volops` reports the build and checks its ops against torch on each device."""

import platform
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import torch_volops
from torch_volops import _library

Op = Callable[[Tensor], Tensor]


def _namesakes(name: str, *args: Any) -> tuple[Op, Op]:
    ours, theirs = getattr(torch_volops, name), getattr(functional, name)
    return lambda x: ours(x, *args), lambda x: theirs(x, *args)


def _fractional(module: Any, axes: int, x: Tensor) -> Tensor:
    samples = torch.linspace(0, 0.99, 2 * 8 * axes).view(2, 8, axes).to(x)
    pool = getattr(module, f"fractional_max_pool{axes}d")
    return pool(x if axes == 3 else x[:, :, 0], 2, 5, _random_samples=samples)


def _unpool(module: Any, x: Tensor) -> Tensor:
    return module.max_unpool3d(*module.max_pool3d(x, 2, return_indices=True), 2)


def _sample(sample: Callable[..., Tensor], x: Tensor) -> Tensor:
    grid = torch.arange(2 * 5 * 6 * 7 * 3.0, device=x.device).sin().view(2, 5, 6, 7, 3)
    return sample(x, grid * 1.1, align_corners=False)


def _cubic(x: Tensor) -> Tensor:
    return functional.interpolate(x.flatten(0, 1), (9, 20), mode="bicubic").view(2, 8, -1, 9, 20)


def _argmax(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=(1, 1, 2), mode="trilinear").argmax(1, True)


_PADS = [1, 2, 0, 1, 2, 0]
_CHECKS: dict[str, tuple[Op, Op]] = {
    "max_pool3d": _namesakes("max_pool3d", 3, 2, 1),
    "max_pool3d, large window": _namesakes("max_pool3d", 7, 1, 3),
    "min_pool3d": (
        lambda x: torch_volops.min_pool3d(x, 2),
        lambda x: -functional.max_pool3d(-x, 2),
    ),
    "fractional_max_pool3d": (
        partial(_fractional, torch_volops, 3),
        partial(_fractional, functional, 3),
    ),
    "fractional_max_pool2d": (
        partial(_fractional, torch_volops, 2),
        partial(_fractional, functional, 2),
    ),
    "adaptive_max_pool3d": _namesakes("adaptive_max_pool3d", 5),
    "max_unpool3d": (partial(_unpool, torch_volops), partial(_unpool, functional)),
    "avg_pool3d": _namesakes("avg_pool3d", 3, 2, 1),
    "adaptive_avg_pool3d": _namesakes("adaptive_avg_pool3d", 3),
    "upsample_nearest3d": (
        partial(torch_volops.upsample_nearest3d, scale_factor=2),
        partial(functional.interpolate, scale_factor=2),
    ),
    "upsample_trilinear3d": (
        partial(torch_volops.upsample_trilinear3d, scale_factor=2),
        partial(functional.interpolate, scale_factor=2, mode="trilinear"),
    ),
    "replication_pad3d": (
        partial(torch_volops.replication_pad3d, padding=_PADS),
        partial(functional.pad, pad=_PADS, mode="replicate"),
    ),
    "reflection_pad3d": (
        partial(torch_volops.reflection_pad3d, padding=_PADS),
        partial(functional.pad, pad=_PADS, mode="reflect"),
    ),
    "resize3d": (partial(torch_volops.resize3d, size=(10, 9, 20), mode="cubic"), _cubic),
    "resize_argmax3d": (partial(torch_volops.resize_argmax3d, scale_factor=(1, 1, 2)), _argmax),
    "resize_labels3d": (
        lambda x: torch_volops.resize_labels3d(x > 0, scale_factor=(1, 1, 2)),
        lambda x: (x > 0).repeat_interleave(2, -1),
    ),
    "grid_sample3d": (
        partial(_sample, torch_volops.grid_sample3d),
        partial(_sample, functional.grid_sample),
    ),
}


def _output_and_gradient(op: Op, x: Tensor) -> list[Tensor]:
    x = x.detach().requires_grad_()
    output = op(x)
    if not output.requires_grad:
        return [output.float()]
    grad = (torch.arange(output.numel()) % 5).view(output.shape).to(output)
    return [output, *torch.autograd.grad(output, x, grad)]


def _check(ours: Op, theirs: Op, device: str) -> None:
    """Compares with torch's float32 CPU result."""
    for dtype, layout in product(
        (torch.float32, torch.bfloat16), (torch.contiguous_format, torch.channels_last_3d)
    ):
        x = torch.randn(2, 8, 10, 12, 16).to(dtype)
        actual = _output_and_gradient(ours, x.to(device, memory_format=layout))
        expected = _output_and_gradient(theirs, x.float())
        tolerance = 1e-5 if dtype == torch.float32 else 1e-2
        torch.testing.assert_close(
            [part.cpu().float() for part in actual], expected, rtol=tolerance, atol=tolerance
        )


def main() -> int:
    devices = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    print(
        f"torch_volops {torch_volops.__version__}, torch {torch.__version__}, "
        f"Python {platform.python_version()}"
    )
    print(f"CPU: {_library.instruction_set()} kernels, {torch.get_num_threads()} threads")
    print(f"CUDA: {_library.cuda_obstacle or f'kernels loaded, {len(devices) - 1} GPUs visible'}")
    torch.manual_seed(0)
    failures = 0
    for device, (name, (ours, theirs)) in product(devices, _CHECKS.items()):
        try:
            _check(ours, theirs, device)
            print(f"{device:8}{name:28}ok")
        except (AssertionError, RuntimeError) as error:
            failures += 1
            print(f"{device:8}{name:28}FAILED: {error}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
