"""The vmap rule: every op treats N alike, so the mapped dimension folds into it."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from . import _ops
from ._library import registry


def _fold_into_batch(op: OpOverload, info: Any, dims: tuple[int | None, ...], *args: Any) -> Any:
    def leading(tensor: Tensor, dim: int | None) -> Tensor:
        return (
            tensor.expand(info.batch_size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
        )

    first = leading(args[0], dims[0])
    if first.dim() not in (5, 6):
        raise RuntimeError(
            f"torch_volops: input must be (N, C, D, H, W) or (C, D, H, W), got {first.shape[1:]}"
        )
    batched = first.dim() == 6
    batch = first.shape[1] if batched else 1

    def fold(arg: Any, dim: int | None) -> Any:
        if not isinstance(arg, Tensor):
            return arg
        tensor = leading(arg, dim)
        if tensor.dim() == 4:  # random samples, which may have spare rows
            return tensor[:, :batch].flatten(0, 1)
        return tensor.flatten(0, 1) if batched else tensor

    def unfold(tensor: Tensor) -> Tensor:
        return tensor.unflatten(0, (info.batch_size, batch)) if batched else tensor

    result = op(*map(fold, args, dims))
    return (
        (tuple(map(unfold, result)), (0, 0)) if isinstance(result, tuple) else (unfold(result), 0)
    )


for _overload in _ops.ALL:
    torch.library.register_vmap(_overload, partial(_fold_into_batch, _overload), lib=registry)
