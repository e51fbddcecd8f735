"""Tells whether a module's `forward` may hold deferred tensors.

It may if all that it can call is torch's functions, a tensor's methods, plain Python, other modules
and functions of the same kind. Anything else might look at a tensor's type, or at its memory.
Nothing is remembered about a module, so any change to it counts from the next call.
"""

import builtins
import warnings
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from . import internals
from .bytecode import names_in
from .deferred import Deferred

_VALUES = {type(None), bool, int, float, str, slice, range, torch.dtype, torch.device, torch.Size}
_VALUES |= {Tensor, nn.Parameter, Deferred, torch.memory_format}
_COLLECTIONS = (list, tuple, dict, set, frozenset)
_LONGEST_COLLECTION = 256
_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)
_BUILTINS = """abs all any bool dict divmod enumerate float hasattr int isinstance iter len list map
    max min next print range reversed round slice sorted str sum super tuple zip"""
_CALLABLES = {id(vars(builtins)[name]) for name in _BUILTINS.split()}
_CALLABLES |= {id(one) for one in (Tensor, torch.is_tensor, torch.jit.isinstance, warnings.warn)}
_NATIVE_HOMES = {"torch", "torch._C._nn", "math", "_operator"}
# Their functions pass tensors only to torch's own, and to the methods of their module.
_HOMES = (
    "torch.nn.functional",
    "torch.nn.modules.",
    "torch.functional",
    "torch._jit_internal",
    "torch_volops._modules",
    "torch_volops._torch.functions.",
)
_ATTRIBUTES = {name for kind in (Tensor, list, dict, str) for name in dir(kind) if name[0] != "_"}
_ATTRIBUTES -= {"as_subclass", "new"}  # these share memory without asking __torch_function__


def is_transparent(module: nn.Module, arguments: Any) -> bool:
    if not internals.calls_only_forward(module):
        return False
    return is_harmless([module.forward, arguments]) and all(
        map(_is_gated, internals.members(module))
    )


def is_harmless(value: Any) -> bool:
    """Whether it is data, or would treat a deferred tensor as an ordinary one."""
    try:
        return _is_harmless(value, {})
    except Exception:  # of somebody's __getattr__
        return False


def _is_gated(module: nn.Module) -> bool:
    return type(module).__call__ is nn.Module.__call__ and (
        not isinstance(module, _CONTAINERS) or all(map(_is_gated, internals.members(module)))
    )


def _is_harmless(value: Any, seen: dict[Any, Any]) -> bool:
    kind = type(value)
    if kind in _VALUES or id(value) in _CALLABLES or isinstance(value, Enum):
        return True
    if isinstance(value, nn.Module):
        return _is_gated(value)
    if kind is BuiltinFunctionType:
        return value.__module__ in _NATIVE_HOMES
    if isinstance(value, type):
        return issubclass(value, nn.Module | BaseException)
    key = (value.__func__, id(value.__self__)) if kind is MethodType else id(value)
    if key in seen:
        return True
    seen[key] = value  # which keeps its id taken
    if kind in _COLLECTIONS:
        items = value.values() if kind is dict else value
        return len(items) <= _LONGEST_COLLECTION and all(_is_harmless(i, seen) for i in items)
    if kind is partial:
        return _is_harmless([value.func, value.args, value.keywords], seen)
    if kind is MethodType and type(value.__func__) is FunctionType:
        return _is_harmless_code(value.__func__, value.__self__, seen)
    return kind is FunctionType and _is_harmless_code(value, None, seen)


def _is_harmless_method(owner: Any, name: str, seen: dict[Any, Any]) -> bool:
    """Also true if the name is missing, or is that of a layer, a parameter or data."""
    is_callable = callable(vars(owner).get(name, getattr(type(owner), name, None)))
    return not is_callable or _is_harmless(getattr(owner, name), seen)


def _is_harmless_code(function: FunctionType, self: Any, seen: dict[Any, Any]) -> bool:
    is_trusted = function.__globals__.get("__name__", "").startswith(_HOMES)
    if is_trusted and self is None:
        return True
    names = names_in(function.__code__, self is not None)
    if is_trusted:  # but for the methods that a subclass or an instance has replaced
        return all(_is_harmless_method(self, path[0], seen) for path in names.own if path)
    if not all(_leads_to_harmless(self, path, seen) for path in names.own if path):
        return False
    for name in names.loose - _ATTRIBUTES:
        inherited = [vars(kind)[name] for kind in type(self).__mro__ if name in vars(kind)]
        if ("super",) not in names.outer or not inherited:
            return False
        if not all(_is_harmless(MethodType(method, self), seen) for method in inherited):
            return False
    # What looks like a tensor's method may be that of a layer in a loop, as in `block.norm(x)`.
    namesakes = names.loose & _ATTRIBUTES
    for layer in self.modules() if namesakes and isinstance(self, nn.Module) else ():
        if not all(_is_harmless_method(layer, name, seen) for name in namesakes):
            return False
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for root, *path in names.outer:
        known = function.__globals__ if root in function.__globals__ else vars(builtins)
        value = cells[root].cell_contents if root in cells else known.get(root)
        if not _leads_to_harmless(value, path, seen):
            return False
    defaults = [function.__defaults__, function.__kwdefaults__]
    return names.is_foreseeable and _is_harmless(defaults, seen)


def _leads_to_harmless(value: Any, path: Any, seen: dict[Any, Any]) -> bool:
    for place, name in enumerate(path):
        if type(value) in _VALUES or type(value) in (*_COLLECTIONS, MethodType):
            return _ATTRIBUTES.issuperset(path[place:]) and _is_harmless(value, seen)
        declared = getattr(type(value), name, None)
        if isinstance(declared, property) and declared.fget:
            value = MethodType(declared.fget, value)
        elif isinstance(value, ModuleType):
            value = vars(value)[name]  # getattr might import it
        else:
            value = getattr(value, name, None)
    return _is_harmless(value, seen)
