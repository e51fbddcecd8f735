"""Gives a call to us or to the original, and keeps count for `volops run --report`."""

import os
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

# Calls by the function's name and why they were left to the original, which is "" if they were not.
TALLY = Counter[tuple[str, str]]()
REPORT = os.environ.get("VOLOPS_REPORT")
# A call costs up to 0.2 ms before its kernels, in which the originals do about this many voxels.
# The private switch lets other libraries' own tests, whose inputs are small, reach our kernels.
LEAST_VOXELS = 0 if os.environ.get("_VOLOPS_ANY_SIZE") == "1" else 1 << 15


class Unserved(Exception):
    """Says why a call is not ours. It is also how the original gets to raise its own errors."""


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Unserved(otherwise)


class _Thread(threading.local):
    recorded = 0.0  # seconds
    layer = ""  # of a network, while it is called


thread = _Thread()


def clock() -> float:
    """Stands still during recorded calls, so a call's time leaves out that of calls within it."""
    return perf_counter() - thread.recorded


def record(name: str, reason: str, start: float) -> None:
    """`start` is from clock()."""
    TALLY[name, reason] += 1
    if REPORT:
        seconds = clock() - start
        thread.recorded += seconds
        # At once, since pools kill their workers. The file is gone if the launcher has ended.
        with suppress(OSError), open(os.open(REPORT, os.O_WRONLY | os.O_APPEND), "w") as file:
            file.write(f"{os.getpid()}\t{name}\t{thread.layer}\t{reason}\t{seconds:.7f}\n")


def serve_or_leave(name: str, ours: Callable[[], Any], original: Callable[[], Any]) -> Any:
    """`ours` raises Unserved, before it has changed anything, to leave the call."""
    start, reason = clock(), ""
    try:
        result = ours()
    except Unserved as unserved:
        reason = str(unserved)
    if reason:  # outside the handler, which would hold our temporaries and show in tracebacks
        result = original()
    record(name, reason, start)
    return result
