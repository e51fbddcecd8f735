"""Runs scikit-image's slow steps on our kernels, beyond those that it leaves to `scipy.ndimage`.

Put `volops run` before a script, or call `enable()` in it.
"""

from functools import cache

from .._patching.adapter import Adapter, Patch, call_in_spawned_workers
from . import _features, _labels

__all__ = ["enable"]

_ADAPTER = Adapter(
    ["skimage"],
    [
        Patch("skimage.feature.corner:_symmetric_compute_eigenvalues", _features.eigenvalues),
        Patch("skimage.feature.peak:_get_peak_mask", _features.peak_mask),
        Patch("skimage._shared.coord:ensure_spacing", _features.spaced),
        Patch("skimage.measure._label:label", _labels.label),
        Patch(
            "skimage.morphology.misc:remove_small_objects",
            _labels.remove_small,
            keeps_decorator=True,
        ),
        Patch("skimage.segmentation._clear_border:clear_border", _labels.clear_border),
        Patch("skimage.segmentation._watershed:watershed", _labels.watershed),
    ],
)


@cache
def enable() -> None:
    """Replaces its functions and SciPy's, in this process and in workers started from now on.

    A release that has not been tested runs its own code, after one line of notice.

    Raises:
        ImportError: scikit-image is missing.
    """
    from .. import ndimage

    _ADAPTER.apply()
    ndimage.enable()
    call_in_spawned_workers(enable)
