"""Runs nnU-Net's resampling, export and spatial augmentation on our kernels.

Put `python -m torch_volops.nnunet` before any nnU-Net command, or call `enable()` in a script.
"""

from functools import cache

from .._routing.patching import Adapter, Patch, call_in_spawned_workers
from . import _augmentation, _export, _resampling

__all__ = ["enable"]

_SPATIAL = "batchgeneratorsv2.transforms.spatial.spatial:SpatialTransform"
_RESAMPLING = "nnunetv2.preprocessing.resampling.default_resampling"
_EXPORT = "nnunetv2.inference.export_prediction"
_PATCHES = [
    Patch(
        f"{_RESAMPLING}:resample_data_or_seg",
        "data new_shape is_seg axis order do_separate_z order_z dtype_out",
        _resampling.resample,
    ),
    Patch(
        f"{_RESAMPLING}:resample_data_or_seg_to_shape",
        "data new_shape current_spacing new_spacing is_seg order order_z force_separate_z "
        "separate_z_anisotropy_threshold",
    ),
    Patch(
        f"{_RESAMPLING}:determine_do_sep_z_and_axis",
        "force_separate_z current_spacing new_spacing separate_z_anisotropy_threshold",
    ),
    # Older releases have no `seg_tiebreak`, and choose labels by another rule.
    Patch(
        "batchgenerators.augmentations.utils:resize_segmentation",
        "segmentation new_shape order seg_tiebreak",
    ),
    Patch(
        f"{_EXPORT}:convert_predicted_logits_to_segmentation_with_correct_shape",
        "predicted_logits plans_manager configuration_manager label_manager properties_dict "
        "return_probabilities num_threads_torch",
        _export.convert_logits,
    ),
    Patch(f"{_SPATIAL}._apply_to_image", "self img params", _augmentation.warp_image),
    Patch(
        f"{_SPATIAL}._apply_to_segmentation", "self segmentation params", _augmentation.warp_labels
    ),
    Patch(f"{_SPATIAL}._get_grid_sample_padding_mode", "padding_mode"),
    Patch(f"{_SPATIAL}._may_reach_outside", "self grid spatial_shape"),
]
_ADAPTER = Adapter(
    __name__,
    "nnunetv2 2.8.1, batchgenerators 0.25.5 and batchgeneratorsv2 0.3.6",
    ("nnunetv2.",),
    _PATCHES,
)


@cache
def enable() -> None:
    """Replaces nnU-Net's functions in this process, and in every worker that it starts from now on.

    Calls that we do not cover, such as other interpolation orders, still run nnU-Net's own code.

    Raises:
        ImportError: nnU-Net is missing, or its functions are not the expected ones.
    """
    _ADAPTER.apply()
    call_in_spawned_workers(enable)
