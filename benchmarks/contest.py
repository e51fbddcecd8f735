"""Checks one workload and times it beside its peers."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from benchmarks import equivalents
from benchmarks.timing import race

Row = dict[str, Any]
LAYOUTS = ("ncdhw", "channels-last")
PEERS = ("torch", "compile", "onnxruntime")


@dataclass
class Workload:
    name: str
    op: str
    args: dict[str, Any]
    shape: list[int]
    layout: str = "ncdhw"
    dtype: torch.dtype = torch.float32
    sliced: bool = False
    device: str = "cpu"

    def arranged(self, x: Tensor) -> Tensor:
        last = torch.channels_last_3d if x.dim() == 5 else torch.channels_last
        return x.contiguous(
            memory_format=torch.contiguous_format if self.layout == "ncdhw" else last
        )

    def operands(self) -> tuple[Tensor, dict[str, Any]]:
        torch.manual_seed(0)
        shape, args = list(self.shape), dict(self.args)
        shape[2] += self.sliced
        x = torch.randn(shape, device=self.device)
        x = self.arranged((x if self.dtype.is_floating_point else x.abs() * 40).to(self.dtype))
        x = x[:, :, 1:] if self.sliced else x
        if self.op.startswith("fractional"):
            # Coarse samples, because torch evaluates windows in the input's dtype.
            samples = torch.randint(8, (*shape[:2], len(shape) - 2), device=self.device) / 8
            args["_random_samples"] = samples.to(
                self.dtype if self.dtype.is_floating_point else torch.float32
            )
        if self.op == "max_unpool3d":
            unpooled = torch.randn(
                *shape[:2], *(n * args["kernel_size"] for n in x.shape[2:]), device=self.device
            )
            args["indices"] = self.arranged(
                torch.nn.functional.max_pool3d(unpooled, args["kernel_size"], return_indices=True)[
                    1
                ]
            )
        return x, args


def _train(call: equivalents.Op, x: Tensor, grad: Tensor) -> Tensor:
    x = x.detach().requires_grad_()
    return torch.autograd.grad(call(x), x, grad)[0]


def _deterministic(call: Callable[[], Tensor]) -> Tensor:
    torch.use_deterministic_algorithms(True)
    try:
        return call()
    finally:
        torch.use_deterministic_algorithms(False)


def _floor(x: Tensor, output: Tensor) -> Callable[[], object]:
    """Reads as many bytes as the input and writes as many as the output, to warm memory."""
    source, target = (torch.ones(t.nbytes // 4 + 1, device=x.device) for t in (x, output))
    if x.is_cpu:
        return lambda: (source.sum(), target.fill_(1))
    half = torch.ones((x.nbytes + output.nbytes) // 8, device=x.device)
    return partial(torch.empty_like(half).copy_, half)


def _check(
    work: Workload, x: Tensor, args: dict[str, Any], output: Tensor, grad: Tensor | None
) -> None:
    """Compares with torch in float32 or float64, since torch sums half types in half precision."""
    wide = torch.float64 if work.dtype == torch.float64 else torch.float32
    wide_args = {
        k: v.to(wide) if torch.is_tensor(v) and v.is_floating_point() else v
        for k, v in args.items()
    }
    theirs = equivalents.torchs(work.op, wide_args)
    rounding = 1e-2 if work.dtype.itemsize == 2 else 1e-4
    tolerance = rounding if "avg" in work.op or "trilinear" in work.op else 0
    torch.testing.assert_close(output.to(wide), theirs(x.to(wide)), rtol=tolerance, atol=tolerance)
    if grad is not None:
        actual = _train(equivalents.ours(work.op, args), x, grad).to(wide)
        expected = _train(theirs, x.to(wide), grad.to(wide))
        torch.testing.assert_close(actual, expected, rtol=rounding, atol=rounding * 10)


def _runs(call: Callable[[], object]) -> bool:
    """Torch refuses some dtypes, and some ops under the deterministic flag."""
    try:
        call()
    except RuntimeError:
        return False
    return True


def run(
    work: Workload,
    peers: Collection[str],
    budget: float,
    passes: Collection[str] = ("forward", "training"),
) -> Iterator[Row]:
    x, args = work.operands()
    calls = {"ours": equivalents.ours(work.op, args), "torch": equivalents.torchs(work.op, args)}
    output = calls["ours"](x)
    grad = torch.randn_like(output) if work.dtype.is_floating_point else None
    _check(work, x, args, output, grad)
    if "compile" in peers:
        torch.compiler.reset()
        calls["compile"] = torch.compile(lambda x: calls["torch"](x), dynamic=False)

    for name in passes:
        if name == "training" and grad is None:
            continue
        entrants = {
            who: partial(call, x) if name == "forward" else partial(_train, call, x, grad)
            for who, call in calls.items()
        }
        if x.is_cuda:
            entrants["deterministic"] = partial(_deterministic, entrants["torch"])
        if name == "forward":
            entrants["floor"] = _floor(x, output)
            if (
                "onnxruntime" in peers
                and x.is_cpu
                and x.is_contiguous()
                and x.dtype == torch.float32
            ):
                from benchmarks import onnx_peer  # not needed, and not installed, for GPU runs

                if session := onnx_peer.build(work.op, args, x, output.shape):
                    entrants["onnxruntime"] = session
        entrants["ours"]()  # warms up, as _runs() does the others
        entrants = {who: call for who, call in entrants.items() if who == "ours" or _runs(call)}
        times = race(entrants, budget, work.device)
        yield {
            "name": work.name,
            "op": work.op,
            "args": work.args,
            "shape": work.shape,
            "sliced": work.sliced,
            "dtype": str(work.dtype).removeprefix("torch."),
            "layout": work.layout,
            "pass": name,
            "ms": times,
        }
