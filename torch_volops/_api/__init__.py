"""The public functions by job, each beside the record of its op."""

from .filters import gaussian_blur3d
from .footprints import ball
from .fractional import fractional_max_pool2d, fractional_max_pool3d
from .morphology import closing3d, dilate3d, erode3d, opening3d
from .padding import reflection_pad3d, replication_pad3d
from .pooling import (
    adaptive_avg_pool3d,
    adaptive_max_pool3d,
    avg_pool3d,
    max_pool3d,
    max_unpool3d,
    min_pool3d,
)
from .resizing import (
    resize3d,
    resize_argmax3d,
    resize_labels3d,
    upsample_nearest3d,
    upsample_trilinear3d,
)
from .warping import grid_sample3d, warp3d

__all__ = [
    "adaptive_avg_pool3d",
    "adaptive_max_pool3d",
    "avg_pool3d",
    "ball",
    "closing3d",
    "dilate3d",
    "erode3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "gaussian_blur3d",
    "grid_sample3d",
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
