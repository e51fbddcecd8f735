"""Looks up torch's private names, so that a release without one costs only what needs it."""

import pkgutil
from typing import Any

import torch

from ..._native.errors import warn

MISSING: list[str] = []


def find(path: str, loss: str, stand_in: Any = None) -> Any:
    """`path` is "module:name". `loss` says what happens if the stand-in has to serve."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        MISSING.append(path)
        name = path.replace(":", ".")
        warn(f"torch_volops: torch {torch.__version__} has no {name}, so {loss}")
        return stand_in
