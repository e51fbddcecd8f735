"""Runs MONAI's resampling, post-processing and surface metrics on our kernels, on the CPU.

Put `volops run` before the command, or call `enable()` in a script.
"""

from functools import cache

from .._patching.adapter import Adapter, Patch, call_in_spawned_workers
from . import _labels, _scores, _spatial

__all__ = ["enable"]

_POST = "monai.transforms.post.array"
_LAYERS, _METRICS = "monai.networks.layers", "monai.metrics.utils"
_PATCHES = [
    Patch(f"{_LAYERS}.spatial_transforms:AffineTransform.forward", _spatial.affine_transform),
    Patch("monai.transforms.spatial.array:Resample.__call__", _spatial.resample),
    Patch(
        f"{_LAYERS}.simplelayers:separable_filtering",
        _spatial.separable_filtering,
        [f"{_LAYERS}.simplelayers:_separable_filtering_conv"],
    ),
    Patch(f"{_POST}:AsDiscrete.__call__", _labels.as_discrete),
    Patch(
        f"{_POST}:KeepLargestConnectedComponent.__call__",
        _labels.keep_largest,
        ["monai.transforms.utils:get_largest_connected_component_mask"],
    ),
    Patch("monai.transforms.utils:fill_holes", _labels.fill_holes),
    Patch("monai.metrics.meandice:DiceHelper.compute_channel", _scores.dice),
    Patch(f"{_METRICS}:get_mask_edges", _scores.mask_edges),
    Patch(f"{_METRICS}:get_surface_distance", _scores.surface_distance),
    Patch("monai.losses.hausdorff_loss:HausdorffDTLoss.distance_field", _scores.distance_field),
]
_ADAPTER = Adapter(["monai"], _PATCHES)


@cache
def enable() -> None:
    """Replaces MONAI's functions and SciPy's, in this process and in workers started from now on.

    A release that has not been tested runs its own code, after one line of notice.

    Raises:
        ImportError: MONAI or SciPy is missing.
    """
    from .. import ndimage

    _ADAPTER.apply()
    ndimage.enable()
    call_in_spawned_workers(enable)
