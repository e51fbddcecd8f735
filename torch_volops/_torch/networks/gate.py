"""Stands in for `nn.Module.__call__`, and so knows whose code runs at any time.

A deferred tensor exists only while transparent code runs. Before any other code is called or
returned to, each becomes an ordinary tensor.
"""

import os
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, is_grad_enabled, nn
from torch.compiler import is_dynamo_compiling
from torch.overrides import TorchFunctionMode

from ..._native import library
from ..._patching import tally
from ..core.torch_internals import has_unknown_dispatch, hide_from_dynamo
from . import deferred, gains, internals, rules, vetting  # noqa: F401  (rules registers itself)
from .convolution import conv3d, conv_transpose3d, convolution
from .reporting import with_report

# Torch's other layers hold no 3D convolution, and most calls of modules are theirs.
_NEVER_BEGIN = {kind for kind in vars(nn).values() if isinstance(kind, type)}
_NEVER_BEGIN -= {
    *gains.CONVOLUTIONS,
    nn.Sequential,
    nn.ModuleList,
    nn.ModuleDict,
    nn.Module,
    nn.DataParallel,
}
_ATEN_CONVOLUTIONS: dict[str, Callable[..., Tensor]] = {
    "conv3d": conv3d,
    "conv_transpose3d": conv_transpose3d,
    "convolution": convolution,
    "_convolution": lambda *args, defers: convolution(*args[:9], defers=defers),
}


class _Call:
    """A call of a module that has not returned yet. Most are never asked what they are."""

    def __init__(self, module: nn.Module, arguments: Any) -> None:
        self.module, self.arguments = module, arguments
        self.verdict: bool | None = None

    def is_transparent(self) -> bool:
        if self.verdict is None:
            self.verdict = vetting.is_transparent(self.module, self.arguments)
        return self.verdict


class _Thread(threading.local):
    def __init__(self) -> None:
        self.calls: list[_Call] = []


_thread = _Thread()
_busy_threads: set[int] = set()  # quicker to ask than a thread's own state
_is_on = False
_scripts_that_convolve = WeakKeyDictionary[nn.Module, bool]()


class _Deferring(TorchFunctionMode):
    """Has a convolution of an ordinary tensor return a deferred one."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        calls = _thread.calls
        if function in (torch.conv3d, torch.conv_transpose3d) and calls[-1].is_transparent():
            *_, outermost = takewhile(_Call.is_transparent, reversed(calls))
            leads_on = gains.rewards_blocks(outermost.module)
            return deferred.apply(function, args, kwargs or {}, leads_on=leads_on)
        return function(*args, **(kwargs or {}))


class _ConvolutionsOnly(internals.DispatchMode):  # type: ignore[misc]
    """For TorchScript and other code that is not transparent. Every tensor is an ordinary one."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        original = partial(op, *args, **(kwargs or {}))
        ours = _ATEN_CONVOLUTIONS.get(op.overloadpacket.__name__)
        if not ours or kwargs or op.namespace != "aten" or is_grad_enabled():
            return original()
        # A subclass such as MONAI's wraps the result itself.
        input = args[0] if has_unknown_dispatch(args[0]) else args[0].as_subclass(Tensor)
        serve = partial(deferred.attempt, ours, input, *args[1:], defers=False)
        return tally.serve_or_leave("network.conv3d", serve, original)


def _large_shape(input: Any) -> Sequence[int] | None:
    """Of a batch of volumes on the CPU, unless it is too small for anything to gain."""
    if not (isinstance(input, Tensor) and input.ndim == 5):
        return None
    size = input.numel()  # under a tracer it is no int, and would remember being compared
    return (
        input.shape if type(size) is int and size >= tally.LEAST_VOXELS and input.is_cpu else None
    )


def _may_gain(module: nn.Module, shape: Sequence[int]) -> bool:
    """Whether its own code may make a convolution that is ours, given a volume of this size."""
    if isinstance(module, gains.CONVOLUTIONS):
        taps = module.kernel_size
        if max(taps) == 1 or gains.obstacle_in(taps, module.stride, module.dilation, module.groups):
            return False
        work = gains.Work.of(module, shape)
        return work.saves_products() or work.is_large()
    if isinstance(module, torch.fx.GraphModule):  # as torch.export makes them
        return "aten.conv" in module.code
    if not isinstance(module, torch.jit.ScriptModule):
        return internals.owns_a_kernel(module)
    if module not in _scripts_that_convolve:
        graph = str(module.inlined_graph) if hasattr(module, "forward") else ""
        _scripts_that_convolve[module] = bool(re.search("aten::_?conv", graph))
    return _scripts_that_convolve[module]


def _any_may_gain(module: nn.Module, shape: Sequence[int]) -> bool:
    if _may_gain(module, shape):
        return True
    members = (one for one in internals.members(module) if type(one) not in _NEVER_BEGIN)
    return any(_any_may_gain(one, shape) for one in members)


def _mode_for(call: _Call, input: Any) -> AbstractContextManager[Any] | None:
    """What catches the convolutions of an ordinary volume in this call, if it may have any."""
    shape = type(input) is not deferred.Deferred and _large_shape(input)
    if not (shape and _may_gain(call.module, shape) and internals.is_plain_inference()):
        return None
    return _Deferring() if type(input) is Tensor and call.is_transparent() else _ConvolutionsOnly()


def _watched(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    calls, call = _thread.calls, _Call(module, (args, kwargs))
    if deferred.thread.alive and not call.is_transparent():
        deferred.settle_all()
    mode = _mode_for(call, args[0]) if args else None
    depth = len(calls)
    try:
        _busy_threads.add(threading.get_ident())
        calls.append(call)
        if mode is None:
            result = internals.TORCHS_CALL(module, *args, **kwargs)
        else:
            with mode:
                result = internals.TORCHS_CALL(module, *args, **kwargs)
    finally:
        del calls[depth:]
        if not calls:
            _busy_threads.discard(threading.get_ident())
    if calls and type(result) is not Tensor and not vetting.is_harmless(result):
        calls[-1].verdict = False
    if deferred.thread.alive and not (calls and calls[-1].is_transparent()):
        deferred.settle_all()
    return result


def _call(self: nn.Module, *args: Any, **kwargs: Any) -> Any:
    """Every call of every module comes here, so the usual way through is as short as torch's."""
    may_begin = type(self) not in _NEVER_BEGIN and args and type(args[0]) is not deferred.Deferred
    shape = may_begin and _large_shape(args[0])
    if (
        (shape or _busy_threads)
        and not (is_grad_enabled() or is_dynamo_compiling() or internals.dynamo_callback())
        and (_thread.calls or (shape and _begins(self, shape)))
    ):
        return _watched(self, args, kwargs)
    if self._compiled_call_impl is None:
        return self._call_impl(*args, **kwargs)
    return self._compiled_call_impl(*args, **kwargs)


def _begins(module: nn.Module, shape: Sequence[int]) -> bool:
    return _is_on and _any_may_gain(module, shape) and internals.is_plain_inference()


hide_from_dynamo(_call, with_callees=False)
hide_from_dynamo(_large_shape)
_GATE = with_report(_call, lambda: _is_on) if tally.REPORT else _call


def switch(is_enabled: bool) -> None:
    """Leaves `__call__` alone if anybody else has replaced it, or a thread still relies on it."""
    global _is_on
    if not internals.ARE_COMPLETE:
        return
    is_wanted = is_enabled and os.environ.get("VOLOPS_NETWORKS") != "0"
    _is_on = is_wanted and bool(library.NETWORK_INSTRUCTION_SET)
    if nn.Module.__call__ in (_GATE, internals.TORCHS_CALL):
        is_needed = _is_on or _busy_threads or (is_enabled and tally.REPORT)
        internals.replace_call(_GATE if is_needed else internals.TORCHS_CALL)
