"""Routes torch's own ops to our kernels, process-wide, until it is undone."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.compiler.config
from torch import Tensor

from . import _routes
from . import _torch_internals as internals
from ._library import VERSION

# Compiled code that calls our ops must not be found by a process without them.
_CACHE_TAG = f"+torch_volops-{VERSION}"

_lock = threading.Lock()
_undo: ExitStack | None = None


def _override_op(
    library: torch.library.Library, name: str, route: _routes.Route, keys: list[str]
) -> None:
    op = getattr(torch.ops.aten, name).default

    def override(key: str, original: Any) -> None:
        def kernel(keyset: torch.DispatchKeySet, *args: Any) -> Any:
            result = route.serve(*args)
            return original(keyset, *args) if result is NotImplemented else result

        internals.hide_from_dynamo(kernel)
        library.impl(op, kernel, key, with_keyset=True, allow_override=True)

    # Registering one key can change what another resolves to, so look them all up first.
    for key, original in [(key, internals.current_kernel(op, key)) for key in keys]:
        override(key, original)


def _override_decomposition(undo: ExitStack, name: str, route: _routes.Route) -> None:
    module = internals.decompositions()
    original = getattr(module, name)

    def decomposition(input: Tensor, *args: Any) -> Any:
        ours = torch.are_deterministic_algorithms_enabled() and input.device.type in _routes.DEVICES
        result = route.serve(input, *args) if ours else NotImplemented
        return original(input, *args) if result is NotImplemented else result

    setattr(module, name, decomposition)
    undo.callback(setattr, module, name, original)


def _untag_cache() -> None:
    config = torch.compiler.config
    config.cache_key_tag = config.cache_key_tag.replace(_CACHE_TAG, "")


def _forget_dispatch() -> None:
    for name in _routes.ROUTES | _routes.QUANTIZED_ROUTES:
        internals.forget_dispatch(getattr(torch.ops.aten, name).default)


def _install(undo: ExitStack) -> None:
    undo.callback(_forget_dispatch)
    library = torch.library.Library("aten", "IMPL")
    undo.callback(internals.unregister, library)
    keys = [prefix + device.upper() for device in _routes.DEVICES for prefix in ("", "Autograd")]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name, route in _routes.ROUTES.items():
            _override_op(library, name, route, keys)
        for name, route in _routes.QUANTIZED_ROUTES.items():
            _override_op(library, name, route, ["QuantizedCPU"])
    for name, route in _routes.DECOMPOSITION_ROUTES.items():
        _override_decomposition(undo, name, route)
    _forget_dispatch()
    torch.compiler.config.cache_key_tag += _CACHE_TAG
    undo.callback(_untag_cache)


def enable() -> None:
    """Has torch's 3D pooling, upsampling and padding run on our kernels, in all threads."""
    global _undo
    with _lock, ExitStack() as undo:
        if _undo is None:
            _install(undo)
            _undo = undo.pop_all()


def disable() -> None:
    """Restores torch's kernels."""
    global _undo
    with _lock:
        if _undo is not None:
            _undo.close()
            _undo = None


def is_enabled() -> bool:
    """Whether torch's ops are routed to our kernels."""
    return _undo is not None


@contextmanager
def enabled() -> Iterator[None]:
    """Enables routing for a block, then restores the state from before it."""
    restore = enable if is_enabled() else disable
    enable()
    try:
        yield
    finally:
        restore()
