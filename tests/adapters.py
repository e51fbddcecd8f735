"""Runs a call with and without an adapter, and leaves its library as it was."""

import pkgutil
from contextlib import ExitStack

import numpy as np
import torch

import torch_volops as tv
from torch_volops._routing.patching import swap_in_modules
from torch_volops._routing.tally import TALLY


def with_and_without(module, call):
    """Both results, and the reasons why calls were left, with "" for those that were served."""

    def seeded():
        torch.manual_seed(0)
        np.random.seed(0)
        return call()

    TALLY.clear()
    with ExitStack() as undo:
        for patch in module._ADAPTER.patches:
            if not patch.optional:
                original = pkgutil.resolve_name(patch.path)
                home, _, name = patch.path.rpartition(".")
                module._ADAPTER._replace(patch, pkgutil.resolve_name(patch.path.split(":")[0]))
                if ":" in home:
                    undo.callback(setattr, pkgutil.resolve_name(home), name, original)
                else:
                    undo.callback(swap_in_modules, [(pkgutil.resolve_name(patch.path), original)])
        actual = seeded()
    return actual, seeded(), {reason for _, reason in TALLY}


def blobs(seed, labels=4, size=(34, 40, 36)):
    """Labels with many components, some enclosed by others."""
    noise = torch.randn(labels + 1, *size, generator=torch.Generator().manual_seed(seed))
    result = tv.gaussian_blur3d(noise, 1 + seed % 3).argmax(0)
    result[5:20, 5:20, 5:20], result[8:17, 8:17, 8:17], result[11:13, 11:13, 11:13] = 2, 3, 0
    return result
