"""Runs nnU-Net's resampling, export and spatial augmentation on our kernels.

Put `python -m torch_volops.nnunet` before any nnU-Net command, or call `enable()` in a script.
"""

import multiprocessing.spawn
import pkgutil
import sys
from functools import cache, partial, update_wrapper
from inspect import signature
from typing import Any

from . import _augmentation, _export, _resampling

__all__ = ["enable"]

_SPATIAL = "batchgeneratorsv2.transforms.spatial.spatial:SpatialTransform"
_RESAMPLING = "nnunetv2.preprocessing.resampling.default_resampling"
_EXPORT = "nnunetv2.inference.export_prediction"
# For each function that we replace or lean on: its parameters, and what takes its place.
_EXPECTED: dict[str, tuple[str, Any]] = {
    f"{_RESAMPLING}:resample_data_or_seg": (
        "data new_shape is_seg axis order do_separate_z order_z dtype_out",
        _resampling.resample,
    ),
    f"{_RESAMPLING}:resample_data_or_seg_to_shape": (
        "data new_shape current_spacing new_spacing is_seg order order_z force_separate_z "
        "separate_z_anisotropy_threshold",
        None,
    ),
    f"{_RESAMPLING}:determine_do_sep_z_and_axis": (
        "force_separate_z current_spacing new_spacing separate_z_anisotropy_threshold",
        None,
    ),
    # Older releases have no `seg_tiebreak`, and choose labels by another rule.
    "batchgenerators.augmentations.utils:resize_segmentation": (
        "segmentation new_shape order seg_tiebreak",
        None,
    ),
    f"{_EXPORT}:convert_predicted_logits_to_segmentation_with_correct_shape": (
        "predicted_logits plans_manager configuration_manager label_manager properties_dict "
        "return_probabilities num_threads_torch",
        _export.convert_logits,
    ),
    f"{_SPATIAL}._apply_to_image": ("self img params", _augmentation.warp_image),
    f"{_SPATIAL}._apply_to_segmentation": ("self segmentation params", _augmentation.warp_labels),
    f"{_SPATIAL}._get_grid_sample_padding_mode": ("padding_mode", None),
    f"{_SPATIAL}._may_reach_outside": ("self grid spatial_shape", None),
}


def _found(path: str, parameters: str) -> Any:
    try:
        function = pkgutil.resolve_name(path)
        found = " ".join(signature(function).parameters)
    except (ImportError, AttributeError) as error:
        found = f"nothing ({error})"
    if found != parameters:
        raise ImportError(
            f"torch_volops.nnunet expects {path} to take ({parameters}), but found {found}. It is "
            "tested with nnunetv2 2.8.1, batchgenerators 0.25.5 and batchgeneratorsv2 0.3.6."
        )
    return function


def _replace(path: str, original: Any, ours: Any) -> None:
    def replacement(*args: Any, **kwargs: Any) -> Any:
        result = ours(original, *args, **kwargs)
        return original(*args, **kwargs) if result is NotImplemented else result

    update_wrapper(replacement, original)
    # Modules that imported the function by name hold it too.
    module, name = path.split(":")
    owners = [pkgutil.resolve_name(f"{module}:{name.rpartition('.')[0]}")]
    owners += [
        other
        for key, other in list(sys.modules.items())
        if key.startswith(("nnunetv2.", "__main__"))
    ]
    for owner in owners:
        if vars(owner).get(original.__name__) is original:
            setattr(owner, original.__name__, replacement)


class _EnablesWhenUnpickled:
    def __reduce__(self) -> tuple[Any, ...]:
        return enable, ()


def _with_enabling(prepare: Any, name: str) -> dict[str, Any]:
    return {**prepare(name), "torch_volops.nnunet": _EnablesWhenUnpickled()}


@cache
def enable() -> None:
    """Replaces nnU-Net's functions in this process, and in every worker that it starts from now on.

    Calls that we do not cover, such as other interpolation orders, still run nnU-Net's own code.

    Raises:
        ImportError: nnU-Net is missing, or its functions are not the expected ones.
    """
    originals = {path: _found(path, parameters) for path, (parameters, _) in _EXPECTED.items()}
    for path, (_, ours) in _EXPECTED.items():
        if ours:
            _replace(path, originals[path], ours)
    # A spawned worker unpickles this data before anything else.
    spawn = multiprocessing.spawn
    spawn.get_preparation_data = partial(_with_enabling, spawn.get_preparation_data)
