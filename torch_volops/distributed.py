"""Import this to run the ops on DTensors sharded by batch or channel, with no communication."""

from functools import partial
from typing import Any

from torch._ops import OpOverload
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard
from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
from torch.distributed.tensor.experimental import register_sharding

from . import _ops

__all__: list[str] = []


def _strategies(
    record: _ops.Op, op: OpOverload, *args: Any
) -> list[tuple[list[Placement], list[Placement | None]]]:
    first = args[0]
    roles = [None if arg is None else role for arg, role in zip(args, _ops.ROLES[op], strict=False)]
    per_channel = [a for a, role in zip(args, roles, strict=True) if role is _ops.Role.PER_CHANNEL]
    # The placement of each role. Tensors with a row for each channel always have a batch dimension.
    choices: list[dict[_ops.Role | None, Placement]] = [dict.fromkeys(_ops.Role, Replicate())]
    if first.ndim >= 4 and record.shards_by_channel:
        choices.append({_ops.Role.VOLUMES: Shard(first.ndim - 4), _ops.Role.PER_CHANNEL: Shard(1)})
    if first.ndim == 5 and all(arg.shape[0] == first.shape[0] for arg in per_channel):
        choices.append(dict.fromkeys(_ops.Role, Shard(0)))
    return [
        ([choice[_ops.Role.VOLUMES]] * len(op._schema.returns), list(map(choice.get, roles)))
        for choice in choices
    ]


for _op, _overload in [(op, overload) for op in _ops.OPS for overload in op.overloads]:
    register_sharding(_overload)(partial(_strategies, _op, _overload))
    # By default, list arguments are left out of the key under which output shapes are cached.
    DTensor._op_dispatcher.sharding_propagator.op_to_schema_info[_overload] = RuntimeSchemaInfo(1)
