"""Import this to run the ops on DTensors sharded by batch or channel, with no communication."""

from functools import partial
from typing import Any

from torch.distributed.tensor import DTensor, Placement, Replicate, Shard
from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
from torch.distributed.tensor.experimental import register_sharding

from ._torch.core.records import OPS, Op, Overload, Role
from ._torch.core.torch_internals import result_count

__all__: list[str] = []


def _strategies(
    op: Op, overload: Overload, *args: Any
) -> list[tuple[list[Placement], list[Placement | None]]]:
    first = args[0]
    roles = [None if arg is None else role for arg, role in zip(args, overload.roles, strict=False)]
    per_channel = [a for a, role in zip(args, roles, strict=True) if role is Role.PER_CHANNEL]
    # The placement of each role. Tensors with a row for each channel always have a batch dimension.
    choices: list[dict[Role | None, Placement]] = [dict.fromkeys(Role, Replicate())]
    if first.ndim >= 4 and op.shards_by_channel:
        choices.append({Role.VOLUMES: Shard(first.ndim - 4), Role.PER_CHANNEL: Shard(1)})
    if first.ndim == 5 and all(arg.shape[0] == first.shape[0] for arg in per_channel):
        choices.append(dict.fromkeys(Role, Shard(0)))
    return [
        ([choice[Role.VOLUMES]] * result_count(overload.op), list(map(choice.get, roles)))
        for choice in choices
    ]


def _register(op: Op) -> None:
    propagator = DTensor._op_dispatcher.sharding_propagator
    for overload in op.overloads:
        register_sharding(overload.op)(partial(_strategies, op, overload))
        # By default, list arguments are left out of the key under which output shapes are cached.
        propagator.op_to_schema_info[overload.op] = RuntimeSchemaInfo(1)


for _op in OPS.values():
    _register(_op)
