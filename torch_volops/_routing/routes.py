"""Tests whether a call to one of torch's ops is ours, and translates its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from math import floor, prod
from typing import Any, Literal

import torch
from torch import Tensor

from .._api import fractional, pooling, resizing
from .._api.padding import replication_pad3d
from .._core import errors
from .._core import torch_internals as internals
from .._core.call import call
from .._core.shapes import Ints, float32
from . import gpu

volops = torch.ops.volops

FLOATS = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def always(input: Tensor) -> bool:
    return True


def never(input: Tensor) -> bool:
    return False


def on_cpu(input: Tensor) -> bool:
    return not input.is_cuda


def on_cpu_or_from_16_channels(input: Tensor) -> bool:
    return not input.is_cuda or input.shape[1] >= 16


@dataclass(frozen=True)
class Route:
    """One of torch's ops, or a decomposition that torch calls instead under the deterministic flag.

    `ours` takes its arguments, and returns NotImplemented where our result would not be torch's.
    """

    name: str
    check: str  # which of the checks a GPU must pass first
    ours: Callable[..., Any]
    # Whether torch keeps channels-last. If not, programs may rely on a contiguous result.
    keeps_layout: Callable[[Tensor], bool] = never
    dtypes: tuple[torch.dtype, ...] = FLOATS + _INTEGERS
    dims: tuple[int, ...] = (4, 5)
    where: Literal["kernel", "composite", "quantized", "decomposition"] = "kernel"
    voxels: Callable[..., int] | None = None  # of the output, from the arguments, if it may grow

    def serve(self, input: Tensor, *args: Any) -> Any:
        if self.obstacle(input, *args):
            return NotImplemented
        try:
            result = self.ours(input, *args)
        except (RuntimeError, TypeError, ValueError) as error:
            if not errors.is_refusal(error):
                raise
            return NotImplemented  # torch may accept these arguments, or has its own error
        if result is NotImplemented or self.keeps_layout(input):
            return result
        return tuple(map(_row_major, result)) if isinstance(result, tuple) else _row_major(result)

    def obstacle(self, input: Tensor, *args: Any) -> str:
        """Why the operands rule the call out, or ""."""
        if not (input.is_quantized if self.where == "quantized" else input.dtype in self.dtypes):
            return "the dtype is not one of ours"
        if not (input.is_cpu or input.is_cuda) or input.dim() not in self.dims:
            return "the device or the number of dimensions is not ours"
        for arg in (input, *args):
            if isinstance(arg, Tensor) and (
                arg.layout is not torch.strided
                or arg.is_nested
                or internals.has_unknown_dispatch(arg)
            ):
                return "a tensor is not an ordinary one"
        if internals.exporting_to_onnx(input) or gpu.is_checking():
            return "it is being exported, or checked"
        if input.is_cpu or gpu.admits(self.check, input, self.elements(input, args)):
            return ""
        return "torch may be faster on this GPU, or our kernel is unchecked"

    def elements(self, input: Tensor, args: tuple[Any, ...]) -> int:
        voxels = self.voxels(*args) if self.voxels else 0
        return torch.sym_max(input.numel(), prod(input.shape[:-3]) * voxels)


def _row_major(result: Tensor) -> Tensor:
    """contiguous() would leave the strides of one channel as they are, which sway later ops."""
    return result.to(memory_format=torch.contiguous_format).contiguous()


def _same(name: str) -> Callable[..., Any]:
    return partial(call, getattr(volops, name).default)


def unpool(input: Tensor, indices: Tensor, *args: Any) -> Any:
    """Torch's result is contiguous, and the input is the cheaper one to convert."""
    return call(volops.max_unpool3d.default, input.contiguous(), indices.contiguous(), *args)


def grid_sample(input: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool) -> Any:
    if (
        _halves_on_cpu(input)
        or grid.dtype != input.dtype
        or mode not in (0, 1)
        or padding not in (0, 1, 2)
    ):
        return NotImplemented
    names = ("bilinear", "nearest")[mode], ("zeros", "border", "reflection")[padding]
    return call(volops.grid_sample3d.default, input, grid, *names, align_corners, 0.0)


def _halves_on_cpu(input: Tensor) -> bool:
    """There torch works out coordinates in half precision."""
    return input.is_cpu and input.dtype in (torch.float16, torch.bfloat16)


def fractional_3d(input: Tensor, *args: Any) -> Any:
    if _halves_on_cpu(input):
        return NotImplemented
    return call(volops.fractional_max_pool3d_with_indices.default, input, *args)


def fractional_2d(input: Tensor, kernel_size: Ints, output_size: Ints, samples: Tensor) -> Any:
    if _halves_on_cpu(input):
        return NotImplemented
    return fractional.fractional_max_pool2d(input, kernel_size, output_size, None, True, samples)


@lru_cache(maxsize=1024)
def _nearest_is_unambiguous(n: int, out: int, scale: float | None, exact: bool) -> bool:
    """Whether all of torch's CPU kernels read the voxels that we do.

    They differ among themselves in precision, in the order of operations, and in their shortcuts.
    """
    if out < 1 or (scale is not None and not 1e-18 <= scale <= 1e18):
        return False
    step = 1 / scale if scale else n / out
    single, half = float32(step), 0.5 * exact
    if out in (n, 2 * n):
        return step * out == n
    for o in range(out):
        position = (o + half) * step
        if abs(position - round(position)) > position * 2**-21:
            continue
        product = (o + half) * single
        forms = [position, float32(position), product, float32(product)]
        if exact:
            forms += [float32(float32(form - 0.5) + 0.5) for form in forms]
        if len({min(floor(form), n - 1) for form in forms}) > 1:
            return False
    return True


def _all_or_none(scales: tuple[float | None, ...]) -> Any:
    given = [scale for scale in scales if scale is not None]
    return given if len(given) == 3 else NotImplemented if given else None


def nearest(exact: bool, input: Tensor, size: Ints, *scales: float | None) -> Any:
    given = _all_or_none(scales)
    if given is NotImplemented or len(size) != 3:
        return NotImplemented
    for n, out, scale in zip(input.shape[2:], size, given or [None] * 3, strict=True):
        if not (type(n) is type(out) is int and _nearest_is_unambiguous(n, out, scale, exact)):
            return NotImplemented
    return call(volops.upsample_nearest3d.default, input, size, given, exact)


def trilinear(input: Tensor, size: Ints, align_corners: bool, *scales: float | None) -> Any:
    given = _all_or_none(scales)
    if given is NotImplemented or len(size) != 3:
        return NotImplemented
    # We copy an axis that keeps its length, as torch's CPU kernel does. On CUDA torch resamples it.
    if input.is_cuda and given and not align_corners:
        for n, out, scale in zip(input.shape[2:], size, given, strict=True):
            if scale != 1 and n == out:
                return NotImplemented
    return call(volops.upsample_trilinear3d.default, input, size, given, align_corners)


# Decompositions get arguments as the user wrote them.


def loose_max_pool(input: Tensor, *args: Any) -> Any:
    return pooling.max_pool3d(input, *args, return_indices=True)


def loose_pad(input: Tensor, padding: Ints) -> Any:
    return replication_pad3d(input, padding) if len(padding) == 6 else NotImplemented


def loose_trilinear(
    input: Tensor, size: Ints | None, align_corners: bool, scales: list[float] | None
) -> Any:
    size, scales = resizing.size_and_scales(input, size, scales)
    return trilinear(input, size, align_corners, *(scales or ()))


def _sized(size: Ints, *_: Any) -> int:
    return prod(size)


ROUTES = [
    Route("max_pool3d", "max_pool3d", _same("max_pool3d"), always, where="composite"),
    Route("max_pool3d_with_indices", "max_pool3d", _same("max_pool3d_with_indices"), always),
    Route("quantized_max_pool3d", "max_pool3d", _same("max_pool3d"), always, where="quantized"),
    Route("max_pool3d_with_indices", "max_pool3d", loose_max_pool, where="decomposition"),
    Route("fractional_max_pool3d", "fractional_max_pool3d", fractional_3d),
    Route("fractional_max_pool2d", "fractional_max_pool2d", fractional_2d, dims=(3, 4)),
    Route("adaptive_max_pool3d", "adaptive_max_pool3d", _same("adaptive_max_pool3d_with_indices")),
    Route("max_unpool3d", "max_unpool3d", unpool, voxels=lambda _, *args: _sized(*args)),
    Route(
        "upsample_nearest3d",
        "upsample_nearest3d",
        partial(nearest, False),
        always,
        dims=(5,),
        voxels=_sized,
    ),
    Route(
        "_upsample_nearest_exact3d",
        "upsample_nearest3d",
        partial(nearest, True),
        always,
        dims=(5,),
        voxels=_sized,
    ),
    Route("replication_pad3d", "replication_pad3d", _same("replication_pad3d"), on_cpu),
    Route("_replication_pad", "replication_pad3d", loose_pad, on_cpu, where="decomposition"),
    Route("reflection_pad3d", "reflection_pad3d", _same("reflection_pad3d"), on_cpu),
    Route("avg_pool3d", "avg_pool3d", _same("avg_pool3d"), dtypes=FLOATS),
    Route(
        "_adaptive_avg_pool3d", "adaptive_avg_pool3d", _same("adaptive_avg_pool3d"), dtypes=FLOATS
    ),
    Route(
        "upsample_trilinear3d",
        "upsample_trilinear3d",
        trilinear,
        always,
        FLOATS,
        (5,),
        voxels=_sized,
    ),
    Route(
        "_upsample_linear_vec",
        "upsample_trilinear3d",
        loose_trilinear,
        on_cpu_or_from_16_channels,
        FLOATS,
        (5,),
        "decomposition",
    ),
    Route(
        "grid_sampler_3d",
        "grid_sample3d",
        grid_sample,
        dtypes=FLOATS,
        dims=(5,),
        voxels=lambda grid, *_: prod(grid.shape[1:-1]),
    ),
]
