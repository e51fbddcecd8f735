"""Parses `volops ...`, and starts a program whose every Python process loads our hooks."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from . import report, signals

USAGE = """\
usage: volops run [--report] [--cuda] COMMAND [ARGUMENTS]
       volops run [--report] [--cuda] script.py [ARGUMENTS]
       volops run [--report] [--cuda] -m MODULE [ARGUMENTS]
       volops check

run       runs a program unchanged, with its volumetric work on the kernels of torch_volops
--report  ends with a table of the calls that were served, and of those that were not
--cuda    serves CUDA tensors too, though those kernels have never run on a GPU
check     reports the build, and checks each op against torch on each device"""


def main() -> int:
    match sys.argv[1:]:
        case [] | ["check"]:
            from .._torch.self_check import main as check

            return check()
        case ["-h" | "--help"] | ["run", "-h" | "--help"]:
            print(USAGE)
            return 0
        case ["run", *words]:
            options = list(takewhile(("--report", "--cuda").__contains__, words))
            program, environment = _program(words[len(options) :]), _environment()
            if "--cuda" in options:
                environment["VOLOPS_ENABLE_CUDA"] = "1"
            if "--report" in options:
                return _run_and_report(*program, environment)
            _become(*program, environment)
    _fail(USAGE, 2)


def _fail(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def _program(words: list[str]) -> tuple[str, list[str]]:
    """The file to execute, and its arguments from the name on."""
    words = words[1:] if words[:1] == ["--"] else words
    if not words or words[0].startswith("--"):
        _fail(USAGE, 2)
    if words[0].startswith("-") or (words[0].endswith(".py") and os.path.exists(words[0])):
        return sys.executable, [sys.executable, *words]
    # Our own environment need not be activated.
    folders = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    path = shutil.which(words[0], path=folders)
    if path is None:
        _fail(f"volops: found no Python script or executable command named {words[0]!r}", 127)
    return path, words


def _environment() -> dict[str, str]:
    folders = [str(Path(__file__).parent / "startup"), os.environ.get("PYTHONPATH", "")]
    # Without huge pages, torch's large results cost more in page faults than in work.
    defaults = {"THP_MEM_ALLOC_ENABLE": "1"}
    return defaults | os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}


def _become(path: str, arguments: list[str], environment: dict[str, str]) -> NoReturn:
    if sys.platform == "win32":  # there, exec returns to the shell at once
        sys.exit(_run(path, arguments, environment))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(path, arguments, environment)
    except OSError as error:
        _fail(f"volops: cannot execute {path}: {error.strerror}", 126)


def _run(path: str, arguments: list[str], environment: dict[str, str]) -> int:
    def start(prepare: Callable[[], object] | None) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                arguments, executable=path, env=environment, close_fds=False, preexec_fn=prepare
            )
        except OSError as error:
            _fail(f"volops: cannot execute {path}: {error.strerror}", 126)

    return signals.wait_for(start)


def _run_and_report(path: str, arguments: list[str], environment: dict[str, str]) -> int:
    with TemporaryDirectory(prefix="volops-", ignore_cleanup_errors=True) as folder:
        calls = Path(folder, "calls")
        calls.touch()
        status = _run(path, arguments, environment | {"VOLOPS_REPORT": str(calls)})
        with calls.open() as lines:
            print(report.table(lines), file=sys.stderr, flush=True)
    if status < 0:  # end by the same signal
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    return status
