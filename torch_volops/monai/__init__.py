"""Runs MONAI's resampling, post-processing and surface metrics on our kernels, on the CPU.

Put `volops run` before the command, or call `enable()` in a script.
"""

from functools import cache

from .._routing.patching import Adapter, Patch, call_in_spawned_workers
from . import _labels, _scores, _spatial

__all__ = ["enable"]

_POST = "monai.transforms.post.array"
_PATCHES = [
    Patch(
        "monai.networks.layers.spatial_transforms:AffineTransform.forward",
        "self src theta spatial_size",
        _spatial.affine_transform,
    ),
    Patch(
        "monai.transforms.spatial.array:Resample.__call__",
        "self img grid mode padding_mode dtype align_corners",
        _spatial.resample,
    ),
    Patch(
        "monai.networks.layers.simplelayers:separable_filtering",
        "x kernels mode",
        _spatial.separable_filtering,
    ),
    Patch(
        f"{_POST}:AsDiscrete.__call__",
        "self img argmax to_onehot threshold rounding",
        _labels.as_discrete,
    ),
    Patch(f"{_POST}:KeepLargestConnectedComponent.__call__", "self img", _labels.keep_largest),
    Patch(
        "monai.transforms.utils:fill_holes",
        "img_arr applied_labels connectivity",
        _labels.fill_holes,
    ),
    Patch("monai.metrics.meandice:DiceHelper.compute_channel", "self y_pred y mask", _scores.dice),
    Patch(
        "monai.metrics.utils:get_mask_edges",
        "seg_pred seg_gt label_idx crop spacing always_return_as_numpy",
        _scores.mask_edges,
    ),
    Patch(
        "monai.metrics.utils:get_surface_distance",
        "seg_pred seg_gt distance_metric spacing",
        _scores.surface_distance,
    ),
    Patch(
        "monai.losses.hausdorff_loss:HausdorffDTLoss.distance_field",
        "self img",
        _scores.distance_field,
    ),
]
_ADAPTER = Adapter(__name__, "MONAI 1.6.2", _PATCHES)


@cache
def enable() -> None:
    """Replaces MONAI's functions and SciPy's, in this process and in workers started from now on.

    Raises:
        ImportError: MONAI or SciPy is missing, or MONAI's functions are not the expected ones.
    """
    from .. import ndimage

    _ADAPTER.apply()
    ndimage.enable()
    call_in_spawned_workers(enable)
