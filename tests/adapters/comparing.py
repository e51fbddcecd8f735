"""Runs a call with and without an adapter, and leaves its library as it was."""

import pkgutil
from contextlib import ExitStack

import numpy as np
import torch

import torch_volops as tv
from torch_volops._patching.adapter import _cell_of_wrapped, swap_in_modules
from torch_volops._patching.tally import TALLY


def with_and_without(module, call):
    """Both results, and the reasons why calls were left, with "" for those that were served."""

    def seeded():
        torch.manual_seed(0)
        np.random.seed(0)
        return call()

    TALLY.clear()
    with ExitStack() as undo:
        for patch in module._ADAPTER.patches:
            if patch.path.split(".")[0] in module._ADAPTER.packages:
                original = pkgutil.resolve_name(patch.path)
                home, _, name = patch.path.rpartition(".")
                if cell := patch.keeps_decorator and _cell_of_wrapped(original):
                    undo.callback(setattr, cell, "cell_contents", original.__wrapped__)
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


def equal_cubes(count=20):
    """Two labels, with components that tie. NumPy sorts over 16 in another way than fewer."""
    labels = torch.zeros(34, 40, 36, dtype=torch.int64)
    for number in range(count):
        d, h = 1 + number % 5 * 6, 1 + number // 5 * 6
        labels[d : d + 3, h : h + 3, 2:5], labels[d : d + 2, h : h + 2, 9 : 11 + number % 3] = 1, 2
    return labels
