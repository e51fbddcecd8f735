"""One module for each kernel family, which gives its ops their autograd, fake and vmap kernels."""

from .linear import Linear
from .median import Median
from .regions import Regions
from .select import Select
from .unpool import Unpool
from .vote import Vote
from .warp import Warp

__all__ = ["Linear", "Median", "Regions", "Select", "Unpool", "Vote", "Warp"]
