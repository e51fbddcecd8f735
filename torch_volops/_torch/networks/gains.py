"""Whether a convolution gains from our kernels. With its norm, ours costs 0.7 ms in Python.

The sizes alone decide, so that the same model and input always give the same bits.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from torch import nn

from ..._patching import tally
from . import internals

CONVOLUTIONS = (nn.Conv3d, nn.ConvTranspose3d)
TOO_SMALL = "its input or its weights are too small to gain from our kernels"
_NORMS_THAT_MEASURE = (nn.InstanceNorm3d, nn.GroupNorm)


def obstacle_in(
    taps: Sequence[int], stride: Sequence[int], dilation: Sequence[int], groups: int
) -> str:
    """Why we have no kernel for a convolution, or ""."""
    if groups != 1 or set(dilation) != {1}:
        return "it has groups or a dilation, for which we have no kernel"
    if max(taps) > 3 or max(stride) > 2:
        return "our kernels take sizes up to 3 and strides up to 2"
    return ""


class Work(NamedTuple):
    samples: int
    size: Sequence[int]  # the input's
    inputs: int
    outputs: int
    taps: int
    step: int  # the product of the strides
    transposed: bool

    @staticmethod
    def of(layer: nn.Conv3d | nn.ConvTranspose3d, shape: Sequence[int]) -> "Work":
        sizes = layer.in_channels, layer.out_channels, prod(layer.kernel_size), prod(layer.stride)
        return Work(shape[0], shape[2:], *sizes, layer.transposed)

    def saves_products(self) -> bool:
        samples, size, inputs, outputs, taps, step, transposed = self
        places = prod(size) // (1 if transposed else step)
        if samples == 1 and inputs * size[0] * size[1] <= 20480 and taps > 1:
            share = 1.5 + 200 / outputs  # torch first copies each input once for each tap
        elif transposed:
            share = 0.5
        elif inputs <= 8 or taps < 9:
            share = 0
        else:
            share = 0.7 * (places >= 256) if step == 1 else 0.15 * (places >= 4096)
        return share * samples * places * taps * inputs * outputs >= tally.LEAST_VOXELS << 11

    def is_large(self) -> bool:
        """Whether each pass over its input or its result costs more than our Python does."""
        made = self.outputs * (self.step if self.transposed else 1 / self.step)
        return self.samples * prod(self.size) * max(self.inputs, made) >= tally.LEAST_VOXELS << 4


def rewards_blocks(module: nn.Module) -> bool:
    """Whether it has layers for which a first convolution should leave its result in blocks."""
    if isinstance(module, nn.Conv3d):
        return module.in_channels > 8 and module.groups == 1 and max(module.kernel_size) == 3
    members = internals.members(module)
    return isinstance(module, _NORMS_THAT_MEASURE) or any(map(rewards_blocks, members))
