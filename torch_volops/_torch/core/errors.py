"""Errors and warnings in torch's terms."""

import re

import torch

from ..._native import errors
from ..._native.errors import NO_MEMORY

_NOT_ALLOCATED = re.compile(r"torch_volops: torch could not allocate (\d+) bytes on (cuda:\d+)")


def warn(message: str) -> None:
    """A warning would break the graph that Dynamo is making."""
    if not torch.compiler.is_dynamo_compiling():
        errors.warn(f"torch_volops: {message}")


def with_torchs_type(error: RuntimeError) -> RuntimeError:
    """The stable ABI cannot throw torch's own error types."""
    if type(error) is not RuntimeError:
        return error
    if failed := _NOT_ALLOCATED.match(str(error)):
        # It does not tell us why either, and a GPU has other reasons than being full. So ask again.
        try:
            torch.empty(int(failed[1]), dtype=torch.uint8, device=failed[2])
        except RuntimeError as reason:
            return reason
        return torch.OutOfMemoryError(f"{error}: CUDA out of memory, beside the op's other arrays")
    return torch.OutOfMemoryError(str(error)) if str(error).startswith(NO_MEMORY) else error
