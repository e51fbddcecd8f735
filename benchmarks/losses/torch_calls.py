"""Calls of the functions in `torch.nn.functional` that `enable()` routes, some with backward."""

import random
from functools import partial
from math import prod
from typing import Any

import torch
from torch import Tensor

from benchmarks import sweep
from benchmarks.losses.call import Call
from benchmarks.worker import only_now_enabled, train
from benchmarks.workload import Workload
from devkit.specs import torchs

_OPS = sorted({*sweep.OPS, "fractional_max_pool2d", "grid_sample3d"} - {"min_pool3d"})


def _workload(op: str, rng: random.Random) -> Workload:
    elements = 2 ** rng.uniform(6, 22) if rng.random() < 0.2 else 2 ** rng.uniform(16, 22)
    while True:
        size = rng.choices([1, 2, 4, 7, 9, 16, 28, 33, 64, 128, 500, 5000], k=3)
        shape = [rng.choice([1, 1, 2, 4]), rng.choice([1, 1, 2, 3, 16, 24, 64, 256]), *size]
        if 0.5 < prod(shape) / elements <= 2:
            break
    args = sweep.draw_args(rng, op, size)
    if op == "fractional_max_pool2d":
        del shape[2], args["output_size"][0]
    if op == "grid_sample3d":
        points = rng.choice([size, size, [1, 1, 10], [(n + 3) // 4 for n in size]])
        args = {"grid": torch.rand(shape[0], *points, 3) * 2 - 1, "align_corners": False}
    layout = rng.choice(["ncdhw", "ncdhw", "channels-last", "channels-last", "fortran"])
    return Workload("", op, args, shape, layout, rng.choice(sweep.DTYPES), rng.random() < 0.2)


def _run(op: str, x: Tensor, grad: Tensor | None, **args: Any) -> Tensor:
    is_warp = op == "grid_sample3d"
    call = partial(torch.nn.functional.grid_sample, **args) if is_warp else torchs(op, args)
    return call(x) if grad is None else train(call, x, grad)


def _draw(op: str, seed: str) -> Call | None:
    rng = random.Random(op + seed)
    work = _workload(op, rng)
    try:
        x, args = work.operands()
        grad = work.gradient_for(_run(op, x, None, **args))
        grad = grad if x.is_floating_point() and rng.random() < 0.3 else None
        _run(op, x, grad, **args)
    except (RuntimeError, ValueError):
        return None  # torch refuses this size, dtype or layout
    return Call(_run, _run, (op, x, grad), args, only_now_enabled)


DRAWS = {f"torch.{op}": partial(_draw, op) for op in _OPS}
