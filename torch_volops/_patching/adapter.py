"""Replaces another library's functions with ours, in this process and in its workers."""

import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, update_wrapper
from inspect import signature
from types import FunctionType, ModuleType
from typing import Any

from .._native import errors
from .._native.backend import is_watched
from .imports import when_imported
from .releases import LIBRARIES, Library, announce_unknown
from .tally import Unserved, require, serve_or_leave


@dataclass(frozen=True)
class Patch:
    path: str  # of another library's function: "module:function" or "module:Class.method"
    ours: Callable[..., Any]  # takes the original and then its arguments, and may raise Unserved
    needs: Sequence[str] = ()  # the paths of the original's helpers, whose work `ours` does too
    only_wraps: bool = False  # the original does the work, so the report counts none of it as ours
    keeps_decorator: bool = False  # around ours, since it warns and renames arguments


@dataclass
class Adapter:
    packages: Sequence[str]  # the first is the one that it is for
    patches: Sequence[Patch]
    _is_applied: bool = field(default=False, init=False)

    def apply(self) -> None:
        if LIBRARIES[self.packages[0]].folder is None:
            raise ImportError(LIBRARIES[self.packages[0]].objection, name=self.packages[0])
        self.apply_on_import()

    def apply_on_import(self) -> None:
        """Replaces each function once its module is there, if it is the one that was tested."""
        if not self._is_applied:
            self._is_applied = True
            for package in self.packages:
                when_imported(package, lambda _: announce_unknown(self.packages))
            for patch in self.patches:
                when_imported(patch.path.split(":")[0], partial(self._replace, patch))

    def _replace(self, patch: Patch, module: ModuleType) -> None:
        paths = patch.path, *patch.needs
        if any(_library_of(path).objection for path in paths) or not _is_its_own(patch.path):
            return
        original, name = pkgutil.resolve_name(patch.path), patch.path.split(":")[1]
        title = f"{module.__name__.split('.')[0]}.{name}"
        replacement = _replacement(title, patch, original)
        class_name, _, method = name.rpartition(".")
        if patch.keeps_decorator and (cell := _cell_of_wrapped(original)):
            cell.cell_contents = _replacement(title, patch, original.__wrapped__)
        elif class_name:
            setattr(getattr(module, class_name), method, replacement)
        else:
            swap_in_modules([(original, replacement)])


def _cell_of_wrapped(function: Any) -> Any:
    """Where a decorator holds the function that it calls."""
    wrapped = getattr(function, "__wrapped__", function)
    return next(
        (cell for cell in function.__closure__ or () if cell.cell_contents is wrapped), None
    )


def _library_of(path: str) -> Library:
    return LIBRARIES[path.split(".")[0]]


def _is_its_own(path: str) -> bool:
    """Whether the program has put no function or wrapper of its own under that name."""
    function = pkgutil.resolve_name(path)
    if not isinstance(function, FunctionType):
        return False
    # The libraries use torch's decorators, and their own.
    package = function.__globals__.get("__name__", "").split(".")[0]
    is_there = f"{function.__module__}:{function.__qualname__}" == path
    return is_there and package in (_library_of(path).package, "torch")


def standing_in_for(original: Any) -> Callable[[Any], Any]:
    """As `functools.wraps`, and also for tools that do not follow `__wrapped__`."""

    def decorate(function: Any) -> Any:
        update_wrapper(function, original).__signature__ = signature(original)  # type: ignore[attr-defined]
        return function

    return decorate


def _replacement(name: str, patch: Patch, original: Any) -> Any:
    def attempt(args: Any, kwargs: Any) -> Any:
        require(all(map(_is_its_own, patch.needs)), "the program has replaced one of its helpers")
        try:
            return patch.ours(original, *args, **kwargs)
        except (RuntimeError, TypeError, ValueError) as error:
            if not errors.is_refusal(error):
                raise
            raise Unserved("an argument is invalid, or beyond a limit of our kernel") from None

    @standing_in_for(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        if is_watched():
            return original(*args, **kwargs)
        if patch.only_wraps:
            return patch.ours(original, *args, **kwargs)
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
    from multiprocessing import spawn

    spawn.get_preparation_data = partial(_prepare_with, function, spawn.get_preparation_data)
