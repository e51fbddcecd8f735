"""The release workflow passes actionlint, and cibuildwheel finds one wheel for each system."""

import subprocess
import sys

from tools.build import conda
from tools.build.native import ROOT

WHEELS = {
    ("linux", "x86_64"): "cp312-manylinux_x86_64",
    ("linux", "aarch64"): "cp312-manylinux_aarch64",
    ("macos", "arm64"): "cp312-macosx_arm64",
    ("windows", "AMD64"): "cp312-win_amd64",
}


def main() -> None:
    home = conda.environment(ROOT / "build/actionlint", "actionlint")
    subprocess.run([home / "bin/actionlint"], cwd=ROOT, check=True)
    listing = [sys.executable, "-m", "cibuildwheel", "--print-build-identifiers"]
    for (system, machine), wheel in WHEELS.items():
        command = [*listing, "--platform", system, "--archs", machine]
        if (found := subprocess.check_output(command, cwd=ROOT, text=True).split()) != [wheel]:
            sys.exit(f"cibuildwheel would build {found}, not {wheel}")


if __name__ == "__main__":
    main()
