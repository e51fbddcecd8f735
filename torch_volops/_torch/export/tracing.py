"""Records an op under torch.jit.trace so that its sizes follow the input.

While tracing, a size that comes from a shape is a 0-d tensor. Given to an op, it would become a
constant, and a list of floats cannot be recorded at all. The tracer does record a call to
TorchScript, so each call is written out as a tiny script, whose parameters are all the tensors:

    def call(t0, t1):
      return torch.ops.volops.upsample_nearest3d(t0, [8, 8, int(t1)], [2.0, 2.0, 2.0], False)
"""

from functools import lru_cache
from math import isfinite
from typing import Any

import torch
from torch import Tensor

from ..core.torch_internals import OpOverload, tensor_names


class _Script:
    def __init__(self) -> None:
        self.parameters: dict[str, Tensor] = {}

    def parameter(self, tensor: Tensor) -> str:
        name = f"t{len(self.parameters)}"
        self.parameters[name] = tensor
        return name

    def expression(self, value: Any) -> str:
        """For an argument that the op does not take as a tensor."""
        if isinstance(value, Tensor):
            return f"int({self.parameter(value)})"
        if isinstance(value, list | tuple):
            items = ", ".join(map(self.expression, value))
            return f"[{items}]" if value else "torch.jit.annotate(List[int], [])"
        if type(value) is float and not isfinite(value):
            return f"float('{value}')"
        return repr(value)


@lru_cache(maxsize=256)
def _compiled(source: str) -> Any:
    return torch.jit.CompilationUnit(source).call


def record(op: OpOverload, *args: Any) -> Any:
    script = _Script()
    arguments = ", ".join(
        script.parameter(value) if is_tensor and value is not None else script.expression(value)
        for value, is_tensor in zip(args, tensor_names(op), strict=False)
    )
    head = f"def call({', '.join(script.parameters)}):"
    body = f"return torch.ops.{op.overloadpacket}({arguments})"
    return _compiled(f"{head}\n  {body}\n")(*script.parameters.values())
