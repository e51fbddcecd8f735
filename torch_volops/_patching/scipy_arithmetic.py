"""Where the releases and builds of SciPy that we serve differ in their arithmetic."""

import platform

import numpy as np
import scipy

_VERSION = np.lib.NumpyVersion(scipy.__version__)

# Of an affine map. The order of that sum decides on which side of a tie a point falls.
ADDS_THE_OFFSET_FIRST = _VERSION >= "1.16.0"
# The spline prefilter's first value under "reflect". Before, it was off on a short axis.
PREFILTER = "exact" if _VERSION >= "1.18.0" else "inexact"
# C leaves it to the processor what a number becomes that an integer dtype cannot hold.
WRAPS_AS_WE_DO = platform.machine().lower() in ("x86_64", "amd64")
