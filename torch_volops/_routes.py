"""The table of torch's ops that enable() serves, and the test of whether a call is ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from . import _library, _pooling, _resizing
from . import _torch_internals as internals
from ._shapes import Ints

volops = torch.ops.volops

DEVICES = ("cpu",) if _library.cuda_obstacle else ("cpu", "cuda")
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


@dataclass(frozen=True)
class Route:
    """`ours` takes the arguments of torch's op, and returns NotImplemented to decline."""

    ours: Callable[..., Any]
    # Where torch keeps channels-last. Elsewhere programs may rely on a contiguous result.
    keeps_layout: tuple[str, ...] = ()
    dtypes: tuple[torch.dtype, ...] = _FLOATS + _INTEGERS

    def serve(self, input: Tensor, *args: Any) -> Any:
        if not self._covers(input, args):
            return NotImplemented
        try:
            result = self.ours(input, *args)
        except RuntimeError as error:
            if not str(error).startswith("torch_volops:"):
                raise
            return NotImplemented  # torch may accept these arguments, or has its own error
        if result is NotImplemented or input.device.type in self.keeps_layout:
            return result
        return (
            tuple(part.contiguous() for part in result)
            if isinstance(result, tuple)
            else result.contiguous()
        )

    def _covers(self, input: Tensor, args: tuple[Any, ...]) -> bool:
        return (
            (input.dtype in self.dtypes or input.is_quantized)
            and input.layout is torch.strided
            and not any(
                isinstance(arg, Tensor) and internals.has_unknown_dispatch(arg)
                for arg in (input, *args)
            )
            and not internals.exporting_to_onnx(input)
        )


def _upsample(
    op: Callable[..., Tensor], flag: bool, input: Tensor, size: Ints, *scales: float | None
) -> Any:
    given = [scale for scale in scales if scale is not None]
    if input.dim() != 5 or len(given) not in (0, 3):
        return NotImplemented
    return op(input, size, given or None, flag)


def _trilinear(input: Tensor, size: Ints, align_corners: bool, *scales: float | None) -> Any:
    return _upsample(volops.upsample_trilinear3d.default, align_corners, input, size, *scales)


def _fractional_2d(input: Tensor, kernel_size: Ints, output_size: Ints, samples: Tensor) -> Any:
    return _pooling.fractional_max_pool2d(input, kernel_size, output_size, None, True, samples)


_EVERYWHERE = ("cpu", "cuda")

ROUTES = {
    "max_pool3d": Route(volops.max_pool3d.default, _EVERYWHERE),
    "max_pool3d_with_indices": Route(volops.max_pool3d_with_indices.default, _EVERYWHERE),
    "fractional_max_pool3d": Route(volops.fractional_max_pool3d_with_indices.default),
    "fractional_max_pool2d": Route(_fractional_2d),
    "adaptive_max_pool3d": Route(volops.adaptive_max_pool3d_with_indices.default),
    "max_unpool3d": Route(volops.max_unpool3d.default),
    "avg_pool3d": Route(volops.avg_pool3d.default, dtypes=_FLOATS),
    "_adaptive_avg_pool3d": Route(volops.adaptive_avg_pool3d.default, dtypes=_FLOATS),
    "upsample_nearest3d": Route(
        partial(_upsample, volops.upsample_nearest3d.default, False), _EVERYWHERE
    ),
    "_upsample_nearest_exact3d": Route(
        partial(_upsample, volops.upsample_nearest3d.default, True), _EVERYWHERE
    ),
    "upsample_trilinear3d": Route(_trilinear, _EVERYWHERE, _FLOATS),
    "replication_pad3d": Route(volops.replication_pad3d.default, ("cpu",)),
    "reflection_pad3d": Route(volops.reflection_pad3d.default, ("cpu",)),
}

QUANTIZED_ROUTES = {"quantized_max_pool3d": ROUTES["max_pool3d"]}


def _deterministic_pad(input: Tensor, padding: Ints) -> Any:
    return _resizing.replication_pad3d(input, padding) if len(padding) == 6 else NotImplemented


def _deterministic_linear(
    input: Tensor, size: Ints | None, align_corners: bool, scales: list[float] | None
) -> Any:
    return (
        _resizing.upsample_trilinear3d(input, size, scales, align_corners)
        if input.dim() == 5
        else NotImplemented
    )


# Under the deterministic flag, torch.nn.functional sends CUDA calls to these functions of torch's
# decompositions before they reach the dispatcher.
DECOMPOSITION_ROUTES = {
    "_replication_pad": Route(_deterministic_pad, _EVERYWHERE),
    "_upsample_linear_vec": Route(_deterministic_linear, _EVERYWHERE, _FLOATS),
}
