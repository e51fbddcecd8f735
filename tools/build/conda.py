"""Fetches programs from conda-forge, with micromamba."""

import subprocess
from pathlib import Path


def environment(home: Path, *packages: str) -> Path:
    if not home.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", home, *packages], check=True)
    return home
