"""Runs code in a fresh interpreter."""

import os
import subprocess
import sys
import textwrap


def python(*args, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, args)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def run_code(code, **environment):
    return python("-c", textwrap.dedent(code), **environment)
