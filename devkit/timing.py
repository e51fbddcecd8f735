"""Times calls, on the CPU by the clock and on a GPU by events."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

Call = Callable[[], object]
Turn = Callable[[float], list[float]]  # takes seconds to spend, and gives milliseconds per call
Quartiles = list[float]


def _on_cpu(call: Call) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def _on_gpu(call: Call) -> float:
    torch.empty(256 << 20, dtype=torch.uint8, device="cuda").zero_()  # empties the L2 cache
    torch.cuda._sleep(2_000_000)  # Python queues the whole call while the GPU waits here
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end)


def sample(call: Call, seconds: float, device: str = "cpu") -> list[float]:
    """Times calls for about that long. The first only warms the caches, unless it is long."""
    once = _on_cpu if device == "cpu" else _on_gpu
    deadline = time.perf_counter() + seconds
    first = once(call)
    times = [first if first > 100 else once(call)]
    while time.perf_counter() < deadline:
        times.append(once(call))
    return times


def take_turns(turns: dict[str, Turn], seconds: float, rounds: int = 5) -> dict[str, Quartiles]:
    """Interleaves the contestants, so that a slow spell of the machine does not decide a ratio.

    A call that outlasts all of its time takes three turns, or one if it takes over five seconds.
    """
    medians: dict[str, list[float]] = {who: [] for who in turns}
    for done in range(rounds):
        for who, turn in turns.items():
            fastest = min(medians[who], default=0) / 1000
            if fastest < 5 and (done < 3 or fastest < seconds):
                time.sleep(0.005)  # the last contestant's threads stop spinning
                medians[who].append(statistics.median(turn(seconds / rounds)))
    return {
        who: [float(f"{q:.4g}") for q in statistics.quantiles(times * 2, method="inclusive")]
        for who, times in medians.items()
    }


def race(calls: dict[str, Call], seconds: float, device: str = "cpu") -> dict[str, Quartiles]:
    return take_turns(
        {who: partial(sample, call, device=device) for who, call in calls.items()}, seconds
    )


def milliseconds(call: Call, seconds: float = 0.2) -> float:
    return race({"": call}, seconds)[""][1]
