"""Tests whether a call to one of torch's ops is ours, and translates its arguments."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from math import floor, prod
from typing import Any, Literal

import torch
from torch import Tensor

from ..._native import errors
from ..._native.ops import grid_sample_as_torch
from ..._patching.plateaus import has_plateaus
from ..core import torch_internals as internals
from ..core.call import call
from ..core.shapes import Ints, float32
from ..functions import fractional, pooling, resizing
from ..functions.padding import replication_pad3d
from . import gains, gpu, graphs

volops = torch.ops.volops
Scales = tuple[float | None, ...]

FLOATS = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def always(*args: Any) -> bool:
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

    `ours` and `agrees` take its arguments. The second says whether our result would be torch's.
    """

    name: str
    ours: Callable[..., Any]
    # Whether torch keeps channels-last. If not, programs may rely on a contiguous result.
    keeps_layout: Callable[[Tensor], bool] = never
    dtypes: tuple[torch.dtype, ...] = FLOATS + _INTEGERS
    dims: tuple[int, ...] = (4, 5)
    where: Literal["kernel", "composite", "quantized", "decomposition"] = "kernel"
    agrees: Callable[..., bool] = always
    size_place: int | None = None  # of the argument that is the output's size, or a grid of it
    reads_points: bool = False  # so the work follows the output's size alone
    # What of it torch refuses on CUDA under the deterministic flag.
    refused: Literal["nothing", "backward", "always"] = "backward"

    def serve(self, input: Tensor, *args: Any) -> Any:
        try:
            if self.obstacle(input, *args):
                return NotImplemented
            result = self.ours(input, *args)
        except (RuntimeError, TypeError, ValueError) as error:
            if not errors.is_refusal(error):
                raise
            return NotImplemented  # torch may accept these arguments, or has its own error
        if self.keeps_layout(input):
            return result
        return tuple(map(_row_major, result)) if isinstance(result, tuple) else _row_major(result)

    def obstacle(self, input: Tensor, *args: Any) -> str:
        """Why the call stays with torch, or ""."""
        if input.is_cpu and (loss := gains.obstacle(self, input, *args)):
            return loss
        if not (input.is_quantized if self.where == "quantized" else input.dtype in self.dtypes):
            return "we have no kernel for this dtype. Use float32, or for labels uint8"
        if not (input.is_cpu or input.is_cuda) or input.dim() not in self.dims:
            return "only volumes on a CPU or CUDA device are supported"
        for arg in (input, *args):
            if isinstance(arg, Tensor) and (
                arg.layout is not torch.strided
                or arg.is_nested
                or internals.has_unknown_dispatch(arg)
            ):
                return "a tensor is sparse, nested, traced or of a special subclass"
        if internals.exporting_to_onnx(input) or graphs.may_be_saved():
            return "it goes into a graph that may be saved"
        if not self.agrees(input, *args):
            return "our result would differ from torch's by more than rounding"
        return "" if input.is_cpu else gpu.obstacle(self, input, *args)

    def size(self, args: tuple[Any, ...]) -> Ints:
        """The output's, if an argument gives it."""
        given = () if self.size_place is None else args[self.size_place]
        return given.shape[1:-1] if isinstance(given, Tensor) else given or ()

    def torchs(self) -> Callable[..., Any]:
        if self.refused == "always":  # on the CPU too
            return _scattered
        if self.where == "decomposition":
            return getattr(internals.decompositions(), self.name)
        return getattr(torch.ops.aten, self.name).default


def _row_major(result: Tensor) -> Tensor:
    """contiguous() would leave the strides of one channel as they are, which sway later ops."""
    return result.to(memory_format=torch.contiguous_format).contiguous()


def _same(name: str) -> Callable[..., Any]:
    return partial(call, getattr(volops, name).default)


def unpool(input: Tensor, indices: Tensor, *args: Any) -> Any:
    """Torch's result is contiguous, and the input is the cheaper one to convert."""
    return call(volops.max_unpool3d.default, input.contiguous(), indices.contiguous(), *args)


def _scattered(input: Tensor, indices: Tensor, size: Ints, *_: Any) -> Tensor:
    zeros = input.new_zeros(*input.shape[:-3], prod(size))
    return zeros.scatter(-1, indices.flatten(-3), input.flatten(-3)).unflatten(-1, size)


def grid_sample_agrees(input: Tensor, grid: Tensor, mode: int, padding: int, *_: Any) -> bool:
    is_known = mode in (0, 1) and padding in (0, 1, 2)
    return is_known and grid.dtype == input.dtype and has_fine_coordinates(input)


def grid_sample(input: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool) -> Any:
    names = ("bilinear", "nearest")[mode], ("zeros", "border", "reflection")[padding]
    return grid_sample_as_torch(input, grid, *names, align_corners)


def has_fine_coordinates(input: Tensor, *_: Any) -> bool:
    """On the CPU torch works out a half type's coordinates in that type."""
    return not input.is_cpu or input.dtype not in (torch.float16, torch.bfloat16)


def fractional_2d(input: Tensor, kernel_size: Ints, output_size: Ints, samples: Tensor) -> Any:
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


def _has_three_axes(size: Ints, scales: Scales) -> bool:
    return len(size) == 3 and sum(scale is not None for scale in scales) in (0, 3)


def _given(scales: Scales) -> list[Any] | None:
    return [scale for scale in scales if scale is not None] or None


def _axes(input: Tensor, size: Ints, scales: Scales) -> Iterator[tuple[int, int, float | None]]:
    return zip(input.shape[2:], size, _given(scales) or [None] * 3, strict=True)


def nearest_agrees(exact: bool, input: Tensor, size: Ints, *scales: float | None) -> bool:
    return _has_three_axes(size, scales) and all(
        type(n) is type(out) is int and _nearest_is_unambiguous(n, out, scale, exact)
        for n, out, scale in _axes(input, size, scales)
    )


def nearest(exact: bool, input: Tensor, size: Ints, *scales: float | None) -> Any:
    return call(volops.upsample_nearest3d.default, input, size, _given(scales), exact)


def trilinear_agrees(input: Tensor, size: Ints, align_corners: bool, *scales: float | None) -> bool:
    if not _has_three_axes(size, scales):
        return False
    axes = _axes(input, size, scales)
    if input.is_cuda:
        # We copy an axis that keeps its length, as torch's CPU kernel does. Its CUDA one does not.
        return align_corners or all(scale in (None, 1) or n != out for n, out, scale in axes)
    # Halving and doubling keep a flat region flat, and so does rounding to a half type.
    is_image = input.itemsize > 2 and not internals.needs_derivative(input)
    if not (is_image and internals.can_be_read(input) and input.numel()):
        return True
    is_exact = all(
        n == out or (not align_corners and (scale or out / n) in (0.5, 2)) for n, out, scale in axes
    )
    return is_exact or not has_plateaus(input)


def trilinear(input: Tensor, size: Ints, align_corners: bool, *scales: float | None) -> Any:
    return call(volops.upsample_trilinear3d.default, input, size, _given(scales), align_corners)


# Decompositions get arguments as the user wrote them.


def loose_max_pool(input: Tensor, *args: Any) -> Any:
    return pooling.max_pool3d(input, *args, return_indices=True)


def loosely(
    function: Callable[..., Any],
    input: Tensor,
    size: Ints | None,
    align_corners: bool,
    scales: list[float] | None,
) -> Any:
    size, scales = resizing.size_and_scales(input, size, scales)
    return function(input, size, align_corners, *(scales or ()))


def _nearest(name: str, exact: bool) -> Route:
    agrees = partial(nearest_agrees, exact)
    return _Resizing(name, partial(nearest, exact), agrees=agrees, refused="nothing")


_Decomposition = partial(Route, where="decomposition", refused="nothing")
_Resizing = partial(Route, keeps_layout=always, dims=(5,), size_place=1, reads_points=True)

ROUTES = [
    Route("max_pool3d", _same("max_pool3d"), always, where="composite"),
    Route("max_pool3d_with_indices", _same("max_pool3d_with_indices"), always),
    Route("quantized_max_pool3d", _same("max_pool3d"), always, where="quantized"),
    _Decomposition("max_pool3d_with_indices", loose_max_pool),
    Route(
        "fractional_max_pool3d",
        _same("fractional_max_pool3d_with_indices"),
        agrees=has_fine_coordinates,
        size_place=2,
    ),
    Route(
        "fractional_max_pool2d",
        fractional_2d,
        dims=(3, 4),
        agrees=has_fine_coordinates,
        size_place=2,
    ),
    Route(
        "adaptive_max_pool3d",
        _same("adaptive_max_pool3d_with_indices"),
        size_place=1,
        refused="nothing",
    ),
    Route("max_unpool3d", unpool, size_place=2, refused="always"),
    _nearest("upsample_nearest3d", False),
    _nearest("_upsample_nearest_exact3d", True),
    Route("replication_pad3d", _same("replication_pad3d"), on_cpu),
    _Decomposition(
        "_replication_pad", replication_pad3d, on_cpu, agrees=lambda _, pads: len(pads) == 6
    ),
    Route("reflection_pad3d", _same("reflection_pad3d"), on_cpu),
    Route("avg_pool3d", _same("avg_pool3d"), dtypes=FLOATS),
    Route("_adaptive_avg_pool3d", _same("adaptive_avg_pool3d"), dtypes=FLOATS, size_place=1),
    _Resizing("upsample_trilinear3d", trilinear, dtypes=FLOATS, agrees=trilinear_agrees),
    _Decomposition(
        "_upsample_linear_vec",
        partial(loosely, trilinear),
        on_cpu_or_from_16_channels,
        FLOATS,
        (5,),
        agrees=partial(loosely, trilinear_agrees),
        size_place=1,
    ),
    Route(
        "grid_sampler_3d",
        grid_sample,
        dtypes=FLOATS,
        dims=(5,),
        agrees=grid_sample_agrees,
        size_place=1,
        reads_points=True,
    ),
]
