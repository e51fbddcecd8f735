"""Runs Python against a specially built copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.build.native import ROOT


def stage_package(directory: Path) -> Path:
    """Copies the package's Python files, and returns the folder that its libraries belong in."""
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    return shutil.copytree(
        ROOT / "torch_volops", directory / "torch_volops", ignore=ignored, dirs_exist_ok=True
    )


def run_staged(directory: Path, *args: str, **environment: str) -> None:
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    subprocess.run([sys.executable, *args], cwd=directory, env=environment, check=True)
