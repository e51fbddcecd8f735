"""Runs the installed SciPy's own tests of ndimage on our functions, at every size."""

import sys
from tempfile import TemporaryDirectory

import pytest
import torch

from torch_volops import ndimage
from torch_volops._patching.tally import TALLY
from torch_volops.ndimage._serving import Replacement


def main() -> int:
    torch.set_num_threads(1)
    Replacement.least = 0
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
