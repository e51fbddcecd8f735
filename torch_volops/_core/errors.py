"""What our errors mean. The native code words its messages by the same two markers."""

from typing import NoReturn

import torch

# Only argument checks use this, so enable() can leave such a call to torch and hide nothing else.
REFUSED = "torch_volops: invalid argument: "
_NO_MEMORY = ("torch_volops: CPU out of memory.", "torch_volops: CUDA out of memory.")


def refuse(kind: type[Exception], message: str) -> NoReturn:
    raise kind(REFUSED + message)


def is_refusal(error: Exception) -> bool:
    return str(error).startswith(REFUSED)


def with_torchs_type(error: RuntimeError) -> RuntimeError:
    """The stable ABI cannot throw torch's own error types."""
    if type(error) is RuntimeError and str(error).startswith(_NO_MEMORY):
        return torch.OutOfMemoryError(str(error))
    return error
