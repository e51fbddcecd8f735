"""Resizing, votes, warping and filters, each beside the plainest way to get it from torch."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import torch_volops as tv
from benchmarks.contest import Row
from benchmarks.named import workloads
from benchmarks.worker import floor, train
from benchmarks.workload import Workload
from devkit.specs import ours
from devkit.timing import race

ENTRIES = json.loads(Path(__file__).with_name("sampling_workloads.json").read_text())
LABELS = 4
TURN = torch.tensor([[1, 0.1, 0, 0], [-0.1, 1, 0.1, 0], [0, -0.1, 1, 0]])
Op = Callable[[Tensor], Tensor]


def _blurred(x: Tensor, sigma: float) -> Tensor:
    radius = int(4 * sigma + 0.5)
    taps = torch.arange(-radius, radius + 1, device=x.device).div(sigma).square().div(-2).softmax(0)
    x = functional.pad(x, [radius] * 6, "replicate")
    for shape in ((-1, 1, 1), (1, -1, 1), (1, 1, -1)):
        weights = taps.to(x).view(shape).expand(x.shape[1], 1, -1, -1, -1)
        x = functional.conv3d(x, weights, groups=x.shape[1])
    return x


def _voted(sample: Op, labels: Tensor) -> Tensor:
    indicators = labels == torch.arange(LABELS, device=labels.device).view(-1, 1, 1, 1)
    return sample(indicators.float()).argmax(1, True)


def _contestants(work: Workload) -> tuple[Tensor, Op, Op | None]:
    """The input, our call, and torch's if it has one."""
    x, args = work.operands()
    theirs: Any = partial(
        functional.interpolate, scale_factor=args.get("scale_factor"), mode="trilinear"
    )
    if work.op in ("grid_sample3d", "warp3d"):
        # Torch wants the grid in the input's dtype. The matrix is the same turn, about the centre.
        grid = functional.affine_grid(TURN.expand(len(x), 3, 4).to(x.device), x.shape, False)
        grids = {dtype: grid.to(dtype) for dtype in (torch.float32, x.dtype)}
        turn, centre = TURN[:, :3].flip(0, 1), (x.shape[-1] - 1) / 2
        matrix = torch.cat([turn, centre * (1 - turn.sum(1, True))], 1).to(x.device)
        args |= {"matrix": matrix} if work.op == "warp3d" else {"grid": grid}

        def theirs(x: Tensor) -> Tensor:
            return functional.grid_sample(x, grids[x.dtype], align_corners=False)

    if "labels" in work.name:
        levels = torch.linspace(-0.01, 0.01, LABELS - 1, device=x.device)
        x = torch.bucketize(tv.gaussian_blur3d(x.float(), 6), levels).byte()
        return x, ours(work.op, args), partial(_voted, theirs)
    others = {
        "resize3d": None,
        "resize_argmax3d": lambda x: theirs(x).argmax(1, True),
        "gaussian_blur3d": partial(_blurred, **args),
        "avg_pool3d": partial(functional.avg_pool3d, **args),
    }
    return x, ours(work.op, args), others.get(work.op, theirs)


def _check(actual: Tensor, expected: Tensor) -> None:
    if actual.is_floating_point():
        torch.testing.assert_close(actual.float(), expected, rtol=1e-2, atol=1e-2)
    else:
        assert (actual != expected).float().mean() < 1e-3, "the labels differ beyond ties"


def measure(options: Namespace) -> Iterator[Row]:
    for work in workloads(options, ENTRIES):
        x, mine, theirs = _contestants(work)
        output = mine(x)
        calls = {"ours": mine}
        if theirs:
            _check(output[:1], theirs(x.float() if x.is_floating_point() else x)[:1])
            calls["torch"] = theirs
        labels = {**vars(work), "dtype": str(work.dtype).removeprefix("torch.")}
        forward = {who: partial(call, x) for who, call in calls.items()} | {
            "floor": floor(x, output)
        }
        yield labels | {"pass": "forward", "ms": race(forward, options.seconds, work.device)}
        if output.is_floating_point():
            training = {who: partial(train, call, x, output) for who, call in calls.items()}
            yield labels | {"pass": "training", "ms": race(training, options.seconds, work.device)}
