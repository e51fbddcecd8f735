"""Runs the installed SciPy's own tests of ndimage on our functions, at every size."""

import os
import sys
from tempfile import TemporaryDirectory

import pytest


def main() -> int:
    os.environ.update(_VOLOPS_ANY_SIZE="1", OMP_NUM_THREADS="1")
    from torch_volops import ndimage
    from torch_volops._patching.tally import TALLY

    ndimage._enable_from_the_start()
    with TemporaryDirectory() as empty:  # so that our own settings of pytest do not apply
        options = ["-q", "-c", "/dev/null", "--rootdir", empty, *sys.argv[1:]]
        status = pytest.main([*options, "--pyargs", "scipy.ndimage"])
    served = sum(calls for (_, reason), calls in TALLY.items() if not reason)
    print(f"{served} of {TALLY.total()} calls of the served functions ran on our kernels")
    for (name, reason), calls in TALLY.most_common():
        if reason and calls > TALLY.total() / 100:
            print(f"{calls:8} of {name} did not, since {reason}")
    return status or not served


if __name__ == "__main__":
    sys.exit(main())
