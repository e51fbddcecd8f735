"""Reports the build, and runs every check on each device."""

import platform
from itertools import product

import torch

from .. import __version__
from .._native.library import instruction_set
from .checks import CHECKS, check
from .core import library


def main() -> int:
    devices = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    print(
        f"torch_volops {__version__}, torch {torch.__version__}, Python {platform.python_version()}"
    )
    print(f"CPU: {instruction_set()} kernels, {torch.get_num_threads()} threads")
    print(f"CUDA: {library.cuda_obstacle or f'kernels loaded, {len(devices) - 1} GPUs visible'}")
    failures = 0
    for device, name in product(devices, CHECKS):
        try:
            check(name, device)
            print(f"{device:8}{name:28}ok")
        except (AssertionError, RuntimeError) as error:
            failures += 1
            print(f"{device:8}{name:28}FAILED: {error}")
    return 1 if failures else 0
