"""Enters an op in the registry, and hands its family's kernels to torch's dispatcher."""

from functools import partial
from typing import Any, NoReturn

import torch
from torch import DispatchKeySet, Tensor

from . import library
from . import torch_internals as internals
from .library import registry
from .records import OPS, OVERLOADS, Family, Op, Overload, Role
from .shapes import require


def define(name: str, family: Family, *, shards_by_channel: bool = True, **roles: Role) -> None:
    """`roles` names the tensor arguments that are not volumes."""
    OPS[name] = Op(name, family, family.overloads(name), roles, shards_by_channel)
    for overload in OPS[name].overloads:
        op = overload.op
        tensors = internals.tensor_names(op)
        overload.roles = [roles.get(tensor, Role.VOLUMES) if tensor else None for tensor in tensors]
        overload.places = internals.tensors_after_input(op)
        OVERLOADS[op] = overload
        registry.impl(op, partial(_autograd, overload), "Autograd", with_keyset=True)
        torch.library.register_fake(op, partial(_fake, overload), lib=registry)
        torch.library.register_vmap(op, partial(overload.vmap, overload), lib=registry)
        if library.cuda_obstacle:
            registry.impl(op, _explain_missing_cuda, "CUDA")


def _autograd(overload: Overload, keys: DispatchKeySet, input: Tensor, *rest: Any) -> Any:
    if internals.exporting_to_onnx(input):
        return overload.export(input, *rest)
    if overload.differentiate and overload.needs_derivative(input, rest):
        return overload.differentiate(keys, input, rest)
    return internals.below_autograd(overload.op, keys, input, rest)


internals.hide_from_dynamo(_autograd)


def _fake(overload: Overload, *args: Any) -> Any:
    # One meta tensor brings a call here, whatever the others are.
    devices = [arg.device for arg in args if isinstance(arg, Tensor)]
    require(len(set(devices)) == 1, "tensors must be on the same device", devices)
    internals.rehearse(overload.op, args)
    return overload.fake(*internals.with_defaults(overload.op, args))


def _explain_missing_cuda(*args: Any) -> NoReturn:
    raise RuntimeError(library.cuda_obstacle)
