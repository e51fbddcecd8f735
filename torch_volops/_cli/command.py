"""Parses `volops ...`, and starts a program whose every Python process loads our hooks."""

# What `volops run script.py` does not need is imported later, since that would double its delay.
from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

USAGE = """\
usage: volops run [--report] [--cuda] COMMAND [ARGUMENTS]
       volops run [--report] [--cuda] script.py [ARGUMENTS]
       volops run [--report] [--cuda] -m MODULE [ARGUMENTS]
       volops check
       volops --version

run       runs a program unchanged, with its volumetric work on the kernels of torch_volops
--report  ends with the time in our kernels, and with what was left to the originals and why
--cuda    accelerates CUDA tensors too, though those kernels have never run on a GPU
check     reports the build, and checks each op against torch on each device"""


def main() -> int:
    match sys.argv[1:]:
        case [] | ["check"]:
            return __import__("torch_volops._torch.self_check", fromlist=["main"]).main()
        case ["-h" | "--help"] | ["run", "-h" | "--help"]:
            print(USAGE)
            return 0
        case ["--version"]:
            from .. import __version__

            print(f"volops {__version__}")
            return 0
        case ["run", *words]:
            options = set()
            while words[:1] in (["--report"], ["--cuda"]):
                options.add(words.pop(0))
            (path, arguments), environment = _program(words), _environment()
            if "--cuda" in options:
                environment["VOLOPS_ENABLE_CUDA"] = "1"
            try:
                return _start(path, arguments, environment, "--report" in options)
            except OSError as error:
                _fail(f"volops: cannot execute {path}: {error.strerror}", 126)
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
    import shutil
    import sysconfig

    # Our own environment need not be activated.
    folders = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    path = shutil.which(words[0], path=folders)
    if path is None:
        _fail(f"volops: found no Python script or executable command named {words[0]!r}", 127)
    return path, words


def _environment() -> dict[str, str]:
    folders = [os.path.join(os.path.dirname(__file__), "startup"), os.environ.get("PYTHONPATH", "")]
    # Without huge pages, torch's large results cost more in page faults than in work.
    defaults = {"THP_MEM_ALLOC_ENABLE": "1"}
    return defaults | os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}


def _start(path: str, arguments: list[str], environment: dict[str, str], reports: bool) -> int:
    if reports or sys.platform == "win32":  # there, exec returns to the shell at once
        from . import report, signals

        return (report.run if reports else signals.run)(path, arguments, environment)
    import signal

    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    os.execve(path, arguments, environment)
