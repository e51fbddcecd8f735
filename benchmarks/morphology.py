"""Large windows against SciPy, and the soft skeleton against its usual torch formulation."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import torch
from scipy import ndimage

import torch_volops
from benchmarks import report
from benchmarks.contest import Row
from benchmarks.timing import milliseconds
from examples import soft_skeleton


def measure(options: Namespace) -> Iterator[Row]:
    noise = torch.rand(1, 160, 160, 160)
    for x in (noise, (noise**4000 * 255).to(torch.uint8), noise > 0.99997):
        for kernel in (7, 15, 31, 63):
            ours = partial(torch_volops.max_pool3d, x, kernel, 1, "same")
            theirs = partial(ndimage.maximum_filter, x[0].numpy(), kernel, mode="nearest")
            torch.testing.assert_close(ours()[0], torch.from_numpy(theirs()), rtol=0, atol=0)
            times = {
                "ours": milliseconds(ours, options.seconds),
                "peer": milliseconds(theirs, options.seconds),
            }
            yield {"name": f"{x.dtype} kernel {kernel}, against SciPy", "ms": times}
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
