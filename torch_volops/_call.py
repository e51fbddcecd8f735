"""How a function reaches its op."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch._C import DispatchKeySet
from torch._ops import OpOverload
from torch.compiler import is_dynamo_compiling

from . import _torch_internals as internals

# (dispatch keys, or None in plain eager mode; the input; the other arguments)
Differentiate = Callable[[DispatchKeySet | None, Tensor, tuple[Any, ...]], Any]


@dataclass(frozen=True)
class Kernels:
    """What the dispatcher would run for an op, above its device's kernel."""

    differentiate: Differentiate
    export: Callable[..., Any]  # serves ONNX export
    trace: Callable[..., Any]  # serves torch.jit.trace
    places: list[int]  # of the tensors after the input
    follows_operands: bool  # whether those have derivatives too

    def needs_derivative(self, input: Tensor, rest: tuple[Any, ...]) -> bool:
        return internals.needs_derivative(input) or (
            self.follows_operands
            and any(internals.needs_derivative(arg) for arg in rest if isinstance(arg, Tensor))
        )


KERNELS: dict[int, Kernels] = {}  # by the id of the op, which is quicker to hash


def call(op: OpOverload, input: Tensor, *rest: Any) -> Any:
    """The same as op(input, *rest), with two gains.

    In eager mode it saves a trip through the dispatcher, which is half the cost of a small call.
    In a trace it keeps sizes symbolic that the op's schema would turn into constants.
    """
    if is_dynamo_compiling():
        return op(input, *rest)
    kernels = KERNELS[id(op)]
    plain = internals.is_plain_eager(input)
    for place in kernels.places:
        plain = plain and (rest[place] is None or internals.is_plain_eager(rest[place]))
    if plain:
        if kernels.needs_derivative(input, rest):
            return kernels.differentiate(None, input, rest)
        return internals.below_autograd(op, None, input, rest)
    if internals.is_tracing():
        return kernels.trace(input, *rest)
    if internals.exporting_to_onnx(input):
        return kernels.export(input, *rest)
    return op(input, *rest)
