"""The sampling steps of batchgeneratorsv2's SpatialTransform."""

from typing import Any

from torch import Tensor

from .._api.warping import grid_sample3d


def _warp(
    transform: Any, x: Tensor, grid: Tensor | None, mode: str, border: str, value: float
) -> Any:
    if grid is None or x.dim() != 4 or mode == "bicubic":
        return NotImplemented
    padding_mode = transform._get_grid_sample_padding_mode(border)
    return grid_sample3d(
        x,
        grid,
        mode,
        padding_mode,
        transform.align_corners,
        fill=value if border == "constant" else 0,
    )


def warp_image(original: Any, self: Any, img: Tensor, **params: Any) -> Any:
    return _warp(
        self,
        img,
        params["grid"],
        self.mode_image,
        self.padding_mode_image,
        self.padding_value_image,
    )


def warp_labels(original: Any, self: Any, segmentation: Tensor, **params: Any) -> Any:
    if self.seg_tiebreak != "nearest" or (
        self.padding_value_seg < 0 and not segmentation.is_signed()
    ):
        return NotImplemented
    mode = "labels" if self.mode_seg == "bilinear" else self.mode_seg
    return _warp(
        self,
        segmentation.contiguous(),
        params["grid"],
        mode,
        self.border_mode_seg,
        self.padding_value_seg,
    )
