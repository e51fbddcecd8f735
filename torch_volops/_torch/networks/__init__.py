"""Runs a model's own `forward` on our convolutions, with the layers between them fused.

A convolution returns a deferred tensor (deferred.py), whose values lie in blocks of channels
(features.py). The functions in rules.py keep it so, and any other makes it an ordinary tensor.
Every call of a module passes through gate.py, which does the same to all deferred tensors before
any code runs that could tell the difference (vetting.py).
"""

from .gate import switch
from .memory import pool

__all__ = ["pool", "switch"]
