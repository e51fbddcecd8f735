"""The record of an op, and the registry from which everything else learns what ops there are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Protocol

import torch
from torch import DispatchKeySet, Tensor

from . import torch_internals as internals
from .torch_internals import OpOverload

# (dispatch keys, or None in plain eager mode; the input; the other arguments)
Differentiate = Callable[[DispatchKeySet | None, Tensor, tuple[Any, ...]], Any]


class Role(Enum):
    """How a tensor argument relates to the batch and the channels of the input."""

    VOLUMES = auto()  # has the input's leading dimensions, then three of its own
    PER_SAMPLE = auto()  # (N, ...), beside an input that has N
    PER_CHANNEL = auto()  # (at least N, C, values), even for an input without N or C


@dataclass(eq=False)
class Overload:
    """One name in torch.ops.volops, with what the dispatcher runs above its device's kernel."""

    op: OpOverload
    fake: Callable[..., Any]  # gets every argument, defaults included
    vmap: Callable[..., Any]  # (this record, then as for torch.library.register_vmap)
    differentiate: Differentiate | None = None
    follows_operands: bool = False  # whether the tensors after the input have derivatives too
    # define() and `export` fill in the rest.
    roles: list[Role | None] = field(init=False)  # for each argument, or None if it is no tensor
    places: list[int] = field(init=False)  # of the tensors after the input
    export: Callable[..., Any] = field(init=False)  # serves ONNX export
    trace: Callable[..., Any] = field(init=False)  # serves torch.jit.trace

    def needs_derivative(self, input: Tensor, rest: tuple[Any, ...]) -> bool:
        return internals.needs_derivative(input) or (
            self.follows_operands
            and any(internals.needs_derivative(arg) for arg in rest if isinstance(arg, Tensor))
        )


class Family(Protocol):
    def overloads(self, name: str) -> list[Overload]:
        """The op of this name and its private companions, as the binding defines them."""


@dataclass(frozen=True)
class Op:
    name: str
    family: Family
    overloads: list[Overload]
    roles: Mapping[str, Role]  # tensors are VOLUMES unless named
    shards_by_channel: bool


OPS: dict[str, Op] = {}
OVERLOADS: dict[OpOverload, Overload] = {}


def find_ops(name: str, *patterns: str) -> list[OpOverload]:
    return [getattr(torch.ops.volops, pattern.format(name)).default for pattern in patterns]
