"""Cleans all of TotalSegmentator's labels in one pass, where it takes several for each.

Put `volops run` before its command, or call `enable()` in a script.
"""

from functools import cache
from typing import Any

import numpy as np

from .. import nnunet
from .._native import ops
from .._patching.adapter import Adapter, Patch, call_in_spawned_workers
from .._patching.operands import erase_lost, plain_array
from .._patching.tally import require

__all__ = ["enable"]


def _operands(data: Any, class_map: Any, rois: Any, debug: bool) -> tuple[Any, list[int]]:
    numbers = {name: number for number, name in class_map.items()}
    require(not debug, "it prints each step. Leave out debug=True")
    require(isinstance(data, np.ndarray) and data.flags.writeable, "the input is no writable array")
    require(isinstance(rois, list | tuple), "rois must be a list or a tuple")
    require(
        all(numbers.get(name, 0) > 0 for name in rois),
        "each name must be in the class map, with a label over 0",
    )
    return plain_array(data, 3), [numbers[name] for name in rois]


def _keep_largest(
    original: Any, data: Any, class_map: Any, rois: Any, debug: bool = False, quiet: bool = False
) -> Any:
    x, labels = _operands(data, class_map, rois, debug)
    erase_lost(data, ops.keep_largest(x, 6), labels)
    return data


def _remove_small(
    original: Any,
    data: Any,
    class_map: Any,
    rois: Any,
    interval: Any = (10, 30),
    debug: bool = False,
    quiet: bool = False,
) -> Any:
    """Keeps the sizes above the interval's start, through its end."""
    x, labels = _operands(data, class_map, rois, debug)
    require(not np.isnan(interval[:2]).any(), "the interval is NaN")
    least, too_many = (int(np.clip(end, 0, data.size)) + 1 for end in interval[:2])
    view = data
    if np.isfortran(data):  # as nibabel's are; sizes do not depend on the order
        view, x = data.T, x.T
    kept = ops.remove_small(x, least, 6)
    if too_many <= data.size:
        kept[ops.remove_small(x, too_many, 6) != 0] = 0
    erase_lost(view, kept, labels)
    return data


_MODULE = "totalsegmentator.postprocessing"
_ADAPTER = Adapter(
    ["totalsegmentator"],
    [
        Patch(
            f"{_MODULE}:keep_largest_blob_multilabel",
            _keep_largest,
            [f"{_MODULE}:keep_largest_blob"],
        ),
        Patch(
            f"{_MODULE}:remove_small_blobs_multilabel",
            _remove_small,
            [f"{_MODULE}:remove_small_blobs"],
        ),
    ],
)


@cache
def enable() -> None:
    """Replaces its functions, and nnU-Net's and SciPy's, here and in workers started from now on.

    A release that has not been tested runs its own code, after one line of notice.

    Raises:
        ImportError: a library is missing.
    """
    _ADAPTER.apply()
    nnunet.enable()
    call_in_spawned_workers(enable)
