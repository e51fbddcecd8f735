"""What our errors mean. The native code words its messages by the same markers."""

import os
import sys
import warnings
from typing import Any, NoReturn

# Only argument checks use this, so enable() can leave such a call to torch and hide nothing else.
REFUSED = "torch_volops: invalid argument: "
NO_MEMORY = "torch_volops: CPU out of memory."

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_AT_THE_CALLER: Any = {"skip_file_prefixes": (_PACKAGE,)} if sys.version_info >= (3, 12) else {}


def refuse(kind: type[Exception], message: str) -> NoReturn:
    raise kind(REFUSED + message)


def is_refusal(error: Exception) -> bool:
    return str(error).startswith(REFUSED)


def warn(message: str) -> None:
    """From Python 3.12 on, the warning names the line that called this package."""
    warnings.warn(message, **_AT_THE_CALLER)
