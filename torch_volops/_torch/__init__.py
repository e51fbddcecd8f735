"""Everything that needs torch. Importing it defines the ops, and registers their kernels."""

import os

import torch  # noqa: F401  (first, since its import brings this package along)

from .._native import backend
from . import export, tensors  # noqa: F401
from .functions import *  # noqa: F403
from .functions.measures import LabelStatistics, SurfaceMetrics  # noqa: F401
from .overrides.dispatcher import disable, enable, enabled, is_enabled  # noqa: F401

backend.tensors = tensors

if os.environ.get("VOLOPS_ENABLE") == "1":
    enable()
