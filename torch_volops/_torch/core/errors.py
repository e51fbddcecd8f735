"""What our errors mean. The native code words its messages by the same markers."""

import re
import warnings
from typing import NoReturn

import torch

# Only argument checks use this, so enable() can leave such a call to torch and hide nothing else.
REFUSED = "torch_volops: invalid argument: "
_NO_MEMORY = "torch_volops: CPU out of memory."
_NOT_ALLOCATED = re.compile(r"torch_volops: torch could not allocate (\d+) bytes on (cuda:\d+)")


def refuse(kind: type[Exception], message: str) -> NoReturn:
    raise kind(REFUSED + message)


def warn(message: str) -> None:
    """A warning would break the graph that Dynamo is making."""
    if not torch.compiler.is_dynamo_compiling():
        warnings.warn(f"torch_volops: {message}", stacklevel=2)


def is_refusal(error: Exception) -> bool:
    return str(error).startswith(REFUSED)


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
    return torch.OutOfMemoryError(str(error)) if str(error).startswith(_NO_MEMORY) else error
