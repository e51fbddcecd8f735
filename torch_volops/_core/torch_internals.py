"""The private names of torch that autograd and enable() rest on. A new torch may move them."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet, _functorch
from torch._functorch.utils import enable_single_level_autograd_function
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from .errors import with_torchs_type

# Looked up once, because every call of an op needs them.
_BELOW_AUTOGRAD = torch._C._after_autograd_keyset
_AutogradOff = torch._C._AutoDispatchBelowAutograd
_call_boxed = torch._C._dispatch_call_boxed
_transforms_active = torch._C._are_functorch_transforms_active
_function_modes = torch._C._len_torch_function_stack
_is_excluded = torch._C._dispatch_tls_is_dispatch_key_excluded
_AUTOGRAD = DispatchKey.AutogradFunctionality
_is_batched = _functorch.is_legacy_batchedtensor
_is_wrapped = _functorch.is_functorch_wrapped_tensor
is_tracing = torch._C._is_tracing


def hide_from_dynamo(kernel: Callable[..., Any]) -> None:
    """Stops Dynamo, without importing it, from compiling a kernel that eager code reaches."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(kernel.__code__, frames._FrameExecStrategy(skip, skip))


class Function(_SingleLevelFunction):
    """Unlike autograd.Function, this may run inside a dispatcher kernel under torch.func."""

    # Compiled autograd asks for this, which only the public Function has.
    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)

    def __init_subclass__(cls) -> None:
        hide_from_dynamo(cls.backward)


def needs_derivative(tensor: Tensor) -> bool:
    wanted = (tensor.requires_grad and torch.is_grad_enabled()) or forward_ad._current_level >= 0
    return wanted and not _is_excluded(_AUTOGRAD)


def is_plain_eager(tensor: Tensor) -> bool:
    """Whether nothing above autograd would see a call on this tensor."""
    return type(tensor) is Tensor and not (
        _transforms_active()
        or _function_modes()
        or is_tracing()
        or _is_batched(tensor)
        or _is_wrapped(tensor)
    )


def can_be_read(tensor: Tensor) -> bool:
    """Whether reading its values in Python would disturb no trace and no transform."""
    return not torch.compiler.is_compiling() and (
        not torch._C._dispatch_keys(tensor).has(DispatchKey.Python)
        and not (is_tracing() or _is_batched(tensor) or _is_wrapped(tensor))
        and not torch._C._len_torch_dispatch_stack()
    )


def below_autograd(
    op: OpOverload, keys: DispatchKeySet | None, input: Tensor, rest: Sequence[Any]
) -> Any:
    """`keys` are those that an autograd kernel was called with, or None in plain eager mode."""
    try:
        with _AutogradOff():
            if keys is None:
                return _call_boxed(op._handle, input, *rest)
            return op.redispatch(keys & _BELOW_AUTOGRAD, input, *rest)
    except RuntimeError as error:
        raise with_torchs_type(error) from None


def below_function(
    op: OpOverload, keys: DispatchKeySet | None, input: Tensor, rest: Sequence[Any]
) -> Any:
    """Redispatches from a Function's forward, which switches off what outer transforms need."""
    if keys is None or not _transforms_active():
        return below_autograd(op, keys, input, rest)
    with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
        return below_autograd(op, keys, input, rest)


def apply(function: Any, *args: Any) -> Any:
    if not _transforms_active():
        return function.apply(*args)
    with enable_single_level_autograd_function():
        return function.apply(*args)


@contextmanager
def in_jvp(ctx: Any) -> Iterator[Sequence[Any]]:
    """Lets outer transforms differentiate a Function's jvp. Yields the saved tensors for it."""
    if not _transforms_active():
        yield ctx.saved_tensors
        return
    with forward_ad._set_fwd_grad_enabled(True):
        yield [t if t is None else forward_ad.unpack_dual(t).primal for t in ctx.saved_tensors]


def rehearse(op: OpOverload, args: Sequence[Any]) -> None:
    """Has the binding check a call on meta tensors, with each symbol at its example's value."""
    unknown = []

    def example(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [example(item) for item in value]
        if not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
            return value
        if value.node.hint is None:
            unknown.append(value)
        return value.node.hint

    layouts = [example((t.shape, t.stride()) if isinstance(t, Tensor) else t) for t in args]
    if unknown:
        return
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        plain = [
            torch.empty_strided(*layout, dtype=t.dtype, device="meta")
            if isinstance(t, Tensor)
            else layout
            for t, layout in zip(args, layouts, strict=True)
        ]
        op.redispatch(DispatchKeySet(DispatchKey.CPU), *plain)


def with_defaults(op: OpOverload, args: Sequence[Any]) -> list[Any]:
    """The dispatcher leaves out trailing arguments that equal their defaults."""
    return [*args, *(arg.default_value for arg in op._schema.arguments[len(args) :])]


def tensor_names(op: OpOverload) -> list[str | None]:
    """For each argument, its name if it is a tensor or an optional one."""
    kinds = torch.TensorType.get(), torch.OptionalType.ofTensor()
    return [arg.name if arg.type in kinds else None for arg in op._schema.arguments]


def tensors_after_input(op: OpOverload) -> list[int]:
    """Their places among the arguments after the first."""
    return [place for place, name in enumerate(tensor_names(op)[1:]) if name]


def result_count(op: OpOverload) -> int:
    return len(op._schema.returns)


def has_unknown_dispatch(tensor: Tensor) -> bool:
    """Whether a subclass other than the compiler's own would have to know our ops."""
    if type(tensor) is Tensor:
        return _is_wrapped(tensor) and has_unknown_dispatch(_functorch.get_unwrapped(tensor))
    return not isinstance(tensor, FakeTensor | FunctionalTensor) and torch._C._dispatch_keys(
        tensor
    ).has(DispatchKey.Python)


def exporting_to_onnx(tensor: Tensor) -> bool:
    # Asking is slow, and eager calls on plain tensors are never part of an export.
    return (type(tensor) is not Tensor or is_tracing()) and torch.onnx.is_in_onnx_export()


def depends_on_data(size: Sequence[Any]) -> bool:
    from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols  # slow to import

    return bool(free_unbacked_symbols([n for n in size if isinstance(n, torch.SymInt)]))


def current_kernel(op: OpOverload, key: str) -> Callable[..., Any]:
    return torch.library.get_kernel(op, key).call_boxed


def remove_kernels(library: torch.library.Library) -> None:
    library._destroy()


def forget_dispatch(op: OpOverload) -> None:
    """Tracing remembers which key served an op, and would go on using it once that has changed."""
    op._dispatch_cache.clear()


def without_view(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """A fresh result in another shape. A view would refuse some later in-place operations."""
    return torch.ops.aten._unsafe_view(tensor, shape)


def without_leading(tensor: Tensor, dims: int) -> Tensor:
    """A fresh result, without the leading dimensions of 1 that were added to its input."""
    if tensor.dim() == dims:
        return tensor
    if torch.jit.is_tracing():
        return tensor[(0,) * (tensor.dim() - dims)].clone()  # a shape would become a constant
    return without_view(tensor, tensor.shape[-dims:])


def decompositions() -> ModuleType:
    return importlib.import_module("torch._decomp.decompositions")
