"""Records of the private ops that programs may trace or differentiate."""

from ..core import shapes
from ..core.records import Role
from ..core.registration import define
from ..families import Linear, Median, Regions, regions

define("_zoom3d", Linear(shapes.given_size))
define("_correlate3d", Regions(regions.cleaned))
define("_rank_filter3d", Median())
define("_surface_metrics_by_label3d", Regions(regions.metrics), tolerances=Role.PER_CHANNEL)
define("_stencil3d", Regions(regions.cleaned))
define("_keep_seeded3d", Regions(regions.cleaned))
define(
    "_double_distances3d",
    Regions(regions.double_distances, regions.double_distances_with_indices),
)
