"""Runs nnU-Net's resampling, export, augmentation and evaluation on our kernels.

Put `volops run` before any nnU-Net command, or call `enable()` in a script.
"""

from functools import cache

from .._routing.patching import Adapter, Expected, Patch, call_in_spawned_workers
from . import _augmentation, _export, _labels, _resampling

__all__ = ["enable"]

_RESAMPLING = "nnunetv2.preprocessing.resampling.default_resampling"
_EXPORT = "convert_predicted_logits_to_segmentation_with_correct_shape"
_EXPORT_PARAMETERS = (
    "predicted_logits plans_manager configuration_manager label_manager properties_dict "
    "return_probabilities num_threads_torch"
)
_EXPORT_NEEDS = [
    Expected(
        f"{_RESAMPLING}:resample_data_or_seg_to_shape",
        "data new_shape current_spacing new_spacing is_seg order order_z force_separate_z "
        "separate_z_anisotropy_threshold",
    ),
    Expected(
        f"{_RESAMPLING}:determine_do_sep_z_and_axis",
        "force_separate_z current_spacing new_spacing separate_z_anisotropy_threshold",
    ),
]
_SPATIAL = "batchgeneratorsv2.transforms.spatial.spatial:SpatialTransform"
_SPATIAL_NEEDS = [
    Expected(f"{_SPATIAL}._get_grid_sample_padding_mode", "padding_mode"),
    Expected(f"{_SPATIAL}._may_reach_outside", "self grid spatial_shape"),
]
_BLUR = "batchgeneratorsv2.transforms.noise.gaussian_blur"
_BLUR_NEEDS = [Expected(f"{_BLUR}:_compute_kernel_size", "sigma truncate")]
_OPERATORS = "batchgeneratorsv2.transforms.nnunet.random_binary_operator"

_PATCHES = [
    Patch(
        f"{_RESAMPLING}:resample_data_or_seg",
        "data new_shape is_seg axis order do_separate_z order_z dtype_out",
        _resampling.resample,
        # Older releases have no `seg_tiebreak`, and choose labels by another rule.
        [
            Expected(
                "batchgenerators.augmentations.utils:resize_segmentation",
                "segmentation new_shape order seg_tiebreak",
            )
        ],
    ),
    Patch(
        f"nnunetv2.inference.export_prediction:{_EXPORT}",
        _EXPORT_PARAMETERS,
        _export.convert_logits,
        _EXPORT_NEEDS,
    ),
    # TotalSegmentator puts this one in place of the last.
    Patch(
        f"totalsegmentator.nnunet_runtime_patches:{_EXPORT}",
        f"{_EXPORT_PARAMETERS} use_cropped_logits_resampling",
        _export.convert_logits,
        _EXPORT_NEEDS,
        optional=True,
    ),
    Patch(
        f"{_SPATIAL}._apply_to_image", "self img params", _augmentation.warp_image, _SPATIAL_NEEDS
    ),
    Patch(
        f"{_SPATIAL}._apply_to_segmentation",
        "self segmentation params",
        _augmentation.warp_labels,
        _SPATIAL_NEEDS,
    ),
    Patch(
        f"{_BLUR}:blur_dimension",
        "img sigma dim_to_blur force_use_fft truncate",
        _augmentation.blur,
        _BLUR_NEEDS,
    ),
    Patch(
        f"{_BLUR}:GaussianBlurTransform._benchmark_wrapper",
        "self img sigma dim_to_blur",
        _augmentation.blur_without_trials,
        _BLUR_NEEDS,
    ),
    Patch(
        f"{_OPERATORS}:ApplyRandomBinaryOperatorTransform._apply_to_image",
        "self img params",
        _augmentation.apply_operators,
        [
            Expected(f"{_OPERATORS}:{name}", "input_tensor structure_element")
            for name in _augmentation.OPERATORS
        ],
    ),
    Patch(
        "batchgeneratorsv2.transforms.nnunet.seg_to_onehot:MoveSegAsOneHotToDataTransform.apply",
        "self data_dict params",
        _augmentation.labels_to_channels,
    ),
    Patch(
        "nnunetv2.evaluation.evaluate_predictions:compute_metrics",
        "reference_file prediction_file image_reader_writer labels_or_regions ignore_label",
        _labels.compute_metrics,
    ),
    Patch(
        "nnunetv2.postprocessing.remove_connected_components:"
        "remove_all_but_largest_component_from_segmentation",
        "segmentation labels_or_regions background_label",
        _labels.keep_largest,
    ),
    Patch(
        "acvl_utils.morphology.morphology_helper:label_with_component_sizes",
        "binary_image connectivity",
        _labels.label_with_sizes,
    ),
]
_ADAPTER = Adapter(
    __name__,
    "nnunetv2 2.8.1, batchgenerators 0.25.5, batchgeneratorsv2 0.3.6 and acvl-utils 0.2.6",
    _PATCHES,
)


@cache
def enable() -> None:
    """Replaces nnU-Net's functions and SciPy's, in this process and in workers started from now on.

    Calls that we do not cover, such as other interpolation orders, still run nnU-Net's own code.

    Raises:
        ImportError: nnU-Net is missing, or its functions are not the expected ones.
    """
    from .. import ndimage

    _ADAPTER.apply()
    ndimage.enable()
    call_in_spawned_workers(enable)
