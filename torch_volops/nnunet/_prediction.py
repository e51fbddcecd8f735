"""Sliding-window prediction, with nnU-Net's rounding but one pass over each tile."""

import sys
from itertools import combinations
from typing import Any

from .._native import backend
from .._patching.gains import require_rows
from .._patching.tally import require

_OVERFLOW = (
    "Encountered inf in predicted array. Aborting... If this problem persists, reduce "
    "value_scaling_factor in compute_gaussian or increase the dtype of predicted_logits to fp32"
)


def _require_plain_volume(predictor: Any, x: Any) -> None:
    torch = sys.modules["torch"]
    require(predictor.device.type == "cpu" and x.is_cpu, "it runs on a GPU, which needs no help")
    require(type(x) is torch.Tensor, "the image is a subclass of Tensor")
    is_3d = len(predictor.configuration_manager.patch_size) == 3
    require(is_3d, "the configuration is 2D, and only 3D ones are supported")
    require_rows(predictor.configuration_manager.patch_size)


def _add(total: Any, tile: Any, flipped: tuple[int, ...] = (), weights: Any = None) -> None:
    """A custom network may return anything."""
    torch = sys.modules["torch"]
    is_ours = all(
        type(x) is torch.Tensor and x.is_cpu and x.shape == total.shape and x.stride(-1) == 1
        for x in (tile, total)
    )
    if is_ours and tile.dtype == torch.float32 and total.dtype in (torch.float32, torch.float16):
        exact = None if weights is None else weights.float()
        torch.ops.volops._accumulate3d(tile, total, flipped, exact)
    else:
        tile = tile.flip([axis + 2 for axis in flipped]) if flipped else tile
        total += tile if weights is None else tile.mul_(weights)


def predict_mirrored(original: Any, self: Any, x: Any) -> Any:
    _require_plain_volume(self, x)
    axes = self.allowed_mirroring_axes if self.use_mirroring else None
    is_usual = axes is None or (len(axes) > 0 and sorted({0, 1, 2} & {*axes}) == sorted(axes))
    require(is_usual and x.ndim == 5, "the mirroring axes are not among 0, 1 and 2")
    with sys.modules["torch"].inference_mode():
        total = self.network(x)
        if axes is not None:
            flips = [one for count in range(len(axes)) for one in combinations(axes, count + 1)]
            for flipped in flips:
                _add(total, self.network(x.flip([axis + 2 for axis in flipped])), flipped)
            total /= len(flips) + 1
        return total


def predict_tiles(
    original: Any, self: Any, data: Any, slicers: Any, do_on_device: bool = True
) -> Any:
    _require_plain_volume(self, data)
    require(not self.verbose, "it prints each step. Leave out --verbose")
    torch, module = sys.modules["torch"], sys.modules[original.__module__]
    with torch.inference_mode():
        size, half = data.shape[1:], {"dtype": torch.half, "device": "cpu"}
        logits = torch.zeros(self.label_manager.num_segmentation_heads, *size, **half)
        counts, weights = torch.zeros(size, **half), None
        if self.use_gaussian:
            options = {"sigma_scale": 1 / 8, "value_scaling_factor": 10, "device": data.device}
            weights = module.compute_gaussian(
                tuple(self.configuration_manager.patch_size), **options
            )
        try:
            with module.tqdm(desc=None, total=len(slicers), disable=not self.allow_tqdm) as bar:
                for place in slicers:
                    tile = data[place][None].clone(memory_format=torch.contiguous_format)
                    _add(
                        logits[place], self._internal_maybe_mirror_and_predict(tile)[0], (), weights
                    )
                    counts[place[1:]] += 1 if weights is None else weights
                    bar.update()
        finally:
            assert backend.tensors
            backend.tensors.release_memory()  # the export needs it next
        for scores in logits:  # one class at a time stays in the cache
            is_finite = all(end.isfinite() for end in scores.div_(counts).aminmax())
            if not is_finite and scores.isinf().any():
                raise RuntimeError(_OVERFLOW)
        return logits
