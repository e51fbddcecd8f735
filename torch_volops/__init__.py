"""Fast, deterministic 3D pooling, resizing, padding, warping and filters for PyTorch."""

import os as _os
import sys as _sys

from ._modules import (
    AdaptiveAvgPool3d,
    AdaptiveMaxPool3d,
    AvgPool3d,
    FractionalMaxPool2d,
    FractionalMaxPool3d,
    MaxPool3d,
    MaxUnpool3d,
    MinPool3d,
    ReflectionPad3d,
    ReplicationPad3d,
    Resize3d,
    UpsamplingNearest3d,
    UpsamplingTrilinear3d,
)
from ._torch import export  # noqa: F401  (it registers kernels)
from ._torch.core.library import VERSION
from ._torch.functions import (
    adaptive_avg_pool3d,
    adaptive_max_pool3d,
    avg_pool3d,
    ball,
    closing3d,
    connected_components3d,
    dilate3d,
    distance_transform3d,
    erode3d,
    fill_holes3d,
    fractional_max_pool2d,
    fractional_max_pool3d,
    gaussian_blur3d,
    grid_sample3d,
    keep_largest3d,
    label_statistics3d,
    max_pool3d,
    max_unpool3d,
    median_filter3d,
    min_pool3d,
    opening3d,
    reflection_pad3d,
    remove_small3d,
    replication_pad3d,
    resize3d,
    resize_argmax3d,
    resize_labels3d,
    surface_metrics3d,
    upsample_nearest3d,
    upsample_trilinear3d,
    warp3d,
)
from ._torch.overrides.dispatcher import disable, enable, enabled, is_enabled

__version__ = VERSION

__all__ = [
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool3d",
    "AvgPool3d",
    "FractionalMaxPool2d",
    "FractionalMaxPool3d",
    "MaxPool3d",
    "MaxUnpool3d",
    "MinPool3d",
    "ReflectionPad3d",
    "ReplicationPad3d",
    "Resize3d",
    "UpsamplingNearest3d",
    "UpsamplingTrilinear3d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool3d",
    "avg_pool3d",
    "ball",
    "closing3d",
    "connected_components3d",
    "dilate3d",
    "disable",
    "distance_transform3d",
    "enable",
    "enabled",
    "erode3d",
    "fill_holes3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "gaussian_blur3d",
    "grid_sample3d",
    "is_enabled",
    "keep_largest3d",
    "label_statistics3d",
    "max_pool3d",
    "max_unpool3d",
    "median_filter3d",
    "min_pool3d",
    "opening3d",
    "reflection_pad3d",
    "remove_small3d",
    "replication_pad3d",
    "resize3d",
    "resize_argmax3d",
    "resize_labels3d",
    "surface_metrics3d",
    "upsample_nearest3d",
    "upsample_trilinear3d",
    "warp3d",
]

# Pickles name the module that defined a function. These are those of 0.1.1 and 0.2.0.
for _name in ("enable", "filters", "fractional", "morphology", "pooling", "resizing", "warping"):
    _sys.modules[f"{__name__}._{_name}"] = _sys.modules[__name__]

if _os.environ.get("VOLOPS_ENABLE") == "1":
    enable()
