"""Loads each adapter when its library is imported."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

from wrapt import register_post_import_hook

_LIBRARIES = {
    "torch_volops": ["torch"],
    "torch_volops.ndimage": ["scipy.ndimage"],
    "torch_volops.monai": ["monai"],
    "torch_volops.nnunet": ["nnunetv2", "batchgeneratorsv2", "acvl_utils", "totalsegmentator"],
    "torch_volops.totalsegmentator": ["totalsegmentator"],
}
_failures: set[str] = set()


def install() -> None:
    # Two steps, since the program may be importing the adapter itself when the library arrives.
    for adapter, libraries in _LIBRARIES.items():
        register_post_import_hook(_start, adapter)
        for library in libraries:
            register_post_import_hook(partial(_load, adapter), library)


def _start(adapter: ModuleType) -> None:
    if hasattr(adapter, "_ADAPTER"):
        adapter._ADAPTER.apply_on_import()
    else:
        adapter.enable()


def _load(adapter: str, library: ModuleType) -> None:
    try:
        import_module(adapter)
    except ImportError as error:
        if str(error) not in _failures:
            _failures.add(str(error))
            print(f"volops: warning: {library.__name__} runs unchanged: {error}", file=sys.stderr)
