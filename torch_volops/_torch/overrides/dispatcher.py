"""Routes torch's own ops to our kernels, process-wide.

Torch's dispatcher cannot change while other threads compute. So a flag says whether the overrides
serve a call or pass it on, and they come out again only in a process of one thread.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from ..._patching import tally
from ..._patching.adapter import standing_in_for
from .. import networks
from ..core import torch_internals as internals
from ..core.arguments import public
from ..core.torch_internals import OpOverload
from . import graphs, setting
from .routes import ROUTES, Route
from .setting import Setting

_DEVICES = ["CPU", "CUDA"] if torch.version.cuda else ["CPU"]
_KEYS = {
    "kernel": [prefix + device for device in _DEVICES for prefix in ("", "Autograd")],
    # A device's own kernel would stop torch.export from decomposing the op.
    "composite": ["CompositeImplicitAutograd"],
    "quantized": ["QuantizedCPU"],
}


class _Thread(threading.local):
    open_calls = 0  # a hook or a dispatch mode can run below a kernel, which must outlive it


_thread = _Thread()
_lock = threading.Lock()
_overrides: torch.library.Library | None = None
_open_blocks: list[bool] = []  # whether each asked for CUDA
_before_blocks = Setting()


def _override_op(library: torch.library.Library, route: Route, op: OpOverload) -> None:
    def override(key: str, original: Any) -> None:
        def leave(keyset: torch.DispatchKeySet, *args: Any) -> Any:
            """Each way from the dispatcher into Python costs 8 us. This spares the second."""
            is_bare = key == "AutogradCPU" and internals.goes_straight_to_cpu(keyset, args)
            return (originals["CPU"] if is_bare else original)(keyset, *args)

        def routed(keyset: torch.DispatchKeySet, *args: Any) -> Any:
            result = route.serve(*args) if setting.current().is_on else NotImplemented
            return leave(keyset, *args) if result is NotImplemented else result

        def tallied(keyset: torch.DispatchKeySet, *args: Any) -> Any:
            if not setting.current().is_on:
                return original(keyset, *args)
            start, reason = tally.clock(), ""
            if (result := route.serve(*args)) is NotImplemented:
                result = original(keyset, *args)
                reason = (
                    route.obstacle(*args)
                    or "an argument is invalid, or beyond a limit of our kernel"
                )
            # A call that autograd's key leaves comes again under the device's.
            if not (reason and key.startswith("Autograd")):
                tally.record(f"torch.{route.name}", reason, start)
            return result

        def kernel(keyset: torch.DispatchKeySet, *args: Any) -> Any:
            _thread.open_calls += 1
            try:
                return (tallied if tally.REPORT else routed)(keyset, *args)
            finally:
                _thread.open_calls -= 1

        internals.hide_from_dynamo(kernel)
        library.impl(op, kernel, key, with_keyset=True, allow_override=True)

    # Registering one key can change what another resolves to, so look them all up first.
    originals = {
        key: internals.current_kernel(op, "CPU" if "Composite" in key else key)
        for key in _KEYS[route.where]
    }
    for key, original in originals.items():
        override(key, original)
    internals.forget_dispatch(op)


def _override_decomposition(module: Any, route: Route) -> None:
    original = getattr(module, route.name, None)
    if original is None:  # older versions of torch call the op itself
        return

    @standing_in_for(original)
    def decomposition(input: Tensor, *args: Any, **kwargs: Any) -> Any:
        ours = (
            not torch.compiler.is_dynamo_compiling()
            and setting.current().is_on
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


def _recompute(wanted: Setting, function: Callable[..., Any], *args: Any) -> Any:
    with _lock:
        _install_for(wanted)
    with setting.in_this_thread(wanted):
        return function(*args)


@cache
def _recompute_as_computed() -> None:
    """An activation checkpoint takes what backward needs from a second forward, by position.

    We save other tensors than torch does, so that pass must be routed as the first one was.
    """

    def remember(frame: Any, function: Callable[..., Any]) -> None:
        vars(frame).update(recompute_fn=function, routing=setting.current())

    def recall(frame: Any) -> Callable[..., Any]:
        return partial(
            _recompute, vars(frame).get("routing", Setting()), vars(frame)["recompute_fn"]
        )

    if frame_type := internals.checkpoint_frame():
        frame_type.recompute_fn = property(recall, remember)


def _routed_ops() -> list[tuple[Route, OpOverload]]:
    routes = [route for route in ROUTES if route.where != "decomposition"]
    return [(route, op) for route in routes if (op := internals.aten_op(route.name)) is not None]


def _install() -> torch.library.Library:
    _override_decompositions()
    _recompute_as_computed()
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for route, op in _routed_ops():
            _override_op(library, route, op)
    return library


def _uninstall() -> None:
    """Passing a call on through Python would triple the time of a small one."""
    global _overrides
    if _overrides is None or len(sys._current_frames()) > 1 or _thread.open_calls:
        return
    if remove := internals.kernel_remover():
        remove(_overrides)
        _overrides = None
        for _, op in _routed_ops():
            internals.forget_dispatch(op)


def _install_for(wanted: Setting) -> None:
    global _overrides
    if wanted.is_on and _overrides is None:
        _overrides = _install()


def _switch(wanted: Setting) -> None:
    _install_for(wanted)
    graphs.tag_the_cache(wanted)
    networks.switch(wanted.is_on)
    setting.shared = wanted


def _on(cuda: bool) -> Setting:
    return Setting(True, bool(cuda) or os.environ.get("VOLOPS_ENABLE_CUDA") == "1")


def _while_blocks_are_open() -> Setting:
    return _on(any(_open_blocks) or _before_blocks.cuda)


@public
def enable(*, cuda: bool = False) -> None:
    """Has torch's 3D pooling, upsampling and padding run on our kernels, in all threads.

    So do whole 3D networks that are called with gradients off on float32 CPU volumes, unless
    VOLOPS_NETWORKS=0 is set.
    Calls whose result would differ from torch's by more than rounding stay with torch.

    Args:
        cuda: take CUDA tensors too, though those kernels have never run on a GPU. Otherwise they
            run only the calls that torch refuses under `use_deterministic_algorithms`.

    Example:
        >>> torch_volops.enable()
        >>> torch.nn.MaxPool3d(2)(torch.ones(1, 4, 4, 4)).shape
        torch.Size([1, 2, 2, 2])
        >>> torch_volops.disable()
    """
    with _lock:
        _switch(_on(cuda))


@public
def disable() -> None:
    """Has torch's own kernels run again.

    Example:
        >>> torch_volops.disable()
        >>> torch_volops.is_enabled()
        False
    """
    with _lock:
        _switch(Setting())
        networks.pool.release()
        _uninstall()


@public
def is_enabled() -> bool:
    """Whether torch's ops run on our kernels.

    Example:
        >>> with torch_volops.enabled():
        ...     torch_volops.is_enabled()
        True
    """
    return setting.current().is_on


@public
@contextmanager
def enabled(*, cuda: bool = False) -> Iterator[None]:
    """Acts as `enable` while this or any other such block is open, in any thread.

    The last block to close restores the state from before the first one opened.

    Args:
        cuda: as in `enable`. A block within such a block keeps it.

    Example:
        >>> with torch_volops.enabled():
        ...     torch.nn.functional.avg_pool3d(torch.ones(1, 2, 2, 2), 2)
        tensor([[[[1.]]]])
    """
    global _before_blocks
    with _lock:
        if not _open_blocks:
            _before_blocks = setting.shared
        _open_blocks.append(cuda)
        _switch(_while_blocks_are_open())
    try:
        with setting.in_this_thread(setting.thread.own and _on(cuda or setting.current().cuda)):
            yield
    finally:
        with _lock:
            _open_blocks.remove(cuda)
            _switch(_while_blocks_are_open() if _open_blocks else _before_blocks)
