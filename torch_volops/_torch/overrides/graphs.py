"""Keeps our ops out of the graphs that a process without this package might load.

Only torch.compile's own graphs get them, and its cache then files those under a tag of ours.
"""

import torch
import torch.compiler.config

from ... import __version__
from ..core import torch_internals as internals
from . import setting
from .setting import Setting

_TAG = f"+torch_volops-{__version__}"
_CUDA_TAG = f"{_TAG}-cuda"


def _tag_of(wanted: Setting) -> str:
    return (_CUDA_TAG if wanted.cuda else _TAG) * wanted.is_on


def tag_the_cache(wanted: Setting) -> None:
    """Torch keeps the tag for each thread, so other threads compile torch's own ops."""
    config = torch.compiler.config
    users = config.cache_key_tag.replace(_CUDA_TAG, "").replace(_TAG, "")
    config.cache_key_tag = users + _tag_of(wanted)


def may_be_saved() -> bool:
    """Whether this thread's calls go into such a graph."""
    if torch.compiler.is_exporting() or internals.is_tracing():
        return True
    if not internals.records_a_graph():
        return False
    is_tagged = torch.compiler.config.cache_key_tag.endswith(_tag_of(setting.current()))
    return not (is_tagged and internals.compiles_only_for_the_cache())
