"""One call, as it runs with and without us."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import torch

from devkit.memory import peak_megabytes

_LEAST_SECONDS = 1e-3  # a shorter call is repeated, since the first finds cold caches


@dataclass
class Call:
    ours: Callable[..., Any]
    original: Callable[..., Any]
    args: Sequence[Any]
    kwargs: dict[str, Any] = field(default_factory=dict)
    enabled: Callable[[], AbstractContextManager[Any]] = nullcontext  # around `ours`

    def __post_init__(self) -> None:
        operands = (x for x in self.args if isinstance(x, np.ndarray | torch.Tensor))
        self._saved = [(x, deepcopy(x)) for x in operands]

    def _ready(self, is_ours: bool) -> Callable[[], Any]:
        """Some functions change their input."""
        for operand, saved in self._saved:
            operand[...] = saved
        args = [dict(arg) if isinstance(arg, dict) else arg for arg in self.args]
        return partial(self.ours if is_ours else self.original, *args, **self.kwargs)

    def seconds(self, is_ours: bool) -> float:
        times: list[float] = []
        with self.enabled() if is_ours else nullcontext():
            while sum(times) < _LEAST_SECONDS:
                call, start = self._ready(is_ours), perf_counter()
                call()
                times.append(perf_counter() - start)
        return min(times)

    def megabytes(self, is_ours: bool) -> float:
        with self.enabled() if is_ours else nullcontext():
            return peak_megabytes(self._ready(is_ours))
