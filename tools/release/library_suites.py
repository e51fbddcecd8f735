"""scikit-image's and nilearn's own tests give under `volops run` what they give without it.

`python -m tools.release.library_suites [skimage] [nilearn]` runs each suite launched, with no least
size, and then runs plain whatever did not pass. Some tests would download data, so they run in a
network namespace of their own, which takes Linux's `unshare`. The logs go to build/suites/.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib import metadata, util
from pathlib import Path

from tools.build.native import ROOT

Outcomes = dict[str, str]

_LAUNCHER = [sys.executable, "-c", "from torch_volops._cli.command import main; exit(main())"]


def _skimage(folder: Path) -> Path:
    """Only its source distribution has the tests."""
    release = f"scikit-image=={metadata.version('scikit-image')}"
    fetch = [sys.executable, "-m", "unearth", "--no-binary", "--download", folder, release]
    subprocess.run(fetch, check=True, stdout=subprocess.DEVNULL)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder)
    return next(folder.glob("*/tests/skimage"))


def _nilearn(folder: Path) -> Path:
    return Path(util.find_spec("nilearn").origin).parent


def _outcomes(tests: Path, chosen: list[str], log: Path, *launcher: str) -> Outcomes:
    listing = log.with_suffix(".txt")
    listing.write_text("\n".join(f"{tests}/{name}" for name in chosen))
    pytest = [sys.executable, "-m", "pytest", "--numprocesses", "2", "--dist", "worksteal"]
    pytest += ["-c", os.devnull, "--rootdir", tests, "--confcutdir", tests, "-pno:cacheprovider"]
    pytest += ["--tb=no", "--disable-warnings", "-rpfEsxX", "--no-fold-skipped"]
    pytest += ["-ptools.release.seeding", "--continue-on-collection-errors", f"@{listing}"]
    command = ["unshare", "--map-root-user", "--net", *launcher, *pytest]
    # Both workers must collect the tests in one order.
    settings = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "_VOLOPS_ANY_SIZE": "1"}
    environment = os.environ | settings | {"PYTHONPATH": str(ROOT)}
    with log.open("w") as file:
        subprocess.run(command, cwd=log.parent, env=environment, stdout=file, stderr=file)
    return _read(tests, log)


def _read(tests: Path, log: Path) -> Outcomes:
    # An outcome, a test's name with any parameters in brackets, and perhaps a reason.
    line = rf"^([A-Z]+) \S*?{tests.name}/([^\s\[]+(?:\[.*?\])?)(?: - .*)?$"
    lines = re.findall(line, log.read_text(), re.MULTILINE)
    if not lines:
        sys.exit(f"no test ran; see {log}")
    return {name: outcome for outcome, name in lines}


def agrees(library: str) -> bool:
    folder = ROOT / "build/suites" / library
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    tests, log = (
        {"skimage": _skimage, "nilearn": _nilearn}[library](folder),
        folder / "launched.log",
    )
    launched = _outcomes(tests, [""], log, *_LAUNCHER, "run", "--report")
    doubted = [test for test, outcome in launched.items() if outcome != "PASSED"]
    plain = _outcomes(tests, doubted, folder / "plain.log") if doubted else {}
    differing = [test for test in doubted if plain.get(test) != launched[test]]
    for test in differing:
        print(f"{test}: {launched[test]} under volops run, but {plain.get(test)} without")
    (served,) = re.findall(r"accelerated (\d+) of", log.read_text())
    print(
        f"{library}: {len(launched) - len(doubted)} of {len(launched)} tests pass, "
        f"{len(differing)} differ, and {served} calls ran on our kernels"
    )
    return not differing and int(served) > 0


if __name__ == "__main__":
    sys.exit(not all([agrees(library) for library in sys.argv[1:] or ("skimage", "nilearn")]))
