"""Adds releases of other libraries to those that our adapters serve, if the tests pass on them.

`python -m tools.release.support monai==1.6.3 ...` installs each beside the environment, and runs
its adapter's tests. If they pass, it records the release, and widens its range in extras and docs.
"""

import json
import os
import re
import subprocess
import sys

from packaging.version import Version

from devkit.releases import ROOT, installed
from torch_volops._patching.releases import KNOWN, LIBRARIES

_NNUNET = [
    "tests/adapters/test_nnunet.py",
    "tests/adapters/test_nnunet_prediction.py",
    "tests/slow/test_nnunet_commands.py",
    "-k",
    "not totalsegmentator",
]
TESTS = {
    "scipy": ["tests/ndimage/test_ndimage.py", "tests/ndimage/test_ndimage_enable.py"],
    "skimage": ["tests/adapters/test_skimage.py"],
    "monai": ["tests/adapters/test_monai_adapter.py"],
    **dict.fromkeys(["nnunetv2", "batchgenerators", "batchgeneratorsv2", "acvl_utils"], _NNUNET),
    "totalsegmentator": [
        "tests/adapters/test_totalsegmentator.py",
        "tests/slow/test_nnunet_commands.py::test_totalsegmentator",
    ],
}
_DIGEST = "from torch_volops._patching.releases import LIBRARIES; print(LIBRARIES[{!r}].digest())"


def _widen(distribution: str, versions: list[str]) -> None:
    for path in (ROOT / "pyproject.toml", ROOT / "docs/commands.md"):
        stated = rf"\b{distribution}>=[\d.]+,<=[\d.]+"
        path.write_text(
            re.sub(stated, f"{distribution}>={versions[0]},<={versions[-1]}", path.read_text())
        )


def add(release: str) -> bool:
    name, version = release.split("==")
    (library,) = (one for one in LIBRARIES.values() if one.distribution.lower() == name.lower())
    environment = os.environ | {"PYTHONPATH": str(installed(release))}
    probe = [sys.executable, "-c", _DIGEST.format(library.package)]
    digest = subprocess.check_output(probe, env=environment, text=True).strip()
    before, passed = KNOWN.read_text(), False
    known = json.loads(before)
    releases = known[library.distribution] | {version: digest}
    versions = sorted(releases, key=Version)
    known[library.distribution] = {one: releases[one] for one in versions}
    KNOWN.write_text(json.dumps(known, indent=2) + "\n")
    try:
        tests = [sys.executable, "-m", "pytest", "--exitfirst", *TESTS[library.package]]
        passed = subprocess.run(tests, env=environment, check=False).returncode == 0
    finally:
        if passed:
            _widen(library.distribution, versions)
        else:
            KNOWN.write_text(before)
    print(f"{release} {'is now supported' if passed else 'failed, and stays out'}", flush=True)
    return passed


if __name__ == "__main__":
    outcomes = [add(release) for release in sys.argv[1:]]
    sys.exit(not outcomes or not all(outcomes))
