"""Records of the private ops that run on every device. `_native/ops.py` has their functions."""

from ..core import shapes
from ..core.registration import define
from ..families import Linear, Regions, regions

define("_zoom3d", Linear(shapes.given_size))
define("_correlate3d", Regions(regions.cleaned))
define("_stencil3d", Regions(regions.cleaned))
define("_keep_seeded3d", Regions(regions.cleaned))
define(
    "_double_distances3d",
    Regions(regions.double_distances, regions.double_distances_with_indices),
)
