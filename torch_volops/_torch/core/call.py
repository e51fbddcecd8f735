"""How a function reaches its op."""

from typing import Any

from torch import Tensor
from torch.compiler import is_dynamo_compiling

from . import torch_internals as internals
from .records import OVERLOADS
from .torch_internals import OpOverload


def call(op: OpOverload, input: Tensor, *rest: Any) -> Any:
    """The same as op(input, *rest), with two gains.

    In eager mode it saves a trip through the dispatcher, which is half the cost of a small call.
    In a trace it keeps sizes symbolic that the op's schema would turn into constants.
    """
    if is_dynamo_compiling():
        return op(input, *rest)
    overload = OVERLOADS[op]
    plain = internals.is_plain_eager(input)
    for place in overload.places:
        plain = plain and (rest[place] is None or internals.is_plain_eager(rest[place]))
    if plain:
        if overload.differentiate and overload.needs_derivative(input, rest):
            return overload.differentiate(None, input, rest)
        return internals.below_autograd(op, None, input, rest)
    if internals.is_tracing():
        return overload.trace(input, *rest)
    if internals.exporting_to_onnx(input):
        return overload.export(input, *rest)
    return op(input, *rest)
