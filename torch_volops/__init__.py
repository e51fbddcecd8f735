"""Fast, deterministic 3D pooling, resizing, padding, warping and filters for PyTorch."""

import os as _os

from . import _autograd, _batching, _fake, _quantized, _warp_autograd  # noqa: F401  (they register kernels)
from ._enable import disable, enable, enabled, is_enabled
from ._filters import gaussian_blur3d
from ._fractional import fractional_max_pool2d, fractional_max_pool3d
from ._library import VERSION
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
from ._morphology import ball, closing3d, dilate3d, erode3d, opening3d
from ._pooling import (
    adaptive_avg_pool3d,
    adaptive_max_pool3d,
    avg_pool3d,
    max_pool3d,
    max_unpool3d,
    min_pool3d,
)
from ._resizing import (
    reflection_pad3d,
    replication_pad3d,
    resize3d,
    resize_argmax3d,
    resize_labels3d,
    upsample_nearest3d,
    upsample_trilinear3d,
)
from ._warping import grid_sample3d, warp3d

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
    "dilate3d",
    "disable",
    "enable",
    "enabled",
    "erode3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "gaussian_blur3d",
    "grid_sample3d",
    "is_enabled",
    "max_pool3d",
    "max_unpool3d",
    "min_pool3d",
    "opening3d",
    "reflection_pad3d",
    "replication_pad3d",
    "resize3d",
    "resize_argmax3d",
    "resize_labels3d",
    "upsample_nearest3d",
    "upsample_trilinear3d",
    "warp3d",
]

if _os.environ.get("VOLOPS_ENABLE") == "1":
    enable()
