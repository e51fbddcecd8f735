"""Runs a program, and sums up the lines that _patching/tally.py writes in its every process."""

import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from . import signals


def run(path: str, arguments: list[str], environment: dict[str, str]) -> int:
    with TemporaryDirectory(prefix="volops-", ignore_cleanup_errors=True) as folder:
        calls = Path(folder, "calls")
        calls.touch()
        status = signals.run(path, arguments, environment | {"VOLOPS_REPORT": str(calls)})
        with calls.open() as lines:
            print(table(lines), file=sys.stderr, flush=True)
    if status < 0:  # end by the same signal
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    return status


def table(lines: Iterable[str]) -> str:
    calls = Counter[tuple[str, str]]()
    seconds = defaultdict[tuple[str, str], float](float)
    processes = set()
    for line in lines:
        if line.endswith("\n"):  # a worker may still be writing the last
            process, name, reason, duration = line.split("\t")
            processes.add(process)
            calls[name, reason] += 1
            seconds[name, reason] += float(duration)
    served = sum(count for (_, reason), count in calls.items() if not reason)
    rows = [f"\nvolops: served {served} of {calls.total()} calls. Processes: {len(processes)}"]
    if calls:
        width = max(len(name) for name, _ in calls)
        rows.append(f"{'function':{width}} {'calls':>8} {'seconds':>9}  outcome")
        for key in sorted(calls, key=lambda key: (bool(key[1]), -seconds[key])):
            outcome = f"left to the original: {key[1]}" if key[1] else "served"
            rows.append(f"{key[0]:{width}} {calls[key]:8} {seconds[key]:9.3f}  {outcome}")
    return "\n".join(rows)
