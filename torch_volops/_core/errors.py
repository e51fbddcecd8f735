"""What our errors mean. The native code words its messages by the same two markers."""

import warnings
from typing import NoReturn

import torch

# Only argument checks use this, so enable() can leave such a call to torch and hide nothing else.
REFUSED = "torch_volops: invalid argument: "
_NO_MEMORY = ("torch_volops: CPU out of memory.", "torch_volops: CUDA out of memory.")


def refuse(kind: type[Exception], message: str) -> NoReturn:
    raise kind(REFUSED + message)


def warn(message: str) -> None:
    """Of an argument that is ignored or changed. A warning would break a compiled graph."""
    if not torch.compiler.is_compiling():
        warnings.warn(f"torch_volops: {message}", stacklevel=2)


def is_refusal(error: Exception) -> bool:
    return str(error).startswith(REFUSED)


def with_torchs_type(error: RuntimeError) -> RuntimeError:
    """The stable ABI cannot throw torch's own error types."""
    if type(error) is RuntimeError and str(error).startswith(_NO_MEMORY):
        return torch.OutOfMemoryError(str(error))
    return error
