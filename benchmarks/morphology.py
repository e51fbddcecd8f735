"""Large windows against SciPy, and the soft skeleton against its usual torch formulation."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import torch
from scipy import ndimage

import torch_volops
from benchmarks import report
from benchmarks.contest import Row
from benchmarks.timing import milliseconds, race
from examples import soft_skeleton


def measure(options: Namespace) -> Iterator[Row]:
    noise = torch.rand(1, 160, 160, 160)
    for x in (noise, (noise**4000 * 255).to(torch.uint8), noise > 0.99997):
        names = {kernel: f"{x.dtype} kernel {kernel}, against SciPy" for kernel in (7, 15, 31, 63)}
        ours = {
            name: partial(torch_volops.max_pool3d, x, kernel, 1, "same")
            for kernel, name in names.items()
        }
        times = race(ours, options.seconds * 2, rounds=10)
        for kernel, name in names.items():
            theirs = partial(ndimage.maximum_filter, x[0].numpy(), kernel, mode="nearest")
            torch.testing.assert_close(ours[name]()[0], torch.from_numpy(theirs()), rtol=0, atol=0)
            yield {
                "name": name,
                "ms": {"ours": times[name], "peer": milliseconds(theirs, options.seconds)},
            }
    formulations = {
        "ours": soft_skeleton.soft_skeleton,
        "peer": soft_skeleton.usual_soft_skeleton,
    }
    calls = {
        who: partial(soft_skeleton.with_gradient, skeleton_of, soft_skeleton.white_matter())
        for who, skeleton_of in formulations.items()
    }
    torch.testing.assert_close(calls["ours"](), calls["peer"]())
    yield {
        "name": "soft skeleton with gradient, against MONAI",
        "ms": {who: milliseconds(call, 2) for who, call in calls.items()},
    }


def describe(rows: list[Row]) -> str:
    lines = (
        [row["name"], *row["ms"].values(), row["ms"]["peer"] / row["ms"]["ours"]] for row in rows
    )
    return report.table(["case", "ours ms", "peer ms", "times faster"], lines)
