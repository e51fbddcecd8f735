"""Other releases of the libraries that our adapters serve, each in a folder of its own."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]


def installed(release):
    """The folder to put first on PYTHONPATH, for a release such as "monai==1.3.2"."""
    folder = ROOT / "build/releases" / sys.implementation.cache_tag / release
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            install = [
                "install",
                "--quiet",
                "--no-deps",
                "--no-compile",
                "--target",
                f"{scratch}/new",
            ]
            subprocess.run([sys.executable, "-m", "pip", *install, release], check=True)
            Path(scratch, "new").rename(folder)
    return folder
