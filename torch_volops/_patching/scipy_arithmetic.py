"""Where the releases of SciPy that we serve differ in their arithmetic."""

import numpy as np
import scipy

_VERSION = np.lib.NumpyVersion(scipy.__version__)

# Of an affine map. The order of that sum decides on which side of a tie a point falls.
ADDS_THE_OFFSET_FIRST = _VERSION >= "1.16.0"
# The spline prefilter's first value under "reflect". Before, it was off on a short axis.
STARTS_SPLINES_EXACTLY = _VERSION >= "1.18.0"
