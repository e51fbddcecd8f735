"""Runs nnU-Net's resampling, prediction, export, augmentation and evaluation on our kernels.

Put `volops run` before any nnU-Net command, or call `enable()` in a script.
"""

from functools import cache

from .._patching.adapter import Adapter, Patch, call_in_spawned_workers
from . import _augmentation, _export, _labels, _prediction, _resampling, _workers

__all__ = ["enable"]

_RESAMPLING = "nnunetv2.preprocessing.resampling.default_resampling"
_EXPORT = "convert_predicted_logits_to_segmentation_with_correct_shape"
_RESAMPLING_NEEDS = ["batchgenerators.augmentations.utils:resize_segmentation"]
_EXPORT_NEEDS = [f"{_RESAMPLING}:resample_data_or_seg_to_shape"]
_PREDICTOR = "nnunetv2.inference.predict_from_raw_data:nnUNetPredictor"
_TOTAL = "totalsegmentator.nnunet_runtime_patches"  # its functions take the place of nnU-Net's
_SPATIAL = "batchgeneratorsv2.transforms.spatial.spatial:SpatialTransform"
_BLUR = "batchgeneratorsv2.transforms.noise.gaussian_blur"
_OPERATORS = "batchgeneratorsv2.transforms.nnunet.random_binary_operator"
_COMPONENTS = "acvl_utils.morphology.morphology_helper"

_PATCHES = [
    Patch(f"{_RESAMPLING}:resample_data_or_seg", _resampling.resample, _RESAMPLING_NEEDS),
    Patch(f"nnunetv2.inference.export_prediction:{_EXPORT}", _export.convert_logits, _EXPORT_NEEDS),
    Patch(f"{_TOTAL}:{_EXPORT}", _export.convert_logits, _EXPORT_NEEDS),
    Patch(f"{_PREDICTOR}._internal_maybe_mirror_and_predict", _prediction.predict_mirrored),
    Patch(
        f"{_PREDICTOR}._internal_predict_sliding_window_return_logits", _prediction.predict_tiles
    ),
    Patch(
        f"{_PREDICTOR}._internal_get_data_iterator_from_lists_of_filenames",
        _workers.read_scans,
        only_wraps=True,
    ),
    Patch(f"{_PREDICTOR}.predict_from_data_iterator", _workers.predict_scans, only_wraps=True),
    Patch(f"{_TOTAL}:predict_from_data_iterator", _workers.predict_scans, only_wraps=True),
    Patch(f"{_SPATIAL}._apply_to_image", _augmentation.warp_image),
    Patch(f"{_SPATIAL}._apply_to_segmentation", _augmentation.warp_labels),
    Patch(f"{_BLUR}:blur_dimension", _augmentation.blur, [f"{_BLUR}:_build_kernel"]),
    Patch(
        f"{_BLUR}:GaussianBlurTransform._benchmark_wrapper",
        _augmentation.blur_without_trials,
        [f"{_BLUR}:_build_kernel"],
    ),
    Patch(
        f"{_OPERATORS}:ApplyRandomBinaryOperatorTransform._apply_to_image",
        _augmentation.apply_operators,
        [f"{_OPERATORS}:{name}" for name in _augmentation.OPERATORS],
    ),
    Patch(
        "batchgeneratorsv2.transforms.nnunet.seg_to_onehot:MoveSegAsOneHotToDataTransform.apply",
        _augmentation.labels_to_channels,
    ),
    Patch("nnunetv2.evaluation.evaluate_predictions:compute_metrics", _labels.compute_metrics),
    Patch(
        "nnunetv2.postprocessing.remove_connected_components:"
        "remove_all_but_largest_component_from_segmentation",
        _labels.keep_largest,
        [f"{_COMPONENTS}:remove_all_but_largest_component"],
    ),
    Patch(f"{_COMPONENTS}:label_with_component_sizes", _labels.label_with_sizes),
]
_ADAPTER = Adapter(["nnunetv2", "batchgenerators", "batchgeneratorsv2", "acvl_utils"], _PATCHES)


@cache
def enable() -> None:
    """Replaces nnU-Net's functions and SciPy's, in this process and in workers started from now on.

    Calls that we do not cover, such as other interpolation orders, still run nnU-Net's own code.
    So does a release that has not been tested, after one line of notice.

    Raises:
        ImportError: nnU-Net is missing.
    """
    from .. import ndimage

    _ADAPTER.apply()
    ndimage.enable()
    call_in_spawned_workers(enable)
