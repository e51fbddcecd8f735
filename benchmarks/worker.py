"""A process that times contestants on request.

Huge pages and enable() last for a process's life, so each such setting needs a process of its own.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import permutations
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch import Tensor

import torch_volops
from benchmarks.workload import Workload
from devkit import timing

Op = Callable[[Tensor], Tensor]


def train(call: Op, x: Tensor, grad: Tensor) -> Tensor:
    x = x.detach().requires_grad_()
    return torch.autograd.grad(call(x), x, grad)[0]


@contextmanager
def only_now_enabled() -> Iterator[None]:
    """After `enabled()`, torch's own calls would still pass through our overrides."""
    torch_volops.enable(cuda=True)
    yield
    torch_volops.disable()


def excerpt(result: Tensor) -> list[float]:
    """Evenly spread elements, by which another process can check the result."""
    result = result.to_dense()
    places = torch.linspace(0, result.numel() - 1, 4999, dtype=torch.float64).long()
    return result[torch.unravel_index(places, result.shape)].tolist()


def _torchs(op: str, args: dict[str, Any]) -> Op:
    from devkit.specs import torchs  # it names ops that an earlier commit's worker lacks

    return torchs(op, args)


def _deterministic(call: Callable[[], Tensor]) -> Tensor:
    torch.use_deterministic_algorithms(True)
    try:
        return call()
    finally:
        torch.use_deterministic_algorithms(False)


def forced(variant: str, call: Callable[[], Tensor], bars: bool = False) -> Tensor:
    from torch_volops._native import library  # an earlier commit's worker has none

    with library.forcing(variant, bars) as jobs:
        result = call()
        if not (jobs() or bars):
            raise RuntimeError("it cannot do this job, or there is none of that name")
    return result


def floor(x: Tensor, output: Tensor) -> timing.Call:
    """Reads as many bytes as the input and writes as many as the output, to warm memory."""
    if x.is_cpu:
        source, target = (torch.ones(t.nbytes // 4 + 1) for t in (x, output))
        return lambda: (source.sum(), target.fill_(1))
    half = torch.ones((x.nbytes + output.nbytes) // 8, device=x.device)
    return partial(torch.empty_like(half).copy_, half)


def training_floor(x: Tensor, grad: Tensor) -> timing.Call:
    """Reads the input and the gradient, and fills a fresh output and a fresh input gradient."""
    sources = [torch.ones(t.nbytes // 4 + 1, device=x.device) for t in (x, grad)]
    return lambda: [(read.sum(), torch.ones_like(like)) for read, like in permutations(sources)]


class Worker:
    def load(self, work: Workload, training: bool) -> None:
        self.calls: dict[str, timing.Call] = {}
        torch.cuda.empty_cache()  # the workers share one GPU
        self.work, (self.x, self.args) = work, work.operands()
        self.ours = partial(getattr(torch_volops, work.op), **self.args)
        self.output = self.ours(self.x)
        self.grad = work.gradient_for(self.output) if training else None

    def enter(self, who: str) -> list[float] | None:
        """Readies a contestant, and gives an excerpt of its result."""
        self.calls[who] = self._call(who)
        return None if who == "floor" else excerpt(self.calls[who]())

    def time(self, who: str, seconds: float) -> list[float]:
        return timing.sample(self.calls[who], seconds, self.work.device)

    def _call(self, who: str) -> Callable[[], Any]:
        x, grad, op = self.x, self.grad, self.work.op
        if who == "floor":
            return floor(x, self.output) if grad is None else training_floor(x, grad)
        if who in ("onnxruntime", "openvino"):
            from benchmarks import runtimes  # not needed, and not installed, for GPU runs

            return getattr(runtimes, f"in_{who}")(op, self.args, x, self.output.shape)
        if who == "deterministic":
            return partial(_deterministic, self._call("torch"))
        if "/" in who:
            return partial(forced, who, self._call("ours"))
        # oneDNN's backward needs the stride spelt out.
        args = ({"stride": self.args["kernel_size"]} if who == "onednn" else {}) | self.args
        call = eager = self.ours if who in ("ours", "earlier") else _torchs(op, args)
        if who == "compile":
            torch.compiler.reset()
            call = torch.compile(lambda x: eager(x), dynamic=False)
        if who == "onednn":  # a network would stay in oneDNN's layout, so converting is not timed
            x, grad = x.to_mkldnn(), None if grad is None else grad.to_mkldnn()
        return partial(call, x) if grad is None else partial(train, call, x, grad)


def serve(descriptor: int, threads: int) -> None:
    torch.set_num_threads(threads)
    connection, worker = Connection(descriptor), Worker()
    for method, *args in iter(connection.recv, None):
        try:
            connection.send(getattr(worker, method)(*args))
        except Exception as error:  # a peer may fail in any way, and is then listed
            connection.send(RuntimeError(f"{type(error).__name__}: {error}".splitlines()[0][:160]))
