"""One module for each kernel family, which gives its ops their autograd, fake and vmap kernels."""

from .label_resize import LabelResize
from .linear import Linear
from .max_pool import MaxPool
from .median import Median
from .regions import Regions
from .unpool import Unpool
from .warp import Warp

__all__ = ["LabelResize", "Linear", "MaxPool", "Median", "Regions", "Unpool", "Warp"]
