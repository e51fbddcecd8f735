"""What autograd, the compiler and enable() need of torch's private names."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import torch
from torch import DispatchKey, DispatchKeySet, Tensor
from torch.autograd import forward_ad

from .errors import with_torchs_type
from .private_names import MISSING, find

if TYPE_CHECKING:
    from torch._ops import OpOverload
    from torch.autograd.function import _SingleLevelFunction as _Function
else:
    OpOverload = type(torch.ops.aten.add.Tensor)
    _Function = find(
        "torch.autograd.function:_SingleLevelFunction",
        "torch.func cannot differentiate our ops",
        torch.autograd.Function,
    )


def _never(*_: Any) -> bool:
    return False


def _no_context(*_: Any) -> nullcontext[None]:
    return nullcontext()


_SLOWER = "small calls are slower"
_AutogradOff = find("torch._C:_AutoDispatchBelowAutograd", _SLOWER, torch.no_grad)
_is_excluded = find("torch._C:_dispatch_tls_is_dispatch_key_excluded", _SLOWER, _never)
_function_modes = find("torch._C:_len_torch_function_stack", _SLOWER, _never)
_call_boxed = find("torch._C:_dispatch_call_boxed", _SLOWER)
find("torch:ops.aten.add.Tensor._handle", _SLOWER)
is_tracing = find("torch._C:_is_tracing", _SLOWER, torch.jit.is_tracing)
_knows_forward_mode = (
    find("torch.autograd.forward_ad:_current_level", "every call prepares for derivatives")
    is not None
)

_NO_FUNC = "torch.func may fail on our ops"
_BELOW_AUTOGRAD = find("torch._C:_after_autograd_keyset", _NO_FUNC)
_transforms_active = find("torch._C:_are_functorch_transforms_active", _NO_FUNC, _never)
_is_batched = find("torch._C:_functorch.is_legacy_batchedtensor", _NO_FUNC, _never)
_is_wrapped = find("torch._C:_functorch.is_functorch_wrapped_tensor", _NO_FUNC, _never)
_unwrapped = find("torch._C:_functorch.get_unwrapped", _NO_FUNC)
_forward_mode = find("torch.autograd.forward_ad:_set_fwd_grad_enabled", _NO_FUNC, _no_context)
_single_level = find(
    "torch._functorch.utils:enable_single_level_autograd_function", _NO_FUNC, _no_context
)

# The shortcut past the dispatcher's upper keys is safe only if all of those can be asked.
_HAS_SHORTCUT = not MISSING
_AUTOGRAD = DispatchKey.AutogradFunctionality

_UNROUTED = "enable() leaves compiled code to torch"
_COMPILERS_TENSORS = (
    find("torch._subclasses.fake_tensor:FakeTensor", _UNROUTED, ()),
    find("torch._subclasses.functional_tensor:FunctionalTensor", _UNROUTED, ()),
)
_dispatch_modes = find(
    "torch._C:_len_torch_dispatch_stack", "dispatch modes see footprints being read", _never
)
_SAVED = "graphs that are saved under enable() may need this package"
_mode_of = find("torch._C:_get_dispatch_mode", _SAVED, _never)
_RECORDING = find("torch._C:_TorchDispatchModeKey.PROXY", _SAVED)
_compile_context = find("torch._guards:CompileContext.try_get", _UNROUTED, lambda: None)
_SYMBOLS = torch.SymInt, torch.SymFloat, torch.SymBool
_UNCHECKED = "torch.compile finds a bad argument only when the graph runs"
_MODES_OFF = [
    find(f"torch._C:{name}", _UNCHECKED)
    for name in ("_DisableTorchDispatch", "DisableTorchFunction")
]
_FRAMES = [
    find(f"torch._C:_dynamo.eval_frame.{name}", "torch.compile may break its graph at our kernels")
    for name in ("set_code_exec_strategy", "_FrameExecStrategy", "_FrameAction")
]
_unsafe_view = find("torch:ops.aten._unsafe_view", "some results are views", torch.reshape)


def hide_from_dynamo(kernel: Callable[..., Any], *, with_callees: bool = True) -> None:
    """Stops Dynamo, without importing it, from compiling a kernel that eager code reaches."""
    if None not in _FRAMES:
        set_strategy, strategy, actions = _FRAMES
        callees = actions.SKIP if with_callees else actions.DEFAULT
        set_strategy(kernel.__code__, strategy(actions.SKIP, callees))


class Function(_Function):
    """Unlike autograd.Function, this may run inside a dispatcher kernel under torch.func."""

    # Compiled autograd asks for this, which only the public Function has.
    _compiled_autograd_key = staticmethod(
        find(
            "torch.autograd:Function._compiled_autograd_key",
            "compiled autograd may fail on our ops",
        )
    )

    def __init_subclass__(cls) -> None:
        hide_from_dynamo(cls.backward)


def needs_derivative(tensor: Tensor) -> bool:
    wanted = (
        (tensor.requires_grad and torch.is_grad_enabled())
        or not _knows_forward_mode
        or forward_ad._current_level >= 0
    )
    return wanted and not _is_excluded(_AUTOGRAD)


_BARE_CPU = (
    torch.DispatchKeySet(torch.DispatchKey.CPU).add(torch.DispatchKey.AutogradCPU).raw_repr()
)


def goes_straight_to_cpu(keyset: torch.DispatchKeySet, args: tuple[Any, ...]) -> bool:
    """Whether autograd's kernel would do nothing but call the CPU's."""
    for arg in args:
        if isinstance(arg, Tensor) and needs_derivative(arg):
            return False
    return keyset.raw_repr() == _BARE_CPU


def is_plain_eager(tensor: Tensor) -> bool:
    """Whether nothing above autograd would see a call on this tensor."""
    return (
        _HAS_SHORTCUT
        and type(tensor) is Tensor
        and not (
            _transforms_active()
            or _function_modes()
            or is_tracing()
            or _is_batched(tensor)
            or _is_wrapped(tensor)
        )
    )


def may_be_transformed() -> bool:
    """Whether torch.func, forward mode or a function mode is at work in this thread."""
    return not _HAS_SHORTCUT or bool(
        _transforms_active() or _function_modes() or forward_ad._current_level >= 0
    )


def _has_own_dispatch(tensor: Tensor) -> bool:
    return type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__


def can_be_read(tensor: Tensor) -> bool:
    """Whether reading its values in Python would disturb no trace and no transform."""
    return not (
        is_watched() or _has_own_dispatch(tensor) or _is_batched(tensor) or _is_wrapped(tensor)
    )


def is_watched() -> bool:
    """Whether a compiler, a tracer or a dispatch mode would see this thread's ops."""
    return torch.compiler.is_compiling() or is_tracing() or bool(_dispatch_modes())


def records_a_graph() -> bool:
    return bool(_dispatch_modes()) and _RECORDING is not None and bool(_mode_of(_RECORDING))


@cache
def _ahead_of_time_flags() -> list[Callable[[], bool]]:
    places = (
        "torch._functorch.config:bundled_autograd_cache",
        "torch._dynamo.config:caching_precompile",
    )
    return [partial(resolve_name, place) for place in places if find(place, _SAVED) is not None]


def compiles_only_for_the_cache() -> bool:
    """Whether torch.compile is at work here, and will not hand its result out to be saved."""
    return _compile_context() is not None and not any(flag() for flag in _ahead_of_time_flags())


def checkpoint_frame() -> Any:
    """Its instances hold the `recompute_fn` of an activation checkpoint."""
    loss = "a checkpoint's backward must run with enable() as its forward did"
    return find("torch.utils.checkpoint:_CheckpointFrame", loss)


def below_autograd(
    op: OpOverload, keys: DispatchKeySet | None, input: Tensor, rest: Sequence[Any]
) -> Any:
    """`keys` are those that an autograd kernel was called with, or None in plain eager mode."""
    try:
        with _AutogradOff():
            if keys is None:
                return _call_boxed(op._handle, input, *rest)
            if _BELOW_AUTOGRAD is None:
                return op(input, *rest)
            return op.redispatch(keys & _BELOW_AUTOGRAD, input, *rest)
    except RuntimeError as error:
        raise with_torchs_type(error) from None


def below_function(
    op: OpOverload, keys: DispatchKeySet | None, input: Tensor, rest: Sequence[Any]
) -> Any:
    """Redispatches from a Function's forward, which switches off what outer transforms need."""
    if keys is None or not _transforms_active():
        return below_autograd(op, keys, input, rest)
    with torch.enable_grad(), _forward_mode(True):
        return below_autograd(op, keys, input, rest)


def apply(function: Any, *args: Any) -> Any:
    if not _transforms_active():
        return function.apply(*args)
    with _single_level():
        return function.apply(*args)


@contextmanager
def in_jvp(ctx: Any) -> Iterator[Sequence[Any]]:
    """Lets outer transforms differentiate a Function's jvp. Yields the saved tensors for it."""
    if not _transforms_active():
        yield ctx.saved_tensors
        return
    with _forward_mode(True):
        yield [t if t is None else forward_ad.unpack_dual(t).primal for t in ctx.saved_tensors]


def example_of(value: Any) -> Any:
    """Each symbol at its example's value, or None if it depends on data."""
    if isinstance(value, list | tuple):
        return [example_of(item) for item in value]
    return value.node.hint if isinstance(value, _SYMBOLS) else value


def _has_no_example(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_no_example, value))
    return isinstance(value, _SYMBOLS) and value.node.hint is None


def rehearse(op: OpOverload, args: Sequence[Any]) -> None:
    """Has the binding check a call on meta tensors, with each symbol at its example's value."""
    given = [(t.shape, t.stride()) if isinstance(t, Tensor) else t for t in args]
    if _has_no_example(given) or None in _MODES_OFF:
        return
    layouts = example_of(given)
    with _MODES_OFF[0](), _MODES_OFF[1]():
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
        return _is_wrapped(tensor) and (not _unwrapped or has_unknown_dispatch(_unwrapped(tensor)))
    return not isinstance(tensor, _COMPILERS_TENSORS) and _has_own_dispatch(tensor)


def exporting_to_onnx(tensor: Tensor) -> bool:
    # Asking is slow, and eager calls on plain tensors are never part of an export.
    return (type(tensor) is not Tensor or is_tracing()) and torch.onnx.is_in_onnx_export()


def depends_on_data(size: Sequence[Any]) -> bool:
    from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols  # slow to import

    return bool(free_unbacked_symbols([n for n in size if isinstance(n, torch.SymInt)]))


def current_kernel(op: OpOverload, key: str) -> Callable[..., Any]:
    return torch.library.get_kernel(op, key).call_boxed


@cache
def kernel_remover() -> Callable[[torch.library.Library], None] | None:
    return find("torch.library:Library._destroy", "small calls stay slower after disable()")


@cache
def _remembers_dispatch() -> bool:
    loss = "enable() may not reach an op that has been traced"
    return find("torch:ops.aten.add.Tensor._dispatch_cache", loss) is not None


def forget_dispatch(op: OpOverload) -> None:
    """Tracing remembers which key served an op, and would go on using it once that has changed."""
    if _remembers_dispatch():
        op._dispatch_cache.clear()


@cache
def aten_op(name: str) -> OpOverload | None:
    return find(f"torch:ops.aten.{name}.default", "enable() has nothing to route there")


def without_view(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """A fresh result in another shape. A view would refuse some later in-place operations."""
    return _unsafe_view(tensor, shape)


def without_leading(tensor: Tensor, dims: int) -> Tensor:
    """A fresh result, without the leading dimensions of 1 that were added to its input."""
    if tensor.dim() == dims:
        return tensor
    if torch.jit.is_tracing():
        return tensor[(0,) * (tensor.dim() - dims)].clone()  # a shape would become a constant
    return without_view(tensor, tensor.shape[-dims:])


def decompositions() -> Any:
    return find(
        "torch._decomp:decompositions", "enable() is passed by under the deterministic flag"
    )
