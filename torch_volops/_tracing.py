"""Records an op under torch.jit.trace so that its sizes follow the input.

The tracer makes constants of an op's lists of ints, and cannot record a list of floats. It does
record a call to TorchScript, which may read ints from traced tensors.
"""

from functools import lru_cache
from math import isfinite
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from ._torch_internals import is_tensor


@lru_cache(maxsize=256)
def _compiled(source: str) -> Any:
    return torch.jit.CompilationUnit(source).call


def record(op: OpOverload, *args: Any) -> Any:
    tensors: list[Tensor] = []

    def spell(value: Any, kind: Any) -> str:
        if isinstance(value, list | tuple):
            items = ", ".join(spell(item, None) for item in value)
            return f"[{items}]" if value else "torch.jit.annotate(List[int], [])"
        if not isinstance(value, Tensor):
            return (
                f"float('{value}')" if type(value) is float and not isfinite(value) else repr(value)
            )
        tensors.append(value)
        name = f"t{len(tensors) - 1}"
        return name if is_tensor(kind) else f"int({name})"

    kinds = (argument.type for argument in op._schema.arguments)
    spelt = ", ".join(map(spell, args, kinds))
    names = ", ".join(f"t{i}" for i in range(len(tensors)))
    return _compiled(f"def call({names}):\n  return torch.ops.{op.overloadpacket}({spelt})\n")(
        *tensors
    )
