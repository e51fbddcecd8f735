"""Times calls, on the CPU by the clock and on a GPU by events."""

import math
import time
from collections.abc import Callable

import torch


def _on_cpu(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _on_gpu(call: Callable[[], object]) -> float:
    # Overwriting this much empties the L2 cache, and lets the host run ahead of the device.
    torch.empty(256 << 20, dtype=torch.uint8, device="cuda").zero_()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000


def milliseconds(
    call: Callable[[], object], budget: float = 0.2, device: str = "cpu", calls: int = 2
) -> float:
    """The fastest of at least `calls` calls in about `budget` seconds. Noise only adds time."""
    once = _on_cpu if device == "cpu" else _on_gpu
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < calls or time.perf_counter() < deadline:
        times.append(once(call))
    return min(times) * 1000


def race(
    calls: dict[str, Callable[[], object]], budget: float, device: str = "cpu", rounds: int = 8
) -> dict[str, float]:
    """Times the calls in turns, so that one slow spell of the machine does not decide a ratio.

    A call that outlasts the whole budget takes only two turns.
    """
    best = dict.fromkeys(calls, math.inf)
    for turn in range(rounds):
        for who, call in calls.items():
            if turn < 2 or best[who] < budget * 1000:
                best[who] = min(best[who], milliseconds(call, budget / rounds, device, calls=1))
    return best
