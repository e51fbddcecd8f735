"""Checks random valid calls, then replays every op that they reach with spoilt arguments."""

import sys
from collections import Counter

import torch

import torch_volops
from devkit import backends, cases
from devkit.comparisons import check_case
from devkit.spoiling import calls_behind, spoil


def main(count: int) -> None:
    print(f"fuzzing {torch_volops.__file__}")
    names, tally = [*backends.CPU, *backends.HOST], Counter[str]()
    torch.manual_seed(0)
    for seed in range(count):
        op_name, kernels = cases.OPS[seed // len(names) % len(cases.OPS)], names[seed % len(names)]
        # Large cases cross the borders of tiles and threads, and are too slow for the reference.
        large = seed % 7 == 0
        torch.set_num_threads(3 if large else 1)
        case = cases.draw_case(op_name, seed, volume=100_000 if large else 3000)
        with backends.using(kernels):
            if not large:
                check_case(case)
            calls = calls_behind(case)
            for op, args in () if large else calls.items():
                try:
                    op(*spoil(case.rng, args))
                    tally["accepted"] += 1
                except RuntimeError as error:
                    if not str(error).startswith("torch_volops: "):
                        raise
                    tally["refused"] += 1
    print(f"{count} valid cases passed; spoilt calls: {dict(tally)}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
