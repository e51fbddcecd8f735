"""Waits for a program, and passes on each signal that has not reached it already.

A signal to the process group, as from a key or a scheduler, reaches the program by itself, and
nothing tells the launcher how its own copy was sent. So an idle witness stands in the same group:
what it has received too is not passed on.
"""

import os
import signal
import sys
import time
from functools import partial
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

_FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")
_SPREAD = 0.05  # seconds. Some schedulers signal one process after another
# Its command line must not match one that a `pkill -f volops` aims at.
_WITNESS = """
import os, signal, time
heard = {}
for number in signal.pthread_sigmask(signal.SIG_BLOCK, []):
    signal.signal(number, lambda number, frame: heard.update({number: time.monotonic()}))
signal.pthread_sigmask(signal.SIG_SETMASK, [])
while asked := os.read(0, 1):
    os.write(1, bytes([time.monotonic() - heard.pop(asked[0], -1e9) < 2]))
"""


def run(path: str, arguments: list[str], environment: dict[str, str]) -> int:
    start: Any = partial(Popen, arguments, executable=path, env=environment, close_fds=False)
    if sys.platform == "win32":  # the console tells the program itself
        program = start()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return program.wait()
    awaited = {signal.SIGCHLD, *(signal.Signals[name] for name in _FORWARDED)}
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS would drop it, though it is blocked
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    program = start(preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, before))
    command = [sys.executable, "-ISc", _WITNESS]
    with Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as witness:
        while program.poll() is None:
            number = signal.sigwait(awaited)
            if number != signal.SIGCHLD and not _has_reached(program, witness, number):
                program.send_signal(number)
    return program.returncode


def _has_reached(program: Popen[bytes], witness: Popen[bytes], number: int) -> bool:
    time.sleep(_SPREAD)
    assert witness.stdin and witness.stdout
    try:
        witness.stdin.write(bytes([number]))
        return witness.stdout.read(1) == b"\1" and os.getpgid(program.pid) == os.getpgrp()
    except OSError:  # one of them has ended
        return False
