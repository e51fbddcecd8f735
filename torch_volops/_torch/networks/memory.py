"""Lends memory for feature maps, out of slabs that are kept while a network is at work.

Fresh pages are slow to get. Half a second after the last loan ends, a thread
gives the slabs back to the system, and ends too.
"""

import atexit
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from math import prod
from time import monotonic
from typing import NamedTuple

import torch
from torch import Tensor

IDLE_SECONDS = 0.5
_LEAST_SLAB = 8 << 20  # floats


def _whole_lines(shape: Sequence[int]) -> int:
    """Its floats, rounded up so that the next loan starts a cache line."""
    return -(-prod(shape) // 16) * 16


class _Loan(NamedTuple):
    start: int
    end: int
    tensor: weakref.ref[Tensor]  # the loan lasts as long as this does, whatever its views do


class _Slab:
    def __init__(self, floats: int) -> None:
        self.floats, self.memory = floats, fresh([floats])
        self._loans: list[_Loan] = []

    def loans(self) -> list[_Loan]:
        self._loans = [loan for loan in self._loans if loan.tensor() is not None]
        return self._loans

    def gaps(self) -> Iterator[tuple[int, int]]:
        """The length and the start of each."""
        start = 0
        for loan in sorted(self.loans(), key=lambda loan: loan.start):
            yield loan.start - start, start
            start = loan.end
        yield self.floats - start, start

    def lend(self, start: int, shape: Sequence[int]) -> Tensor:
        tensor = self.memory[start : start + prod(shape)].view(shape)
        self._loans.append(_Loan(start, start + _whole_lines(shape), weakref.ref(tensor)))
        return tensor


class _Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slabs: list[_Slab] = []
        self._last_loan = 0.0
        self._last_result: Tensor | None = None
        self._keeper: tuple[threading.Thread, threading.Event] | None = None

    def _gaps(self) -> list[tuple[int, int, int]]:
        return [(*gap, i) for i, slab in enumerate(self._slabs) for gap in slab.gaps()]

    def take(self, *shape: int) -> Tensor:
        """From the smallest gap that fits."""
        floats = _whole_lines(shape)
        with self._lock:
            self._last_loan = monotonic()
            if fitting := [gap for gap in self._gaps() if gap[0] >= floats]:
                _, start, slab = min(fitting)
                return self._slabs[slab].lend(start, shape)
            self._slabs = [slab for slab in self._slabs if slab.loans()]  # the others are too small
            self._slabs.append(_Slab(max(floats, _LEAST_SLAB)))
            if self._keeper is None:
                stop = threading.Event()
                thread = threading.Thread(target=self._keep, args=[stop], daemon=True)
                thread.start()
                self._keeper = thread, stop
            return self._slabs[-1].lend(0, shape)

    def spare(self) -> Tensor | None:
        """The largest gap, as an op's scratch."""
        with self._lock:
            length, start, slab = max(self._gaps(), default=(0, 0, 0))
            return self._slabs[slab].lend(start, [length]) if length else None

    def result(self, shape: Sequence[int], channels_last: bool) -> Tensor:
        """Memory of its own. The last result's is freed no sooner than now.

        A virtual machine gives free pages to its host within seconds, and then takes ten times as
        long to get them again.
        """
        with self._lock:
            self._last_result = None
            result = fresh(shape, channels_last)
            self._last_result = result.detach() if self._keeper else None
            return result

    def _keep(self, stop: threading.Event) -> None:
        while not stop.wait(IDLE_SECONDS / 4):
            with self._lock:
                if any(slab.loans() for slab in self._slabs):
                    self._last_loan = monotonic()
                elif monotonic() > self._last_loan + IDLE_SECONDS:
                    self._slabs, self._keeper, self._last_result = [], None, None
                    return

    def release(self) -> None:
        """A slab that is in use goes with its last tensor."""
        with self._lock:
            keeper, self._slabs, self._keeper = self._keeper, [], None
            self._last_result = None
        if keeper:
            keeper[1].set()
            keeper[0].join()


def fresh(shape: Sequence[int], channels_last: bool = False) -> Tensor:
    """Memory of its own, on huge pages."""
    like = torch.empty(0, dtype=torch.float32, device="cpu")
    return torch.ops.volops._allocate_floats.default(like, shape, channels_last)


pool = _Pool()
atexit.register(pool.release)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.__init__)  # type: ignore[misc]
