"""Runs a program, and sums up the lines that _patching/tally.py writes in its every process."""

import signal
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from . import signals

Key = tuple[str, str]  # a function or a layer, and why it was left, which is "" if it was not


def run(path: str, arguments: list[str], environment: dict[str, str]) -> int:
    with TemporaryDirectory(prefix="volops-", ignore_cleanup_errors=True) as folder:
        calls = Path(folder, "calls")
        calls.touch()
        start = perf_counter()
        status = signals.run(path, arguments, environment | {"VOLOPS_REPORT": str(calls)})
        with calls.open() as lines:
            print(summary(lines, perf_counter() - start), file=sys.stderr, flush=True)
    if status < 0:  # end by the same signal
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    return status


class _Sum:
    calls, seconds = 0, 0.0


def summary(lines: Iterable[str], wall: float) -> str:
    functions, layers = defaultdict[Key, _Sum](_Sum), defaultdict[Key, _Sum](_Sum)
    processes = set()
    for line in lines:
        if line.endswith("\n"):  # a worker may still be writing the last
            process, name, layer, reason, seconds = line.split("\t")
            processes.add(process)
            total = layers[layer, reason] if layer and reason else functions[name, reason]
            total.calls += 1
            total.seconds += float(seconds)
    served = [total for (_, reason), total in functions.items() if not reason]
    every = [*functions.values(), *layers.values()]
    ours, both = (sum(total.seconds for total in totals) for totals in (served, every))
    rows = [f"\nvolops: the command took {wall:.2f} s."]
    rows += [f"{ours:9.2f} s in our kernels", f"{both - ours:9.2f} s left with the originals"]
    if both <= wall:
        rows.append(f"{wall - both:9.2f} s in imports, files and code that we do not replace")
    else:
        rows.append("Those are sums over processes and threads that ran side by side.")
    counts = (sum(total.calls for total in totals) for totals in (served, every))
    rows.append("We accelerated {} of {} calls. Processes: {}".format(*counts, len(processes)))
    ranked = sorted(functions.items(), key=lambda item: (bool(item[0][1]), -item[1].seconds))
    rows += _table("function", ranked, "left to the original: ")
    return "\n".join(rows + _table("layer that stayed with torch", list(layers.items()), ""))


def _table(title: str, totals: list[tuple[Key, _Sum]], preface: str) -> list[str]:
    if not totals:
        return []
    width = max(len(title), *(len(name) for (name, _), _ in totals))
    rows = [f"\n{title:{width}} {'calls':>8} {'seconds':>9}  outcome"]
    for (name, reason), total in totals:
        outcome = f"{preface}{reason[0].upper()}{reason[1:]}." if reason else "accelerated"
        rows.append(f"{name:{width}} {total.calls:8} {total.seconds:9.3f}  {outcome}")
    return rows
