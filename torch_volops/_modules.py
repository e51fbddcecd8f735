"""Layers. Each inherits its arguments, printing and state from torch's, and replaces `forward`."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.pooling import _MaxPoolNd

from . import _pooling, _resizing
from ._arguments import Ratio, Size


class _Pool3d(_MaxPoolNd):
    def __init__(
        self,
        kernel_size: Size,
        stride: Size | None = None,
        padding: _pooling.Padding = 0,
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
    """The layer for `max_pool3d`."""

    def forward(self, input: Tensor) -> Any:
        return _pooling.max_pool3d(input, *self._arguments())


class MinPool3d(_Pool3d):
    """The layer for `min_pool3d`."""

    def forward(self, input: Tensor) -> Any:
        return _pooling.min_pool3d(input, *self._arguments())


def _fractional_arguments(layer: nn.Module) -> tuple[Any, ...]:
    return (
        layer.kernel_size,
        layer.output_size,
        layer.output_ratio,
        layer.return_indices,
        layer._random_samples,
    )


class FractionalMaxPool3d(nn.FractionalMaxPool3d):
    """The layer for `fractional_max_pool3d`."""

    def forward(self, input: Tensor) -> Any:
        return _pooling.fractional_max_pool3d(input, *_fractional_arguments(self))


class FractionalMaxPool2d(nn.FractionalMaxPool2d):
    """The layer for `fractional_max_pool2d`."""

    def forward(self, input: Tensor) -> Any:
        return _pooling.fractional_max_pool2d(input, *_fractional_arguments(self))


class AdaptiveMaxPool3d(nn.AdaptiveMaxPool3d):
    """The layer for `adaptive_max_pool3d`."""

    def forward(self, input: Tensor) -> Any:
        return _pooling.adaptive_max_pool3d(input, self.output_size, self.return_indices)


class MaxUnpool3d(nn.MaxUnpool3d):
    """The layer for `max_unpool3d`."""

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
        return _pooling.max_unpool3d(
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
    """The layer for `avg_pool3d`."""

    def forward(self, input: Tensor) -> Tensor:
        return _pooling.avg_pool3d(
            input,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
            self.divisor_override,
        )


class AdaptiveAvgPool3d(nn.AdaptiveAvgPool3d):
    """The layer for `adaptive_avg_pool3d`."""

    def forward(self, input: Tensor) -> Tensor:
        return _pooling.adaptive_avg_pool3d(input, self.output_size)


class UpsamplingNearest3d(nn.Upsample):
    """The layer for `upsample_nearest3d`."""

    def __init__(
        self, size: Size | None = None, scale_factor: Ratio | None = None, *, exact: bool = False
    ) -> None:
        super().__init__(size, _as_tuple(scale_factor), "nearest-exact" if exact else "nearest")  # type: ignore[arg-type]

    def forward(self, input: Tensor) -> Tensor:
        return _resizing.upsample_nearest3d(
            input, self.size, self.scale_factor, exact=self.mode == "nearest-exact"
        )


class UpsamplingTrilinear3d(nn.Upsample):
    """The layer for `upsample_trilinear3d`."""

    def __init__(
        self,
        size: Size | None = None,
        scale_factor: Ratio | None = None,
        align_corners: bool = False,
    ) -> None:
        super().__init__(size, _as_tuple(scale_factor), "trilinear", align_corners)  # type: ignore[arg-type]

    def forward(self, input: Tensor) -> Tensor:
        return _resizing.upsample_trilinear3d(
            input, self.size, self.scale_factor, bool(self.align_corners)
        )


def _as_tuple(scale_factor: Ratio | None) -> Any:
    """torch's layer takes a tuple of scales, but not a list."""
    return tuple(scale_factor) if isinstance(scale_factor, Sequence) else scale_factor


class ReplicationPad3d(nn.ReplicationPad3d):
    """The layer for `replication_pad3d`."""

    def forward(self, input: Tensor) -> Tensor:
        return _resizing.replication_pad3d(input, self.padding)


class ReflectionPad3d(nn.ReflectionPad3d):
    """The layer for `reflection_pad3d`."""

    def forward(self, input: Tensor) -> Tensor:
        return _resizing.reflection_pad3d(input, self.padding)
