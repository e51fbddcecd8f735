"""Lists what a function's code looks up by name."""

import dis
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

# With these, code can reach or change what its names do not show.
_UNFORESEEABLE = {"STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL", "IMPORT_NAME", "LOAD_BUILD_CLASS"}
_ATTRIBUTE = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"}


@dataclass
class Names:
    """A path is a variable and then attributes, as ("torch", "nn", "ReLU")."""

    outer: set[tuple[str, ...]] = field(default_factory=set)  # from globals and the closure
    own: set[tuple[str, ...]] = field(default_factory=set)  # from `self`, which is left out
    loose: set[str] = field(default_factory=set)  # attributes of whatever else
    is_foreseeable: bool = True


@lru_cache(maxsize=4096)
def names_in(code: CodeType, is_method: bool) -> Names:
    names = Names()
    _scan(code, code.co_varnames[0] if is_method and code.co_argcount else None, code, names)
    return names


def _last(names: str | tuple[str, ...]) -> str:
    """Newer Pythons join two steps into one."""
    return names if isinstance(names, str) else names[-1]


def _scan(code: CodeType, self: str | None, outermost: CodeType, names: Names) -> None:
    paths: set[tuple[str, ...]] | None = None
    path: tuple[str, ...] = ()
    for step in dis.get_instructions(code):
        op, name = step.opname, step.argval
        if op == "EXTENDED_ARG" and not step.is_jump_target:
            continue
        if op in ("LOAD_ATTR", "LOAD_METHOD") and paths is not None and not step.is_jump_target:
            path += (name,)
            continue
        if paths is not None:
            paths.add(path)
        paths = None
        if op in _ATTRIBUTE:
            names.loose.add(name)
        elif op == "LOAD_GLOBAL" or (op == "LOAD_DEREF" and name in outermost.co_freevars):
            paths, path = names.outer, (name,)
        elif ("LOAD_FAST" in op or op == "LOAD_DEREF") and _last(name) == self:
            paths, path = names.own, ()
        names.is_foreseeable &= op not in _UNFORESEEABLE
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            _scan(inner, self if self in inner.co_freevars else None, outermost, names)
