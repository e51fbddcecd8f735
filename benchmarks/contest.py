"""Checks one workload and times it beside its peers, each under both of torch's allocators."""

import atexit
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Collection, Iterator
from functools import cache, partial
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks.worker import excerpt, train
from benchmarks.workload import Workload
from devkit import timing
from devkit.specs import ours, torchs

Row = dict[str, Any]
ROOT = Path(__file__).parents[1]
LAYOUTS = ("ncdhw", "channels-last")
PEERS = ("torch", "compile", "onednn", "onnxruntime", "openvino")
HUGE = "+huge"  # marks a timing under THP_MEM_ALLOC_ENABLE=1
_IN_ONNX = ("max_pool3d", "avg_pool3d", "upsample_nearest3d", "upsample_trilinear3d")
_IN_ONNX += ("replication_pad3d", "reflection_pad3d")


class Remote:
    """A worker process, which imports the package from `tree`."""

    def __init__(self, tree: Path, enabled: bool, huge: bool, threads: int) -> None:
        self.connection, theirs = Pipe()
        code = (
            f"import sys; sys.path.insert(0, {str(tree)!r}); import torch_volops; sys.path.pop(0);"
            f"from benchmarks.worker import serve; serve({theirs.fileno()}, {threads})"
        )
        settings = {
            "THP_MEM_ALLOC_ENABLE": str(int(huge)),
            "VOLOPS_ENABLE": str(int(enabled)),
            "VOLOPS_ENABLE_CUDA": "1",
        }
        command = [sys.executable, "-W", "ignore", "-c", code]
        subprocess.Popen(command, cwd=ROOT, env=os.environ | settings, pass_fds=[theirs.fileno()])
        theirs.close()
        atexit.register(self.connection.send, None)

    def ask(self, *request: Any) -> Any:
        self.connection.send(request)
        answer = self.connection.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer


_remote = cache(Remote)


@cache
def _built(commit: str) -> Path:
    tree = ROOT / "build/earlier" / commit
    tree.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
    subprocess.run([sys.executable, "-m", "tools.build.package"], cwd=tree, check=True)
    return tree


def _expected(work: Workload, training: bool) -> tuple[list[float], float]:
    """Checks all of our result against torch's. Gives an excerpt, and the error peers may have."""

    def widened(value: Any) -> Any:  # torch sums half types in half precision
        return value.float() if torch.is_tensor(value) and value.itemsize <= 2 else value

    x, args = work.operands()
    mine = ours(work.op, args)
    theirs = torchs(work.op, {name: widened(value) for name, value in args.items()})
    actual: Tensor = mine(x)
    if training:
        grad = work.gradient_for(actual)
        actual, expected = train(mine, x, grad), train(theirs, widened(x), widened(grad))
    else:
        expected = theirs(widened(x))
    rounding = 1e-2 if work.dtype.itemsize == 2 else 1e-4
    tolerance = rounding if training or "avg" in work.op or "linear" in work.op else 0
    torch.testing.assert_close(widened(actual), expected, rtol=tolerance, atol=tolerance * 10)
    return excerpt(expected), 10 * rounding * max(expected.abs().max().item(), 1)


def _contestants(work: Workload, peers: Collection[str], training: bool) -> list[str]:
    plain = work.device == "cpu" and work.dtype == torch.float32 and not work.sliced
    in_runtimes = plain and work.layout == "ncdhw" and not training and work.op in _IN_ONNX
    offered = {
        "compile": True,
        "enabled": True,
        "onednn": plain and work.layout != "fortran" and work.op in ("max_pool3d", "avg_pool3d"),
        "onnxruntime": in_runtimes,
        "openvino": in_runtimes,
    }
    names = ["ours", "torch", *(who for who in peers if offered.get(who)), "floor"]
    return names + ["deterministic"] * (work.device == "cuda")


def _race(work: Workload, options: Namespace, peers: Collection[str], training: bool) -> Row:
    expected, allowed = _expected(work, training)
    turns: dict[str, timing.Turn] = {}
    failed, loaded = {}, set()
    asked_for = ["earlier"] * bool(options.against) + [options.variant] * bool(options.variant)
    for who in _contestants(work, peers, training) + asked_for:
        own_memory = who in ("onnxruntime", "openvino") or (who == "floor" and not training)
        for huge in [False] if own_memory or work.device == "cuda" else [False, True]:
            tree = _built(options.against) if who == "earlier" else ROOT
            remote = _remote(tree, who == "enabled", huge, options.threads)
            try:
                if remote not in loaded:
                    remote.ask("load", work, training)
                    loaded.add(remote)
                result = remote.ask("enter", who) or expected
                error = max(abs(a - b) for a, b in zip(result, expected, strict=True))
                if not error <= allowed:
                    raise RuntimeError(f"its result is off by {error:.3g}")
                turns[who + HUGE * huge] = partial(remote.ask, "time", who)
            except RuntimeError as failure:
                if who == "ours":
                    raise
                failed[who] = str(failure)
    return {"ms": timing.take_turns(turns, options.seconds), "failed": failed}


def run(
    work: Workload,
    options: Namespace,
    peers: Collection[str],
    passes: Collection[str] = ("forward", "training"),
) -> Iterator[Row]:
    for name in passes:
        if name == "forward" or work.dtype.is_floating_point:
            labels = {**vars(work), "dtype": str(work.dtype).removeprefix("torch."), "pass": name}
            yield labels | _race(work, options, peers, name == "training")
