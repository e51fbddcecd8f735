"""Fast, deterministic 3D pooling, resizing, padding, warping and filters for PyTorch."""

# Torch is imported only once a name needs it. Under `volops run`, every process loads this file.
import sys as _sys

from ._patching.imports import import_with as _import_with

__version__ = "0.4.0"

__all__ = [
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool3d",
    "AvgPool3d",
    "FractionalMaxPool2d",
    "FractionalMaxPool3d",
    "MaxPool3d",
    "MaxUnpool3d",
    "MinPool3d",
    "ReflectionPad3d",
    "ReplicationPad3d",
    "Resize3d",
    "UpsamplingNearest3d",
    "UpsamplingTrilinear3d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool3d",
    "avg_pool3d",
    "ball",
    "closing3d",
    "connected_components3d",
    "dilate3d",
    "disable",
    "distance_transform3d",
    "enable",
    "enabled",
    "erode3d",
    "fill_holes3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "gaussian_blur3d",
    "grid_sample3d",
    "is_enabled",
    "keep_largest3d",
    "label_statistics3d",
    "max_pool3d",
    "max_unpool3d",
    "median_filter3d",
    "min_pool3d",
    "opening3d",
    "reflection_pad3d",
    "remove_small3d",
    "replication_pad3d",
    "resize3d",
    "resize_argmax3d",
    "resize_labels3d",
    "surface_metrics3d",
    "upsample_nearest3d",
    "upsample_trilinear3d",
    "warp3d",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._modules import *  # noqa: F403
    from ._torch.functions import *  # noqa: F403
    from ._torch.overrides.dispatcher import disable, enable, enabled, is_enabled
else:

    def __getattr__(name: str) -> object:
        if name not in __all__ and name not in ("LabelStatistics", "SurfaceMetrics"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        __import__("torch")  # before our modules, or two threads could each wait for the other
        from . import _modules, _torch

        globals()[name] = getattr(_torch if hasattr(_torch, name) else _modules, name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Pickles name the module that defined a function or a class. These are those of 0.1.1 to 0.3.0.
for _name in (
    *("enable", "filters", "fractional", "morphology", "pooling", "resizing", "warping"),
    *("api.footprints", "api.measures", "routing.overrides"),
):
    _sys.modules[f"{__name__}._{_name}"] = _sys.modules[__name__]

if _sys.modules.get("torch"):
    __import__(f"{__name__}._torch")
else:
    _import_with("torch", f"{__name__}._torch")
