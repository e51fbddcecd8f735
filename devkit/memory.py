"""The peak resident memory of a call, on Linux."""

import ctypes
import re
from collections.abc import Callable
from pathlib import Path


def _status_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_megabytes(call: Callable[[], object]) -> float:
    """How far resident memory rises during the call. It counts scratch that torch cannot see."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_megabytes("VmRSS")
    call()
    return _status_megabytes("VmHWM") - before
