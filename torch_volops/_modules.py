"""Layers. Each inherits its arguments, printing and state from torch's, and replaces `forward`.

Pickles name this module, so it keeps its name.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from ._native.errors import refuse
from ._torch.core.arguments import Ratio, Size, fx_leaf, is_sequence
from ._torch.core.call import call
from ._torch.functions import fractional, pooling, resizing
from ._torch.functions.padding import reflection_pad3d, replication_pad3d
from ._torch.functions.pooling import WithIndices

if TYPE_CHECKING:
    from torch.nn.modules.pooling import _MaxPoolNd
else:
    _MaxPoolNd = nn.MaxPool3d.__base__  # whatever torch calls it


class _Pool3d(_MaxPoolNd):
    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: pooling.Padding = 0,
        dilation: Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding, dilation, return_indices, ceil_mode)  # type: ignore[arg-type]

    def _arguments(self) -> tuple[Any, ...]:
        return (
            self.kernel_size,
            self.stride,
            self.padding,
            self.dilation,
            self.ceil_mode,
            self.return_indices,
        )


class MaxPool3d(_Pool3d, nn.MaxPool3d):
    """The layer for `max_pool3d`, which explains the arguments and the output's shape.

    Args:
        kernel_size, stride, padding, dilation, return_indices, ceil_mode

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.MaxPool3d(3, 2, 1)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 4, 4, 4])
    """

    def forward(self, input: Tensor) -> Tensor | WithIndices:
        return pooling.max_pool3d(input, *self._arguments())


class MinPool3d(_Pool3d):
    """The layer for `min_pool3d`, which explains the arguments and the output's shape.

    Args:
        kernel_size, stride, padding, dilation, return_indices, ceil_mode

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.MinPool3d(3, 1, "same")(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 8, 8, 8])
    """

    def forward(self, input: Tensor) -> Tensor | WithIndices:
        return pooling.min_pool3d(input, *self._arguments())


def _fractional_arguments(layer: nn.Module) -> tuple[Any, ...]:
    return (
        layer.kernel_size,
        layer.output_size,
        layer.output_ratio,
        layer.return_indices,
        layer._random_samples,
    )


class FractionalMaxPool3d(nn.FractionalMaxPool3d):
    """The layer for `fractional_max_pool3d`, which explains the arguments and the output's shape.

    Args:
        kernel_size, output_size, output_ratio, return_indices, _random_samples

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.FractionalMaxPool3d(2, 5)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 5, 5, 5])
    """

    def forward(self, input: Tensor) -> Tensor | WithIndices:
        return fractional.fractional_max_pool3d(input, *_fractional_arguments(self))


class FractionalMaxPool2d(nn.FractionalMaxPool2d):
    """The layer for `fractional_max_pool2d`, which explains the arguments and the output's shape.

    Args:
        kernel_size, output_size, output_ratio, return_indices, _random_samples

    Shape:
        The input is (N, C, H, W) or (C, H, W).

    Example:
        >>> torch_volops.FractionalMaxPool2d(2, 5)(torch.ones(2, 4, 8, 8)).shape
        torch.Size([2, 4, 5, 5])
    """

    def forward(self, input: Tensor) -> Tensor | WithIndices:
        return fractional.fractional_max_pool2d(input, *_fractional_arguments(self))


class AdaptiveMaxPool3d(nn.AdaptiveMaxPool3d):
    """The layer for `adaptive_max_pool3d`, which explains the arguments and the output's shape.

    Args:
        output_size, return_indices

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.AdaptiveMaxPool3d(3)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 3, 3, 3])
    """

    def forward(self, input: Tensor) -> Tensor | WithIndices:
        return pooling.adaptive_max_pool3d(input, self.output_size, self.return_indices)


class MaxUnpool3d(nn.MaxUnpool3d):
    """The layer for `max_unpool3d`, which explains the arguments and the output's shape.

    Args:
        kernel_size, stride, padding, dilation

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W), and so are the indices.

    Example:
        >>> pooled = torch_volops.MaxPool3d(2, return_indices=True)(torch.ones(2, 4, 8, 8, 8))
        >>> torch_volops.MaxUnpool3d(2)(*pooled).shape
        torch.Size([2, 4, 8, 8, 8])
    """

    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: Size = 0,
        *,
        dilation: Size = 1,
    ) -> None:
        super().__init__(kernel_size, stride, padding)  # type: ignore[arg-type]
        self.dilation = dilation

    def forward(
        self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        return pooling.max_unpool3d(
            input,
            indices,
            self.kernel_size,
            self.stride,
            self.padding,
            output_size,
            dilation=self.dilation,
        )

    def extra_repr(self) -> str:
        return super().extra_repr() + ("" if self.dilation == 1 else f", dilation={self.dilation}")


class AvgPool3d(nn.AvgPool3d):
    """The layer for `avg_pool3d`, which explains the arguments and the output's shape.

    Args:
        kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.AvgPool3d(2)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 4, 4, 4])
    """

    def forward(self, input: Tensor) -> Tensor:
        return pooling.avg_pool3d(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
            self.divisor_override,
        )


class AdaptiveAvgPool3d(nn.AdaptiveAvgPool3d):
    """The layer for `adaptive_avg_pool3d`, which explains the arguments and the output's shape.

    Args:
        output_size

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.AdaptiveAvgPool3d(1)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 1, 1, 1])
    """

    def forward(self, input: Tensor) -> Tensor:
        return pooling.adaptive_avg_pool3d(input, self.output_size)


@fx_leaf
def _interpolate(
    input: Tensor,
    size: Size | None,
    scale_factor: Ratio | None,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
) -> Tensor:
    """It calls the ops, since the functions would give a MetaTensor a new affine.

    Torch's layers keep the old one, which is right again at the end of a U-Net.
    """
    lengths, scales = resizing.size_and_scales(input, size, scale_factor)
    volops, scales = torch.ops.volops, None if recompute_scale_factor else scales
    if mode == "trilinear":
        return call(
            volops.upsample_trilinear3d.default, input, lengths, scales, bool(align_corners)
        )
    if mode == "area":
        return pooling.adaptive_avg_pool3d(input, lengths)
    if mode not in ("nearest", "nearest-exact"):
        refuse(
            ValueError,
            f'mode must be "nearest", "nearest-exact", "trilinear" or "area", got {mode!r}',
        )
    return call(volops.upsample_nearest3d.default, input, lengths, scales, mode != "nearest")


class _Upsample(nn.Upsample):
    """Honours every attribute of torch's layer, also one that is set later."""

    def forward(self, input: Tensor) -> Tensor:
        return _interpolate(
            input,
            self.size,
            self.scale_factor,
            self.mode,
            self.align_corners,
            self.recompute_scale_factor,
        )


class UpsamplingNearest3d(_Upsample):
    """The layer for `upsample_nearest3d`, which explains the arguments and the output's shape.

    Args:
        size, scale_factor, exact

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.UpsamplingNearest3d(scale_factor=2)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 16, 16, 16])
    """

    def __init__(
        self, size: Size | None = None, scale_factor: Ratio | None = None, *, exact: bool = False
    ) -> None:
        super().__init__(size, _as_tuple(scale_factor), "nearest-exact" if exact else "nearest")  # type: ignore[arg-type]


class UpsamplingTrilinear3d(_Upsample):
    """The layer for `upsample_trilinear3d`, which explains the arguments and the output's shape.

    Args:
        size, scale_factor, align_corners

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.UpsamplingTrilinear3d(12)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 12, 12, 12])
    """

    def __init__(
        self,
        size: Size | None = None,
        scale_factor: Ratio | None = None,
        align_corners: bool = False,
    ) -> None:
        super().__init__(size, _as_tuple(scale_factor), "trilinear", align_corners)  # type: ignore[arg-type]


class Resize3d(nn.Module):
    """The layer for `resize3d`, which explains the arguments and the output's shape.

    Args:
        size, scale_factor, mode, align_corners, antialias

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.Resize3d(5, mode="cubic", antialias=True)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 5, 5, 5])
    """

    def __init__(
        self,
        size: Size | None = None,
        scale_factor: Ratio | None = None,
        *,
        mode: resizing.Mode = "linear",
        align_corners: bool = False,
        antialias: bool = False,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor, self.mode = size, scale_factor, mode
        self.align_corners, self.antialias = align_corners, antialias

    def forward(self, input: Tensor) -> Tensor:
        return resizing.resize3d(
            input,
            self.size,
            self.scale_factor,
            mode=self.mode,
            align_corners=self.align_corners,
            antialias=self.antialias,
        )

    def extra_repr(self) -> str:
        names = ("size", "scale_factor", "mode", "align_corners", "antialias")
        values = ((name, getattr(self, name)) for name in names)
        return ", ".join(
            f"{name}={value!r}"
            for name, value in values
            if value is not None and value is not False
        )


def _as_tuple(scale_factor: Any) -> Any:
    """torch's layer takes a tuple of scales, but not a list."""
    return tuple(scale_factor) if is_sequence(scale_factor) else scale_factor


class ReplicationPad3d(nn.ReplicationPad3d):
    """The layer for `replication_pad3d`, which explains the arguments and the output's shape.

    Args:
        padding

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.ReplicationPad3d((1, 1, 1, 1, 2, 0))(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 10, 10, 10])
    """

    def forward(self, input: Tensor) -> Tensor:
        return replication_pad3d(input, self.padding)


class ReflectionPad3d(nn.ReflectionPad3d):
    """The layer for `reflection_pad3d`, which explains the arguments and the output's shape.

    Args:
        padding

    Shape:
        The input is (N, C, D, H, W), (C, D, H, W) or (D, H, W).

    Example:
        >>> torch_volops.ReflectionPad3d(1)(torch.ones(2, 4, 8, 8, 8)).shape
        torch.Size([2, 4, 10, 10, 10])
    """

    def forward(self, input: Tensor) -> Tensor:
        return reflection_pad3d(input, self.padding)
