"""Small calls by the wall clock, where Python and the dispatcher are most of the time."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import torch

from benchmarks import report
from benchmarks.contest import Row
from benchmarks.worker import only_now_enabled, train
from devkit.specs import SPECS
from devkit.timing import sample, take_turns

OPS = ("max_pool3d", "avg_pool3d", "upsample_trilinear3d", "replication_pad3d")
SIZES = (1, 8), (8, 32)  # channels, and voxels along each axis
REPEATS = 20


def _repeated(call: Callable[[], torch.Tensor]) -> None:
    for _ in range(REPEATS):
        result = call()
    result[(0,) * result.dim()].item()  # waits for the device


def measure(options: Namespace) -> Iterator[Row]:
    for op, (channels, side), name in product(OPS, SIZES, ("forward", "training")):
        x = torch.randn(1, channels, side, side, side, device=options.device)
        grad = SPECS[op].layer()(x)

        def timed(
            layer: torch.nn.Module, x: torch.Tensor = x, grad: torch.Tensor = grad, name: str = name
        ) -> Callable[[], None]:
            call = partial(layer, x) if name == "forward" else partial(train, layer, x, grad)
            return partial(_repeated, call)

        theirs = timed(SPECS[op].torchs())
        turns = {
            "ours": partial(sample, timed(SPECS[op].layer())),
            "torch": partial(sample, theirs),
            "enabled": only_now_enabled()(partial(sample, theirs)),
        }
        times = {
            who: [q / REPEATS for q in quartiles]
            for who, quartiles in take_turns(turns, options.seconds).items()
        }
        yield {
            "name": f"{op} of {channels}x{side}^3",
            "pass": name,
            "dtype": "float32",
            "layout": "ncdhw",
            "ms": times,
        }


def describe(rows: list[Row]) -> str:
    return f"{report.times_table(rows)}\n{report.lost_routes(rows)}"
