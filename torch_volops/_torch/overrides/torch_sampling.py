"""`F.grid_sample` on volumes, with the bits of torch's CPU kernel."""

import torch
from torch import Tensor

from ..core.call import call


def grid_sample_as_torch(
    input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool, fill: float = 0
) -> Tensor:
    """A float64 grid samples a float32 input as if that were widened, and the result narrowed."""
    op = torch.ops.volops.grid_sample3d.default
    return call(op, input, grid, f"_torch_{mode}", padding_mode, align_corners, float(fill))
