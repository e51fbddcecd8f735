"""Runs code in a fresh interpreter."""

import os
import re
import subprocess
import sys
import textwrap


def python(*args, **environment):
    """Small inputs reach our kernels there, or most tests would only test the originals."""
    done = subprocess.run(
        [sys.executable, *map(str, args)],
        env=os.environ | {"_VOLOPS_ANY_SIZE": "1"} | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def run_code(code, **environment):
    return python("-c", textwrap.dedent(code), **environment)


def path_with(folder):
    """A PYTHONPATH that keeps the present one, where the package under test may be."""
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


VOLOPS = [sys.executable, "-c", "from torch_volops._cli.command import main; exit(main())"]


def launch(*args, **environment):
    """Under `volops run --report`, as users run it. Gives the process, and its served calls."""
    environment.setdefault("_VOLOPS_ANY_SIZE", "0")
    done = python(*VOLOPS[1:], "run", "--report", *args, **environment)
    rows = re.findall(r"^(\S+) +(\d+) +[\d.]+  accelerated$", done.stderr, re.MULTILINE)
    return done, {name: int(calls) for name, calls in rows}
