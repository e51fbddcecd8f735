"""Replaces another library's functions with ours, in this process and in its workers."""

import multiprocessing.spawn
import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, wraps
from inspect import signature
from types import ModuleType
from typing import Any

import torch

from .._core import errors
from .._core import torch_internals as internals
from .tally import Unserved, serve_or_leave


@dataclass(frozen=True)
class Expected:
    """A function of another library."""

    path: str  # "module:function" or "module:Class.method"
    parameters: str  # their names, by which we know it


@dataclass(frozen=True)
class Patch(Expected):
    ours: Callable[..., Any]  # takes the original and then its arguments, and may raise Unserved
    needs: Sequence[Expected] = ()  # what `ours` calls, or whose rules it follows
    optional: bool = False  # its library need not be installed


@dataclass
class Adapter:
    name: str
    tested_with: str
    patches: Sequence[Patch]
    _is_applied: bool = field(default=False, init=False)

    def apply(self) -> None:
        """Raises ImportError, having changed nothing, if a function is not the expected one."""
        for patch in self.patches:
            if not patch.optional:
                self._find(patch)
        self.apply_on_import()

    def apply_on_import(self) -> None:
        """Replaces each function once its module is there, and only warns of an unexpected one."""
        from wrapt import register_post_import_hook

        if not self._is_applied:
            self._is_applied = True
            for patch in self.patches:
                register_post_import_hook(partial(self._replace, patch), patch.path.split(":")[0])

    def _find(self, patch: Patch) -> Any:
        """None if the library has put another of the adapter's functions in its place."""
        for expected in (*patch.needs, patch):
            try:
                function = pkgutil.resolve_name(expected.path)
                found = " ".join(signature(function).parameters)
                home = f"{function.__module__}:{function.__qualname__}"
            except (ImportError, AttributeError, TypeError, ValueError) as error:
                found, home = f"nothing ({error})", ""
            if home != expected.path and any(home == other.path for other in self.patches):
                return None
            if found != expected.parameters:
                raise ImportError(
                    f"{self.name} expects {expected.path} to take ({expected.parameters}), but "
                    f"found {found}. It is tested with {self.tested_with}.",
                    name=expected.path,
                )
        return function

    def _replace(self, patch: Patch, module: ModuleType) -> None:
        try:
            original = self._find(patch)
        except ImportError as error:
            return _warn_once(error)
        if original is None:
            return
        name = patch.path.split(":")[1]
        replacement = _replacement(f"{module.__name__.split('.')[0]}.{name}", patch.ours, original)
        class_name, _, method = name.rpartition(".")
        if class_name:
            setattr(getattr(module, class_name), method, replacement)
        else:
            swap_in_modules([(original, replacement)])


def _warn_once(error: ImportError) -> None:
    """Workers inherit the environment. `warnings` is not used, since it may be set to raise."""
    warned = os.environ.get("VOLOPS_WARNED", "").split()
    if error.name not in warned:
        os.environ["VOLOPS_WARNED"] = " ".join([*warned, str(error.name)])
        print(f"volops: warning: a function is left alone. {error}", file=sys.stderr)


def _replacement(name: str, ours: Callable[..., Any], original: Any) -> Any:
    def attempt(args: Any, kwargs: Any) -> Any:
        try:
            return ours(original, *args, **kwargs)
        except (RuntimeError, TypeError, ValueError) as error:
            if not errors.is_refusal(error):
                raise
            raise Unserved("our op refuses the arguments") from None

    @wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling() or internals.is_tracing():
            return original(*args, **kwargs)
        return serve_or_leave(
            name, partial(attempt, args, kwargs), partial(original, *args, **kwargs)
        )

    return replacement


def swap_in_modules(pairs: Iterable[tuple[Any, Any]], spared: tuple[str, ...] = ()) -> None:
    """Puts the second of each pair wherever a module holds the first, under any name.

    Modules whose names start with one of `spared` keep what they have.
    """
    successors = {id(old): new for old, new in pairs}
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType) and not name.startswith(spared):
            # Any plainer access would make a lazy module load.
            names = object.__getattribute__(module, "__dict__")
            if successors.keys().isdisjoint(map(id, list(names.values()))):
                continue
            for key, value in list(names.items()):
                if id(value) in successors:
                    names[key] = successors[id(value)]


@dataclass(frozen=True)
class _CalledWhenUnpickled:
    function: Callable[[], None]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, ()


def _prepare_with(function: Callable[[], None], prepare: Any, name: str) -> dict[str, Any]:
    return {**prepare(name), function.__module__: _CalledWhenUnpickled(function)}


def call_in_spawned_workers(function: Callable[[], None]) -> None:
    """A spawned worker unpickles its preparation data before anything else."""
    spawn = multiprocessing.spawn
    spawn.get_preparation_data = partial(_prepare_with, function, spawn.get_preparation_data)
