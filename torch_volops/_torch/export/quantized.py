"""Pools quantized tensors by viewing their storage as integers."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._native.errors import refuse
from ..core.library import registry
from ..core.records import find_ops
from ..core.torch_internals import OpOverload

# By name, because torch is retiring these dtypes.
_INTEGER_DTYPES = {
    "torch.quint8": torch.uint8,
    "torch.qint8": torch.int8,
    "torch.qint32": torch.int32,
}


def _share(view: Tensor, source: Tensor) -> Tensor:
    storage, offset = source.untyped_storage(), source.storage_offset()
    last = offset + sum(
        (n - 1) * step for n, step in zip(source.shape, source.stride(), strict=True)
    )
    # set_() would grow the storage, and fill it with nothing.
    if source.numel() and last * source.element_size() >= storage.nbytes():
        raise RuntimeError(
            f"torch_volops: the storage of input has {storage.nbytes()} bytes, "
            f"too few for shape {list(source.shape)}"
        )
    return view.set_(storage, offset, source.shape, source.stride())


def _pool(op: OpOverload, input: Tensor, *args: Any) -> Any:
    integer = _INTEGER_DTYPES.get(str(input.dtype))
    if integer is None or input.qscheme() != torch.per_tensor_affine:
        refuse(
            RuntimeError,
            "a quantized input must be per-tensor affine quint8, qint8 or qint32, "
            f"got {input.qscheme()} {input.dtype}",
        )
    result = op(_share(torch.empty(0, dtype=integer, device=input.device), input), *args)
    output = torch.empty_quantized([0], input, dtype=input.dtype, device=input.device)
    return (
        (_share(output, result[0]), result[1])
        if isinstance(result, tuple)
        else _share(output, result)
    )


def register() -> None:
    for name in ("max_pool3d", "min_pool3d"):
        for op in find_ops(name, "{}", "{}_with_indices"):
            for key in ("QuantizedCPU", "QuantizedCUDA"):
                registry.impl(op, partial(_pool, op), key)
