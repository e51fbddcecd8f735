"""Checks random valid calls, then replays every op that they reach with spoilt arguments."""

import sys
import warnings
from collections import Counter
from functools import partial
from random import Random
from typing import Any

import torch

import torch_volops
from devkit import backends, cases, conv_cases
from devkit.comparisons import check_case
from devkit.ndimage_draws import DRAWS, draw_call
from devkit.spoiling import calls_behind, calls_on_arrays, spoil
from torch_volops import ndimage
from torch_volops._native import library


def replay(calls: dict[Any, Any], rng: Random, tally: Counter[str]) -> None:
    for op, args in calls.items():
        try:
            op(*spoil(rng, args))
            tally["accepted"] += 1
        except RuntimeError as error:
            if not str(error).startswith(("torch_volops: ", "There were no tensor arguments")):
                raise
            tally["refused"] += 1


def check_convolution(seed: int, tally: Counter[str]) -> None:
    rng = Random(seed)
    variant = rng.choice(conv_cases.variants())
    with backends.using_for_networks(rng.choice(backends.NETWORKS)), library.forcing(variant):
        case = conv_cases.draw(seed, variant)
        conv_cases.check(case)
        replay({case.op: case.arguments}, rng, tally)


def check_adapters_ops(seed: int, tally: Counter[str]) -> None:
    """Those that no public function reaches."""
    rng, ops = Random(seed), torch.ops.volops
    size = [rng.choice([1, 2, 7, 19]) for _ in range(3)]
    x, total = torch.randn(size), torch.zeros(size, dtype=rng.choice([torch.half, torch.float]))
    steps = [rng.randint(-2, 2) for _ in range(3 * rng.randrange(9))]
    calls = {
        ops._accumulate3d: [x, total, rng.sample(range(3), rng.randrange(4)), x.sin()],
        ops._eigenvalues3d: [list(torch.randn(6, *size))],
        ops._watershed3d: [x.round(), x.int(), x.cos() > 0, steps],
    }
    for op, args in calls.items():
        op(*args)
    replay(calls, rng, tally)


def main(seeds: range) -> None:
    print(f"fuzzing {torch_volops.__file__}")
    names, tally = [*backends.CPU, *backends.HOST], Counter[str]()
    torch.manual_seed(0)
    warnings.filterwarnings("ignore", "It is recommended|invalid value|divide by zero")
    for seed in seeds:
        op_name, kernels = cases.OPS[seed // len(names) % len(cases.OPS)], names[seed % len(names)]
        # Large cases cross the borders of tiles and threads, and are too slow for the reference.
        large = seed % 7 == 0
        torch.set_num_threads(3 if large else 1)
        case = cases.draw_case(op_name, seed, volume=100_000 if large else 3000)
        with backends.using(kernels):
            if not large:
                check_case(case)
            calls = calls_behind(case)
            replay({} if large else calls, case.rng, tally)
            name = list(DRAWS)[seed // len(names) % len(DRAWS)]
            args, kwargs = draw_call(name, seed)
            function = partial(getattr(ndimage, name), *args, **kwargs)
            replay(calls_on_arrays(function), case.rng, tally)
        check_convolution(seed, tally)
        check_adapters_ops(seed, tally)
    print(f"{len(seeds)} valid cases passed; spoilt calls: {dict(tally)}")


if __name__ == "__main__":
    main(range(*map(int, sys.argv[1:])))
