"""Stand-ins made of torch's own ops, traced in our place by torch.onnx.export.

Each uses ONNX's operator where that is right at every input size, and otherwise spells our rule out
with gathers. Sizes may be ints, SymInts or, in the TorchScript exporter, 0-d tensors.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

from ...core.torch_internals import OpOverload, with_defaults
from . import pooling, resizing, warping
from .values import unsupported

# Each takes a batched input, then all of its op's arguments.
_STAND_INS: dict[str, Callable[..., Any]] = {
    "max_pool3d": partial(pooling.pool, False, False),
    "max_pool3d_with_indices": partial(pooling.pool, False, True),
    "min_pool3d": partial(pooling.pool, True, False),
    "min_pool3d_with_indices": partial(pooling.pool, True, True),
    "adaptive_max_pool3d": partial(pooling.adaptive_max, False),
    "adaptive_max_pool3d_with_indices": partial(pooling.adaptive_max, True),
    "avg_pool3d": pooling.average,
    "adaptive_avg_pool3d": pooling.adaptive_average,
    "max_unpool3d": pooling.unpool,
    "upsample_nearest3d": resizing.nearest,
    "upsample_trilinear3d": resizing.trilinear,
    "resize3d": resizing.resize,
    "resize_argmax3d": resizing.resize_argmax,
    "replication_pad3d": partial(resizing.pad, "replicate"),
    "reflection_pad3d": partial(resizing.pad, "reflect"),
    "grid_sample3d": warping.grid_sample,
    "warp3d": warping.warp,
}


def with_stand_in(op: OpOverload, *given: Any) -> Any:
    name = op.overloadpacket.__name__
    stand_in = _STAND_INS.get(name) or unsupported(name)
    input, *args = with_defaults(op, given)
    missing = 5 - input.dim()

    def unbatched(part: Tensor) -> Tensor:
        for _ in range(missing):
            part = part.squeeze(0)
        return part

    result = stand_in(input[(None,) * missing] if missing else input, *args)
    return tuple(map(unbatched, result)) if isinstance(result, tuple) else unbatched(result)
