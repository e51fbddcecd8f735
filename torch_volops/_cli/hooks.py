"""Loads each adapter when its library is imported."""

import sys
from functools import partial
from importlib import import_module
from operator import attrgetter
from types import ModuleType

from wrapt import register_post_import_hook

_ON_IMPORT = "_ADAPTER.apply_on_import"
# What starts each adapter, and the libraries whose import loads it.
_ADAPTERS = {
    "torch_volops": ("enable", ["torch"]),
    "torch_volops.ndimage": ("_enable_from_the_start", ["scipy.ndimage"]),
    "torch_volops.monai": (_ON_IMPORT, ["monai"]),
    "torch_volops.nnunet": (_ON_IMPORT, ["nnunetv2", "batchgeneratorsv2", "acvl_utils"]),
    "torch_volops.totalsegmentator": (_ON_IMPORT, ["totalsegmentator"]),
}
_failures: set[str] = set()


def install() -> None:
    # Two steps, since the program may be importing the adapter itself when the library arrives.
    for adapter, (starter, libraries) in _ADAPTERS.items():
        register_post_import_hook(partial(_start, starter), adapter)
        for library in libraries:
            register_post_import_hook(partial(_load, adapter), library)


def _start(starter: str, adapter: ModuleType) -> None:
    attrgetter(starter)(adapter)()


def _load(adapter: str, library: ModuleType) -> None:
    try:
        import_module(adapter)
    except ImportError as error:
        if str(error) not in _failures:
            _failures.add(str(error))
            print(f"volops: warning: {library.__name__} runs unchanged: {error}", file=sys.stderr)
