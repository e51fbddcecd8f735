"""The public functions by job, each beside the record of its op."""

from . import private_ops  # noqa: F401  (it defines ops)
from .filters import gaussian_blur3d, median_filter3d
from .fractional import fractional_max_pool2d, fractional_max_pool3d
from .measures import label_statistics3d, surface_metrics3d
from .morphology import ball, closing3d, dilate3d, erode3d, opening3d
from .padding import reflection_pad3d, replication_pad3d
from .pooling import (
    adaptive_avg_pool3d,
    adaptive_max_pool3d,
    avg_pool3d,
    max_pool3d,
    max_unpool3d,
    min_pool3d,
)
from .regions import (
    connected_components3d,
    distance_transform3d,
    fill_holes3d,
    keep_largest3d,
    remove_small3d,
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
    "connected_components3d",
    "dilate3d",
    "distance_transform3d",
    "erode3d",
    "fill_holes3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "gaussian_blur3d",
    "grid_sample3d",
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
