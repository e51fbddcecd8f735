"""Fast, deterministic 3D pooling, upsampling and padding for PyTorch."""

import os as _os

from . import _autograd, _batching, _fake, _quantized  # noqa: F401  (they register kernels)
from ._enable import disable, enable, enabled, is_enabled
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
    UpsamplingNearest3d,
    UpsamplingTrilinear3d,
)
from ._pooling import (
    adaptive_avg_pool3d,
    adaptive_max_pool3d,
    avg_pool3d,
    max_pool3d,
    max_unpool3d,
    min_pool3d,
)
from ._resizing import reflection_pad3d, replication_pad3d, upsample_nearest3d, upsample_trilinear3d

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
    "UpsamplingNearest3d",
    "UpsamplingTrilinear3d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool3d",
    "avg_pool3d",
    "disable",
    "enable",
    "enabled",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "is_enabled",
    "max_pool3d",
    "max_unpool3d",
    "min_pool3d",
    "reflection_pad3d",
    "replication_pad3d",
    "upsample_nearest3d",
    "upsample_trilinear3d",
]

if _os.environ.get("VOLOPS_ENABLE") == "1":
    enable()
