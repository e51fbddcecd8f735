"""Calls of SciPy's functions."""

import random
from functools import partial

import scipy.ndimage

from benchmarks.losses.call import Call
from devkit import ndimage_draws
from devkit.ndimage_draws import IN_SERIES, LargeDraw, draw_call, draw_series
from torch_volops.ndimage._serving import Replacement

_INTERPOLATING = ("affine_transform", "zoom", "shift", "rotate")


def _draw(name: str, seed: str) -> Call | None:
    is_series = name in IN_SERIES and random.Random(name + seed).random() < 0.15
    args, kwargs = (draw_series if is_series else draw_call)(name, seed, LargeDraw)
    if name in _INTERPOLATING and args[0].size * (kwargs["order"] + 1) ** 3 > 1 << 24:
        return None  # SciPy takes many seconds
    args = (*args[:3], False) if name == "rotate" else args  # a thin plane would grow vast
    original = getattr(scipy.ndimage, name)
    ours = Replacement(original)
    ours.is_on = True
    return Call(ours, original, args, kwargs)


DRAWS = {f"ndimage.{name}": partial(_draw, name) for name in ndimage_draws.DRAWS}
