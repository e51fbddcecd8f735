"""Routes torch's own ops to our kernels, process-wide.

Torch's dispatcher cannot change while other threads compute. So a flag says whether the overrides
serve a call or pass it on, and they come out again only in a process of one thread.
"""

import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, wraps
from time import perf_counter
from typing import Any

import torch
import torch.compiler.config
from torch import Tensor

from .._core import torch_internals as internals
from .._core.library import VERSION
from .._core.torch_internals import OpOverload
from . import tally
from .routes import ROUTES, Route

# Compiled code that calls our ops must not be found by a process without them.
_CACHE_TAG = f"+torch_volops-{VERSION}"

_DEVICES = ["CPU", "CUDA"] if torch.version.cuda else ["CPU"]
_KEYS = {
    "kernel": [prefix + device for device in _DEVICES for prefix in ("", "Autograd")],
    # A device's own kernel would stop torch.export from decomposing the op.
    "composite": ["CompositeImplicitAutograd"],
    "quantized": ["QuantizedCPU"],
}

_lock = threading.Lock()
_overrides: torch.library.Library | None = None
_on = False
_open_blocks = 0
_on_before_blocks = False


def _override_op(library: torch.library.Library, route: Route, op: OpOverload) -> None:
    def override(key: str, original: Any) -> None:
        def kernel(keyset: torch.DispatchKeySet, *args: Any) -> Any:
            result = route.serve(*args) if _on else NotImplemented
            return original(keyset, *args) if result is NotImplemented else result

        def tallied(keyset: torch.DispatchKeySet, *args: Any) -> Any:
            if not _on:
                return original(keyset, *args)
            start, reason = perf_counter(), ""
            if (result := route.serve(*args)) is NotImplemented:
                result = original(keyset, *args)
                reason = route.obstacle(*args) or "our result would differ, or we refuse the call"
            # A call that autograd's key leaves comes again under the device's.
            if not (reason and key.startswith("Autograd")):
                tally.record(f"torch.{route.name}", reason, start)
            return result

        chosen = tallied if tally.REPORT else kernel
        internals.hide_from_dynamo(chosen)
        library.impl(op, chosen, key, with_keyset=True, allow_override=True)

    # Registering one key can change what another resolves to, so look them all up first.
    keys = _KEYS[route.where]
    originals = [internals.current_kernel(op, "CPU" if "Composite" in key else key) for key in keys]
    for key, original in zip(keys, originals, strict=True):
        override(key, original)
    internals.forget_dispatch(op)


def _override_decomposition(module: Any, route: Route) -> None:
    original = getattr(module, route.name, None)
    if original is None:  # older versions of torch call the op itself
        return

    @wraps(original)
    def decomposition(input: Tensor, *args: Any, **kwargs: Any) -> Any:
        ours = (
            not torch.compiler.is_dynamo_compiling()
            and _on
            and not kwargs
            and torch.are_deterministic_algorithms_enabled()
        )
        result = route.serve(input, *args) if ours else NotImplemented
        return original(input, *args, **kwargs) if result is NotImplemented else result

    setattr(module, route.name, decomposition)


@cache
def _override_decompositions() -> None:
    module = internals.decompositions()
    for route in ROUTES:
        if route.where == "decomposition":
            _override_decomposition(module, route)


def _routed_ops() -> list[tuple[Route, OpOverload]]:
    routes = [route for route in ROUTES if route.where != "decomposition"]
    return [(route, op) for route in routes if (op := internals.aten_op(route.name)) is not None]


def _install() -> torch.library.Library:
    _override_decompositions()
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for route, op in _routed_ops():
            _override_op(library, route, op)
    return library


def _uninstall() -> None:
    """Passing a call on through Python would triple the time of a small one."""
    global _overrides
    if _overrides is None or len(sys._current_frames()) > 1 or _is_inside_override():
        return
    if remove := internals.kernel_remover():
        remove(_overrides)
        _overrides = None
        for _, op in _routed_ops():
            internals.forget_dispatch(op)


def _is_inside_override() -> bool:
    """A hook or a dispatch mode can run below one of our kernels, which must outlive it."""
    return any(
        frame.f_globals is globals() and frame.f_code.co_name in ("kernel", "tallied")
        for frame, _ in traceback.walk_stack(None)
    )


def _switch(on: bool) -> None:
    global _on, _overrides
    if on and _overrides is None:
        _overrides = _install()
    config = torch.compiler.config
    config.cache_key_tag = config.cache_key_tag.replace(_CACHE_TAG, "") + _CACHE_TAG * on
    _on = on


def enable() -> None:
    """Has torch's 3D pooling, upsampling and padding run on our kernels, in all threads.

    Calls whose result would differ from torch's by more than rounding stay with torch.

    Example:
        >>> torch_volops.enable()
        >>> torch.nn.MaxPool3d(2)(torch.ones(1, 4, 4, 4)).shape
        torch.Size([1, 2, 2, 2])
        >>> torch_volops.disable()
    """
    with _lock:
        _switch(True)


def disable() -> None:
    """Has torch's own kernels run again.

    Example:
        >>> torch_volops.disable()
        >>> torch_volops.is_enabled()
        False
    """
    with _lock:
        _switch(False)
        _uninstall()


def is_enabled() -> bool:
    """Whether torch's ops are routed to our kernels.

    Example:
        >>> with torch_volops.enabled():
        ...     torch_volops.is_enabled()
        True
    """
    return _on


@contextmanager
def enabled() -> Iterator[None]:
    """Enables routing while this or any other such block is open, in any thread.

    The last block to close restores the state from before the first one opened.

    Example:
        >>> with torch_volops.enabled():
        ...     torch.nn.functional.avg_pool3d(torch.ones(1, 2, 2, 2), 2)
        tensor([[[[1.]]]])
    """
    global _open_blocks, _on_before_blocks
    with _lock:
        if _open_blocks == 0:
            _on_before_blocks = _on
        _switch(True)
        _open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            _switch(_open_blocks > 0 or _on_before_blocks)
