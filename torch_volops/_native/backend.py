"""What code that serves both arrays and tensors needs, beyond the operators that they share."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from .dtypes import Dtype

Volume = Any  # an array or a tensor
Pads = Sequence[tuple[int, int]]  # before and after D, H and W


class Backend(Protocol):
    def run(self, op: str, x: Volume, *args: Any) -> Any:
        """Takes every argument of the op's schema."""

    def beside(self, value: Any, x: Volume) -> Volume:
        """An array, or a tensor for a tensor, in the kind and on the device of `x`."""

    def to_numpy(self, x: Volume) -> Any: ...

    def to_cpu(self, x: Volume) -> Volume:
        """With no gradient."""

    def cast(self, x: Volume, dtype: Dtype) -> Volume:
        """As C does. It is `x` itself if that has the dtype."""

    def copy(self, x: Volume) -> Volume: ...

    def is_contiguous(self, x: Volume) -> bool: ...

    def equal(self, a: Volume, b: Volume) -> bool: ...

    def full_like(self, x: Volume, value: float, dtype: Dtype) -> Volume: ...

    def empty(self, shape: Sequence[int], dtype: Dtype) -> Volume:
        """On the CPU."""

    def permute(self, x: Volume, order: Sequence[int]) -> Volume: ...

    def linear(
        self, function: Callable[..., Volume], adjoint: Callable[..., Volume], x: Volume
    ) -> Volume:
        """`function(x)`, with every derivative."""

    def concatenate(self, parts: Sequence[Volume], axis: int) -> Volume: ...

    def moveaxis(self, x: Volume, source: int, destination: int) -> Volume: ...

    def take(self, x: Volume, indices: Any, axis: int) -> Volume:
        """`indices` is an array."""

    def pad(self, x: Volume, pads: Pads, value: float) -> Volume:
        """Along the last axes, one for each pair."""

    def extreme(self, a: Volume, b: Volume, minimum: bool) -> Volume:
        """The lesser or the greater of each pair. It may overwrite `a`."""

    def needs_derivative(self, x: Volume) -> bool: ...

    def can_be_read(self, x: Volume) -> bool:
        """Whether looking at its values would disturb no trace and no transform."""

    def is_on_cpu(self, x: Volume) -> bool: ...


class TensorBackend(Backend, Protocol):
    def holds(self, value: Any) -> bool: ...

    def from_numpy(self, array: Any) -> Volume: ...

    def is_watched(self) -> bool:
        """Whether a compiler, a tracer or a dispatch mode would see this thread's ops."""

    def release_memory(self) -> None:
        """Gives back what networks keep between calls."""

    def plain(self, x: Volume) -> Volume | None:
        """A tensor of any subclass as a plain one with no gradient, if it can be read."""


# Each back end enters itself when it is imported, so this module needs neither NumPy nor torch.
arrays: Any = None
tensors: TensorBackend | None = None


def is_tensor(value: Any) -> bool:
    return tensors is not None and tensors.holds(value)


def is_watched() -> bool:
    return tensors is not None and tensors.is_watched()


def backend_of(x: Volume) -> Backend:
    return tensors if tensors is not None and tensors.holds(x) else arrays
