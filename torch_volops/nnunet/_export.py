"""Turns predicted logits into a segmentation, without holding the resampled logits."""

import importlib
import sys
from inspect import signature
from typing import Any

import numpy as np

from .._native import ops
from .._native.arrays import Array
from .._native.dtypes import dtype_of
from .._patching.tally import require
from ._resampling import kept, with_nearest, zoom


class Overlay:
    """An object with some of its attributes replaced."""

    def __init__(self, base: Any, **replaced: Any) -> None:
        vars(self).update(replaced, _base=base)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._base, name)


def _segment(logits: Array, size: list[int], axis: int | None, labels: Any) -> Array:
    within_slices = kept(size, logits, axis)
    if labels.has_regions:
        result = np.zeros(within_slices, np.int16)
        # Later regions cover earlier ones.
        for region, label in zip(logits, labels.regions_class_order, strict=True):
            resized = zoom(region, within_slices, 3, 1, dtype_of(region))
            np.putmask(result, np.asarray(labels.apply_inference_nonlin(resized)) > 0.5, label)
    else:
        # nnU-Net stores the resampled logits in float16, where near ties go to the lower class.
        result = ops.argmax_of_rounded(logits, within_slices)[0]
    return with_nearest(result, size)


def convert_logits(
    original: Any,
    predicted_logits: Any,
    plans_manager: Any,
    configuration_manager: Any,
    label_manager: Any,
    properties_dict: Any,
    return_probabilities: bool = False,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Lets nnU-Net do all else, with a resampling step that already gives the labels."""
    module = importlib.import_module("nnunetv2.preprocessing.resampling.default_resampling")
    resampling = configuration_manager.resampling_fn_probabilities
    require(getattr(predicted_logits, "is_cpu", True), "a tensor is not on the CPU")
    require(not return_probabilities, "it keeps the probabilities. Leave out --save_probabilities")
    is_cropped = any(args[1:]) or kwargs.get("use_cropped_logits_resampling")
    require(not is_cropped, "it resamples crops, in TotalSegmentator's way")
    is_default = getattr(resampling, "func", None) is module.resample_data_or_seg_to_shape
    require(is_default, "the plans name a custom resampling function")
    options = {name: value.default for name, value in signature(resampling).parameters.items()}
    is_linear = (options["is_seg"], options["order"], options["order_z"]) == (False, 1, 0)
    require(is_linear, "we have no kernel for this order of interpolation")
    sigmoid = sys.modules["torch"].sigmoid
    require(
        type(label_manager).__module__ == "nnunetv2.utilities.label_handling.label_handling"
        and (not label_manager.has_regions or label_manager.inference_nonlin is sigmoid)
        and len(predicted_logits) == label_manager.num_segmentation_heads,
        "the label manager is custom, or does not fit",
    )

    def resample(logits: Any, shape: Any, spacing: Any, new_spacing: Any) -> Any:
        _, axis = module.determine_do_sep_z_and_axis(
            options["force_separate_z"],
            spacing,
            new_spacing,
            options["separate_z_anisotropy_threshold"],
        )
        return _segment(np.asarray(logits), list(map(int, shape)), axis, label_manager)

    return original(
        predicted_logits,
        plans_manager,
        Overlay(configuration_manager, resampling_fn_probabilities=resample),
        Overlay(label_manager, convert_logits_to_segmentation=lambda segmentation: segmentation),
        properties_dict,
        False,
        *args,
        **kwargs,
    )
