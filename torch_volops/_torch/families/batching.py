"""The vmap kernel of ops that treat each sample alike: the mapped dimension folds into N."""

from typing import Any

from torch import Tensor

from ..core import torch_internals as internals
from ..core.records import Overload, Role
from ..core.shapes import require


def fold_into_batch(overload: Overload, info: Any, dims: tuple[int | None, ...], *args: Any) -> Any:
    """Each result starts with the input's leading dimensions, and may end in any."""

    def leading(tensor: Tensor, dim: int | None) -> Tensor:
        return (
            tensor.expand(info.batch_size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
        )

    shape = leading(args[0], dims[0]).shape[1:]
    require(3 <= len(shape) <= 5, "input must be (N, C, D, H, W), (C, D, H, W) or (D, H, W)", shape)
    batch, channels = [1, 1, *shape[:-3]][-2:]

    def fold(arg: Any, dim: int | None, role: Role | None) -> Any:
        if role is None or arg is None:
            return arg
        tensor = leading(arg, dim)
        if role is Role.PER_SAMPLE:
            return tensor.flatten(0, 1)
        if role is Role.PER_CHANNEL:
            return tensor[:, :batch].flatten(0, 1)
        require(tensor.shape[1:-3] == shape[:-3], "tensors must agree in N and C", tensor.shape[1:])
        return tensor.reshape(info.batch_size * batch, channels, *tensor.shape[-3:])

    def unfold(tensor: Tensor) -> Tensor:
        own = (batch, *tensor.shape[1:])[5 - len(shape) :]
        return internals.without_view(tensor, (info.batch_size, *own))

    result = overload.op(*map(fold, args, dims, overload.roles))
    if isinstance(result, tuple):
        return tuple(map(unfold, result)), (0,) * len(result)
    return unfold(result), 0
