"""Under `volops run --report`, records each layer of a network that stays with torch, and why."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.compiler import is_dynamo_compiling

from ..._native import library
from ..._patching import tally
from ..core.torch_internals import hide_from_dynamo
from . import internals, vetting
from .gains import CONVOLUTIONS, TOO_SMALL, obstacle_in

_CAPTURED = (torch.jit.ScriptModule, torch.fx.GraphModule)


class _Thread(threading.local):
    names: dict[nn.Module, str] | None = None  # of the layers of the network that is at work


_thread = _Thread()


def _obstacle(input: Tensor, is_on: bool) -> str:
    """Why a whole network stays with torch, or ""."""
    if not input.is_cpu:
        return "networks on a GPU stay with cuDNN"
    if torch.is_grad_enabled():
        return "gradients are on. For inference, call the model under torch.no_grad()"
    if input.dtype != torch.float32 or torch.is_autocast_enabled("cpu"):
        return "it does not run in float32. Use float32, without autocast"
    if not library.NETWORK_INSTRUCTION_SET:
        return "this processor lacks AVX2 or FMA, or VOLOPS_CPU_ISA bars them"
    if not is_on:
        return "VOLOPS_NETWORKS=0 is set. Unset it to run networks on our kernels"
    if not internals.is_plain_inference():
        return "it runs within a checkpoint, a trace, a transform or a mode. Call it outside that"
    return ""


def _reason(layer: nn.Module, arguments: Any, was_served: bool) -> str:
    """For the time of a call that no rule and no inner layer has accounted for."""
    if isinstance(layer, _CAPTURED):
        return "only convolutions are ours in a captured graph. The nn.Module itself gains more"
    if not vetting.is_transparent(layer, arguments):
        return "it has a hook, or calls code other than torch's, so its tensors are copied"
    if was_served or internals.members(layer) or isinstance(layer, nn.Identity):
        return ""
    if isinstance(layer, CONVOLUTIONS):
        return (
            obstacle_in(layer.kernel_size, layer.stride, layer.dilation, layer.groups) or TOO_SMALL
        )
    return "its input is an ordinary tensor, as after any step that stays with torch"


def _is_network(module: nn.Module, args: tuple[Any, ...]) -> bool:
    if not (args and isinstance(args[0], Tensor) and args[0].ndim == 5):
        return False
    return any(isinstance(layer, CONVOLUTIONS + _CAPTURED) for layer in module.modules())


def with_report(call: Callable[..., Any], is_on: Callable[[], bool]) -> Callable[..., Any]:
    def call_layer(layer: nn.Module, name: str, obstacle: str, args: Any, kwargs: Any) -> Any:
        own, outer = tally.thread, tally.thread.layer
        start, recorded, own.layer = tally.clock(), own.recorded, name
        try:
            result = call(layer, *args, **kwargs)
            if reason := obstacle or _reason(layer, (args, kwargs), own.recorded > recorded):
                tally.record("network", reason, start)
            return result
        finally:
            own.layer = outer

    def reported(self: nn.Module, *args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling() or internals.dynamo_callback():
            return call(self, *args, **kwargs)
        if _thread.names and self in _thread.names:
            return call_layer(self, _thread.names[self], "", args, kwargs)
        if _thread.names is not None or not _is_network(self, args):
            return call(self, *args, **kwargs)
        root, obstacle = type(self).__name__, _obstacle(args[0], is_on())
        layers = () if obstacle else self.named_modules(prefix=root)
        _thread.names = {layer: f"{name} ({type(layer).__name__})" for name, layer in layers}
        try:
            return call_layer(self, root, obstacle, args, kwargs)
        finally:
            _thread.names = None

    hide_from_dynamo(reported, with_callees=False)
    return reported
