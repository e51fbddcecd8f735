"""What networks need of torch's private names. If one is missing, networks stay with torch."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ..core import torch_internals
from ..core.private_names import MISSING, find

_before = len(MISSING)
_LOSS = "enable() leaves networks to torch"
_select_backend = find("torch._C:_select_conv_backend", _LOSS)
_format_of_backend = find("torch._C:_conv_determine_backend_memory_format", _LOSS)
_forward_mode_is_on = find("torch._C:_is_fwd_grad_enabled", _LOSS)
_has_global_hook = find("torch.nn.modules.module:_has_any_global_hook", _LOSS)
dynamo_callback = find("torch._C:_dynamo.eval_frame.get_eval_frame_callback", _LOSS)
make_wrapper = find("torch:Tensor._make_wrapper_subclass", _LOSS)
SubclassesOff = find("torch._C:DisableTorchFunctionSubclass", _LOSS)
DispatchMode = find("torch.utils._python_dispatch:TorchDispatchMode", _LOSS, object)
TORCHS_CALL = find("torch.nn:Module._wrapped_call_impl", _LOSS)
_TORCHS_IMPL = find("torch.nn:Module._call_impl", _LOSS)
ARE_COMPLETE = len(MISSING) == _before


def is_plain_inference() -> bool:
    """Whether gradients are off for good, and nothing watches or transforms this thread's ops."""
    return not (
        torch.is_grad_enabled()
        # An autograd Function's forward, such as a checkpoint's, is part of training.
        or not (_forward_mode_is_on() or torch.is_inference_mode_enabled())
        or torch.is_autocast_enabled("cpu")
        or torch_internals.is_watched()
        or torch_internals.may_be_transformed()
    )


def replace_call(call: Any) -> None:
    """Dynamo traces modules in another way if their `__call__` is not the one that it first saw."""
    Module.__call__ = call  # type: ignore[method-assign]
    if tracing := sys.modules.get("torch._dynamo.variables.nn_module"):
        vars(tracing)["unpatched_nn_module_call"] = call


def calls_only_forward(module: Module) -> bool:
    return not (
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or module._compiled_call_impl
        or getattr(module._call_impl, "__func__", None) is not _TORCHS_IMPL
        or _has_global_hook()
    )


def convolution_format(input: Tensor, weight: Tensor, *rest: Any) -> torch.memory_format | None:
    """Of torch's own result for `torch.convolution`'s arguments, or None if it refuses them."""
    with suppress(RuntimeError, TypeError), SubclassesOff():
        return _format_of_backend(input, weight, _select_backend(input, weight, *rest))
    return None


def members(module: Module) -> Sequence[Module]:
    return [member for member in module._modules.values() if member is not None]


def owns_a_kernel(module: Module) -> bool:
    """Whether one of its own parameters could be a 3D convolution's weight."""
    return 5 in [p.ndim for p in module._parameters.values() if type(p) is torch.nn.Parameter]
