"""Replaces another library's functions with ours, in this process and in its workers."""

import multiprocessing.spawn
import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, update_wrapper
from inspect import signature
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Patch:
    """A function that an adapter replaces, or leans on."""

    path: str  # "module:function" or "module:Class.method"
    parameters: str  # their names, by which we know it for the expected one
    # Takes the original and then its arguments. NotImplemented leaves the call to the original.
    ours: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Adapter:
    name: str
    tested_with: str
    importers: tuple[str, ...]  # prefixes of the modules that import these functions by name
    patches: Sequence[Patch]

    def apply(self) -> None:
        """Raises ImportError, having changed nothing, if a function is not the expected one."""
        originals = [self._find(patch) for patch in self.patches]
        for patch, original in zip(self.patches, originals, strict=True):
            if patch.ours:
                self._rebind(patch.path, original, _with_fallback(patch.ours, original))

    def _find(self, patch: Patch) -> Any:
        try:
            function = pkgutil.resolve_name(patch.path)
            found = " ".join(signature(function).parameters)
        except (ImportError, AttributeError) as error:
            found = f"nothing ({error})"
        if found != patch.parameters:
            raise ImportError(
                f"{self.name} expects {patch.path} to take ({patch.parameters}), but found "
                f"{found}. It is tested with {self.tested_with}."
            )
        return function

    def _rebind(self, path: str, original: Any, replacement: Any) -> None:
        module, name = path.split(":")
        class_name, _, attribute = name.rpartition(".")
        owner = pkgutil.resolve_name(f"{module}:{class_name}")
        prefixes = (*self.importers, "__main__")
        importers = [other for key, other in list(sys.modules.items()) if key.startswith(prefixes)]
        for holder in (owner, *importers):
            if vars(holder).get(attribute) is original:
                setattr(holder, attribute, replacement)


def swap_in_modules(pairs: Iterable[tuple[Any, Any]], spared: tuple[str, ...] = ()) -> None:
    """Puts the second of each pair wherever a module holds the first, under any name.

    Modules whose names start with one of `spared` keep what they have.
    """
    successors = {id(old): new for old, new in pairs}
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType) and not name.startswith(spared):
            # Any plainer access would make a lazy module load.
            names = object.__getattribute__(module, "__dict__")
            for key, value in list(names.items()):
                if id(value) in successors:
                    names[key] = successors[id(value)]


def _with_fallback(ours: Callable[..., Any], original: Any) -> Any:
    def replacement(*args: Any, **kwargs: Any) -> Any:
        result = ours(original, *args, **kwargs)
        return original(*args, **kwargs) if result is NotImplemented else result

    return update_wrapper(replacement, original)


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
