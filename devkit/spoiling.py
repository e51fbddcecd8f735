"""Reaches every op behind a call, and spoils the arguments that they get."""

import math
from unittest import mock

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from devkit import cases
from devkit.recording import Recorder
from devkit.specs import ours
from torch_volops._native import binding
from torch_volops._native.dtypes import Dtype

NUMBERS = [-(2**63), -(2**48), -(2**31), -2, -1, 0, 1, 2, 3, 17, 2**31 - 1, 2**31, 2**48, 2**63 - 1]
REALS = [math.nan, math.inf, -1.0, 0.0, 1e-300, 1e-18, 0.3, 1.0, 7.5, 1e18, 1e300]
WORDS = ["", "linear", "nearest", "labels", "spline", "cubic,area", "border", "reflection", "zeros"]


def spoil_tensor(rng, tensor):
    way = rng.randrange(8)
    if way == 0:
        return tensor.narrow(dim := rng.randrange(tensor.dim()), 0, tensor.shape[dim] // 2)
    if way == 1:
        return rng.choice([tensor[0], tensor[None], tensor.transpose(-1, -min(tensor.dim(), 2))])
    if way == 2:
        return torch.zeros_like(tensor, dtype=rng.choice([*cases.FLOATS, *cases.INTEGERS]))
    if tensor.dtype == torch.int64 and way < 5:
        return torch.full_like(tensor, rng.choice(NUMBERS))
    if tensor.is_floating_point() and way < 5:
        return tensor * rng.choice([*REALS, -3e9, 2.0**31])
    noise = torch.randint(
        256, (*tensor.shape[:-1], tensor.shape[-1] * tensor.itemsize), dtype=torch.uint8
    )
    return noise.view(tensor.dtype) if tensor.dtype != torch.bool else noise > 127


def spoil_one(rng, arg):
    if isinstance(arg, torch.Tensor):
        return spoil_tensor(rng, arg)
    if isinstance(arg, bool):
        return not arg
    if isinstance(arg, float | str):
        return rng.choice(REALS if isinstance(arg, float) else WORDS)
    if not isinstance(arg, list) or not arg:
        return rng.choice(NUMBERS) if isinstance(arg, int) else arg
    if rng.random() < 0.1:
        return rng.choice([[], arg[:1], arg[1:], arg * 2])
    i = rng.randrange(len(arg))
    spoilt = rng.choice([*NUMBERS, arg[i] + 1]) if type(arg[i]) is int else spoil_one(rng, arg[i])
    return [*arg[:i], spoilt, *arg[i + 1 :]]


def spoil(rng, args):
    places = rng.sample(range(len(args)), min(rng.choice([1, 1, 2]), len(args)))
    return [spoil_one(rng, arg) if i in places else arg for i, arg in enumerate(args)]


def calls_behind(case):
    """The arguments of each op that a case reaches, through its second derivatives."""
    with Recorder() as recorder:
        _reach_every_op(case)
    return recorder.calls


def calls_on_arrays(function):
    """The same for a function that uses the C binding, with its arrays as tensors."""

    def for_torch(arg):
        if isinstance(arg, Dtype):
            return getattr(torch, arg.name)
        if isinstance(arg, np.ndarray):
            return torch.from_numpy(arg.copy("K"))
        return np.array(arg).tolist() if isinstance(arg, list | tuple) else arg

    with mock.patch.object(binding, "run", wraps=binding.run) as run:
        function()
    calls = (call.args for call in run.call_args_list)
    return {getattr(torch.ops.volops, op).default: [*map(for_torch, args)] for op, *args in calls}


def _reach_every_op(case):
    x = case.x.detach().requires_grad_(case.x.is_floating_point())
    coordinates = case.coordinates()
    call = ours(case.op, case.args | coordinates)
    output = tree_leaves(call(x))[0]
    if case.op in cases.MAX_POOL:
        output = torch.ops.volops.max_unpool3d(*call(x, return_indices=True), x.shape[-3:], 1, 0)
    if output.requires_grad:
        grad = torch.ones_like(output, requires_grad=True)
        firsts = torch.autograd.grad(output, [x, *coordinates.values()], grad, create_graph=True)
        sum(first.sum() for first in firsts).backward()
