"""The vmap rule: every op treats N alike, so the mapped dimension folds into it."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from . import _ops
from . import _torch_internals as internals
from ._library import registry
from ._shapes import require


def _fold_into_batch(op: OpOverload, info: Any, dims: tuple[int | None, ...], *args: Any) -> Any:
    def leading(tensor: Tensor, dim: int | None) -> Tensor:
        return (
            tensor.expand(info.batch_size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
        )

    shape = leading(args[0], dims[0]).shape[1:]
    require(3 <= len(shape) <= 5, "input must be (N, C, D, H, W), (C, D, H, W) or (D, H, W)", shape)
    batch, channels = [1, 1, *shape[:-3]][-2:]

    def fold(arg: Any, dim: int | None, role: _ops.Role | None) -> Any:
        if role is None or arg is None:
            return arg
        tensor = leading(arg, dim)
        if role is _ops.Role.PER_SAMPLE:
            return tensor.flatten(0, 1)
        if role is _ops.Role.PER_CHANNEL:
            return tensor[:, :batch].flatten(0, 1)
        require(tensor.shape[1:-3] == shape[:-3], "tensors must agree in N and C", tensor.shape[1:])
        return tensor.reshape(info.batch_size * batch, channels, *tensor.shape[-3:])

    def unfold(tensor: Tensor) -> Tensor:
        own = (batch, *tensor.shape[1:])[-len(shape) :]
        return internals.without_view(tensor, (info.batch_size, *own))

    result = op(*map(fold, args, dims, _ops.ROLES[op]))
    return (
        (tuple(map(unfold, result)), (0, 0)) if isinstance(result, tuple) else (unfold(result), 0)
    )


for _overload in _ops.ALL:
    torch.library.register_vmap(_overload, partial(_fold_into_batch, _overload), lib=registry)
