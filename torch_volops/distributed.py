"""Import this to run the ops on DTensors sharded by batch or channel, with no communication."""

from functools import partial
from typing import Any

from torch._ops import OpOverload
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard
from torch.distributed.tensor._dtensor_spec import DTensorSpec
from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
from torch.distributed.tensor.experimental import register_sharding

from . import _ops

__all__: list[str] = []


def _strategies(op: OpOverload, *args: Any) -> list[tuple[list[Placement], list[Placement | None]]]:
    first = args[0]
    samples = next((arg for arg in args if isinstance(arg, DTensorSpec) and arg.ndim == 3), None)
    # Placements of the volumes and of the random samples, which always have a batch dimension.
    choices: list[tuple[Placement, Placement]] = [
        (Replicate(), Replicate()),
        (Shard(first.ndim - 4), Shard(1)),
    ]
    if first.ndim == 5 and (samples is None or samples.shape[0] == first.shape[0]):
        choices.append((Shard(0), Shard(0)))
    return [
        (
            [volume] * len(op._schema.returns),
            [
                (sample if arg is samples else volume) if isinstance(arg, DTensorSpec) else None
                for arg in args
            ],
        )
        for volume, sample in choices
    ]


for _overload in _ops.ALL:
    register_sharding(_overload)(partial(_strategies, _overload))
    # By default, list arguments are left out of the key under which output shapes are cached.
    DTensor._op_dispatcher.sharding_propagator.op_to_schema_info[_overload] = RuntimeSchemaInfo(1)
