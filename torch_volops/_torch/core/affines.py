"""Keeps the affine of MONAI's MetaTensor true when its grid changes."""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def _has_affine(tensor: Tensor) -> bool:
    if type(tensor) is Tensor:
        return False
    module = sys.modules.get("monai.data.meta_tensor")
    return module is not None and isinstance(tensor, module.MetaTensor)


def with_resized_affine(
    result: Any, input: Tensor, scales: Sequence[float] | None, aligned: bool, modes: str
) -> Tensor:
    """For a result that has inherited the input's affine. `modes` are joined by commas."""
    if not _has_affine(result):
        return result
    to_input, names = torch.eye(4, dtype=torch.float64, device="cpu"), modes.split(",") * 3
    for axis, (n, out) in enumerate(zip(input.shape[-3:], result.shape[-3:], strict=True)):
        follows_options = n != out and names[axis] != "area"
        if follows_options and aligned and n > 1:
            to_input[axis, axis] = (n - 1) / (out - 1) if out > 1 else n
        else:
            step = 1 / scales[axis] if follows_options and scales and not aligned else n / out
            to_input[axis, axis], to_input[axis, 3] = step, (step - 1) / 2
    if result.affine.shape[-2:] != (4, 4):
        return result.as_tensor()
    affine = result.affine.double().cpu() @ to_input
    result.meta = dict(result.meta)  # a batch shares it with the input
    result.affine = affine
    return result


def without_stale_affine(result: Any, input: Tensor) -> Tensor:
    """After a warp. Only the caller knows where a grid of another size lies."""
    is_stale = _has_affine(result) and result.shape[-3:] != input.shape[-3:]
    return result.as_tensor() if is_stale else result
