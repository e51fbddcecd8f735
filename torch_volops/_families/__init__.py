"""One module for each kernel family, which gives its ops their autograd, fake and vmap kernels."""

from .linear import Linear
from .select import Select
from .unpool import Unpool
from .vote import Vote
from .warp import Warp

__all__ = ["Linear", "Select", "Unpool", "Vote", "Warp"]
