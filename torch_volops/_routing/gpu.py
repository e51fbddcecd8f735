"""Whether a call on a GPU is worth routing, and safe to."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from torch import Tensor

from .._checks import check
from .._core import library
from .._core.errors import warn

# A route costs about 20 us of Python, and over 100 us in training. Torch needs 40 us and 200 us for
# this many elements, at an estimated 1 TB/s. No GPU has timed them.
LEAST_ELEMENTS = 2**23
LEAST_ELEMENTS_IN_TRAINING = 2**24

_thread = threading.local()
_verdicts: dict[tuple[str, str], bool] = {}


def is_checking() -> bool:
    """Whether this thread compares us with torch, and so needs torch's own kernels."""
    return hasattr(_thread, "checks")


def _compare(name: str, device: str) -> None:
    _thread.checks = True
    # The caller may be autograd's own thread for this device, which then cannot serve us.
    with torch.autograd.set_multithreading_enabled(False):
        check(name, device)


def _agrees_with_torch(name: str, device: str) -> bool:
    # A fresh thread has none of the caller's modes and transforms.
    with ThreadPoolExecutor(1) as pool:
        error = pool.submit(_compare, name, device).exception()
    if error:
        warn(f"enable() leaves {name} on {device} to torch, because its check failed: {error}")
    return error is None


@cache
def _say_how_to_rebuild() -> None:
    warn(f"enable() leaves CUDA tensors to torch. {library.cuda_obstacle}")


def _pays(name: str, input: Tensor, elements: int) -> bool:
    if torch.are_deterministic_algorithms_enabled():
        return True  # torch may have no kernel at all
    training = input.requires_grad and torch.is_grad_enabled()
    if training and name == "grid_sample3d":
        return False  # integer atomics are probably 2x to 5x behind torch's float ones
    least = LEAST_ELEMENTS_IN_TRAINING if training else LEAST_ELEMENTS
    return type(elements) is not int or elements >= least


def admits(name: str, input: Tensor, elements: int) -> bool:
    """`name` is the route's check, and `elements` counts the larger of its input and output."""
    if library.cuda_obstacle:
        _say_how_to_rebuild()
        return False
    if not _pays(name, input, elements):
        return False
    key = name, str(input.device)
    if key not in _verdicts:
        if input.is_cuda and torch.cuda.is_current_stream_capturing():
            return False
        _verdicts[key] = _agrees_with_torch(*key)
    return _verdicts[key]
