"""Whether a call on a GPU is to be routed, and safe to."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from math import prod
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..._native.errors import is_refusal
from ..core import library
from ..core import torch_internals as internals
from ..core.errors import warn
from . import setting
from .gpu_trial import Operand, compare_with_torch

if TYPE_CHECKING:
    from .routes import Route

# A route costs about 20 us of Python, and over 100 us in training. Torch needs 40 us and 200 us for
# this many elements, at an estimated 1 TB/s. No GPU has timed them.
LEAST_ELEMENTS = 2**23
LEAST_ELEMENTS_IN_TRAINING = 2**24

_verdicts: dict[Hashable, bool] = {}


@cache
def _say_how_to_rebuild() -> None:
    warn(f"enable() leaves CUDA tensors to torch. {library.cuda_obstacle}")


def _is_training(args: tuple[Any, ...]) -> bool:
    return torch.is_grad_enabled() and any(getattr(arg, "requires_grad", False) for arg in args)


def _torch_would_refuse(route: "Route", args: tuple[Any, ...]) -> bool:
    is_strict = not torch.is_deterministic_algorithms_warn_only_enabled()
    is_refused = route.refused == "always" or (route.refused == "backward" and _is_training(args))
    return torch.are_deterministic_algorithms_enabled() and is_strict and is_refused


def _pays(route: "Route", args: tuple[Any, ...]) -> bool:
    if torch.are_deterministic_algorithms_enabled():
        return True  # torch's deterministic forms are slow
    training = _is_training(args[:1])
    if training and route.name == "grid_sampler_3d":
        return False  # integer atomics are probably 2x to 5x behind torch's float ones
    elements = torch.sym_max(args[0].numel(), prod(args[0].shape[:-3]) * prod(route.size(args)))
    least = LEAST_ELEMENTS_IN_TRAINING if training else LEAST_ELEMENTS
    return type(elements) is not int or elements >= least


def _kind(route: "Route", args: tuple[Any, ...], call: list[Any]) -> Hashable:
    """What the choice of a kernel rests on. Of a size, only the window that it makes counts."""
    size = internals.example_of(route.size(args))
    input: Operand = call[0]
    ratios = [
        (n // max(out, 1), out // n) for n, out in zip(input.shape[::-1], size[::-1], strict=False)
    ]
    rest = [
        arg.dtype if isinstance(arg, Operand) else arg
        for place, arg in enumerate(call)
        if place != route.size_place
    ]
    layout = input.channels_last, len(input.shape), input.shape[1:-3]
    return route.name, route.where, args[0].device, layout, repr([*ratios, *rest])


def _in_fresh_thread(trial: Callable[[], None]) -> None:
    """It has none of the caller's modes and transforms, and reaches torch's own kernels."""

    def run() -> None:
        # The caller may be autograd's own thread for this device, which then cannot serve us.
        alone = torch.autograd.set_multithreading_enabled(False)
        with alone, setting.in_this_thread(setting.Setting()):
            trial()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(run).result()


def _has_passed_its_trial(route: "Route", args: tuple[Any, ...]) -> bool:
    call = [
        Operand.of(arg) if isinstance(arg, Tensor) else internals.example_of(arg) for arg in args
    ]
    if not call[0].can_be_made():
        return False
    kind, device = _kind(route, args, call), args[0].device
    if kind not in _verdicts:
        if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
            return False
        try:
            _in_fresh_thread(partial(compare_with_torch, route, call, device))
            _verdicts[kind] = True
        except (AssertionError, RuntimeError) as error:
            if is_refusal(error):  # which says nothing of other calls of its kind
                return False
            _verdicts[kind] = False
            warn(f"enable() leaves such calls of {route.name} on {device} to torch: {error}")
    return _verdicts[kind]


def obstacle(route: "Route", *args: Any) -> str:
    """Why the call stays with torch, or ""."""
    if not (setting.current().cuda or _torch_would_refuse(route, args)):
        return "CUDA tensors are supported only on request. Pass --cuda"
    if library.cuda_obstacle:
        _say_how_to_rebuild()
        return "this build has no CUDA kernels. Run volops check"
    if not _pays(route, args):
        return "torch may be faster on this GPU"
    return (
        ""
        if _has_passed_its_trial(route, args)
        else "our kernel failed its check on this GPU. Run volops check"
    )
