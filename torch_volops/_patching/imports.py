"""Calls a function once a module has been imported.

Every process under `volops run` loads this, so it imports nothing that Python has not already.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_waiting: dict[str, list[Callable[[ModuleType], object]]] = {}
_failures: set[str] = set()


class _Loader:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for function in _waiting.pop(name, ()):
            function(module)


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := hasattr(finder, "find_spec") and finder.find_spec(name, path, target):
                spec.loader = spec.loader and _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


sys.meta_path.insert(0, _Finder())


def when_imported(name: str, function: Callable[[ModuleType], object]) -> None:
    """At once, if it has been."""
    if module := sys.modules.get(name):
        function(module)
    else:
        _waiting.setdefault(name, []).append(function)


def import_with(library: str, ours: str) -> None:
    """Has one of our modules follow a library, whose own import must not fail for its sake."""

    def follow(_: ModuleType) -> None:
        try:
            __import__(ours)
        except ImportError as error:
            if str(error) not in _failures:
                _failures.add(str(error))
                print(f"volops: warning: {library} runs unchanged: {error}", file=sys.stderr)

    when_imported(library, follow)
