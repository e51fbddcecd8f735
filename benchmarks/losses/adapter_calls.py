"""Calls of the functions that the adapters replace, each under the last part of its path.

nnU-Net's handling of workers has none, since it only wraps the original.
"""

import pkgutil
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from batchgeneratorsv2.transforms.nnunet import random_binary_operator, seg_to_onehot
from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from monai import transforms
from monai.losses import HausdorffDTLoss
from monai.metrics import DiceHelper
from monai.networks.layers import AffineTransform, gaussian_1d
from scipy import ndimage
from torch import Tensor

from benchmarks.losses.call import Call
from devkit import nnunet_parts
from devkit.ndimage_draws import LargeDraw
from torch_volops import monai, nnunet, skimage, totalsegmentator
from torch_volops._patching.adapter import Patch, _replacement

Arguments = tuple[Any, ...]  # a last one that is a SimpleNamespace holds the keywords


class Draw(LargeDraw):
    """The libraries take a pass for each label, so there are few."""

    def field(self, dtype: str = "f4") -> Any:
        return self.arranged(self.smooth().astype(dtype))

    def classes(self) -> Any:
        labels = (self.smooth() * self.rng.choice([1.2, 2, 5, 12])).clip(0)
        return self.arranged(labels.astype(int).astype(self.rng.choice(["u1", "i2", "i8"])))

    def blobs(self) -> Any:
        return self.classes() > 0

    def channels(self, count: int) -> Tensor:
        return torch.stack([tensor(self.field()) for _ in range(count)])

    def resized(self) -> list[int]:
        factor = self.rng.choice([0.1, 0.5, 0.8, 1, 1.3])
        return [max(round(length * factor), 2) for length in self.shape]


def tensor(x: Any) -> Tensor:
    return torch.from_numpy(x if min(x.strides) >= 0 else x.copy())


def _peaks(d: Draw) -> Arguments:
    count = d.rng.choice([2, 30, 3000])
    return d.numbers.integers(0, d.shape, (count, d.ndim)), d.rng.choice([1, 3, 20])


def _watershed(d: Draw) -> Arguments:
    markers = np.zeros(d.shape, "i4")
    markers.flat[d.numbers.integers(0, markers.size, 50)] = d.numbers.integers(1, 9, 50)
    return d.field(), markers, 1, None, d.rng.choice([None, d.blobs()])


def _affine(d: Draw) -> Arguments:
    size, mode = d.resized(), d.rng.choice(["bilinear", "nearest"])
    theta = torch.diag(torch.tensor([*np.divide(d.shape, size), 1]))
    theta[0, 1] = d.rng.choice([0, 0.2])
    x = tensor(d.field(d.rng.choice(["f4", "f8"])))[None, None]
    return AffineTransform(mode=mode, align_corners=False), x, theta.to(x.dtype), size


def _resample(d: Draw) -> Arguments:
    grid = transforms.create_grid(d.resized(), dtype=torch.float32, backend="torch")
    return transforms.Resample(d.rng.choice(["bilinear", "nearest"])), tensor(d.field())[None], grid


def _edges(d: Draw) -> Tensor:
    mask = d.blobs()
    return torch.from_numpy(np.ascontiguousarray(mask ^ ndimage.binary_erosion(mask)))


def _warp(d: Draw, x: Tensor) -> Arguments:
    transform = nnunet_parts.spatial_transform(SpatialTransform, d.resized())
    return transform, x, SimpleNamespace(**transform.get_parameters(image=x))


def _operators(d: Draw) -> Arguments:
    radius = d.rng.choice([1, 2, 7])
    transform = random_binary_operator.ApplyRandomBinaryOperatorTransform([0, 1], strel_size=radius)
    x = (d.channels(2) > 0.2).float()
    return transform, x, SimpleNamespace(**transform.get_parameters(image=x))


def _predictor(d: Draw) -> Any:
    def network(x: Tensor) -> Tensor:
        return x.repeat(1, classes, 1, 1, 1)

    classes = d.rng.choice([2, 9])
    return SimpleNamespace(
        **dict.fromkeys(["verbose", "allow_tqdm"], False),
        **dict.fromkeys(["use_mirroring", "use_gaussian"], True),
        **dict.fromkeys(["network", "_internal_maybe_mirror_and_predict"], network),
        device=torch.device("cpu"),
        allowed_mirroring_axes=(0, 1, 2),
        configuration_manager=SimpleNamespace(patch_size=d.shape),
        label_manager=SimpleNamespace(num_segmentation_heads=classes),
    )


def _metrics(d: Draw) -> Arguments:
    files = {name: (d.classes()[None].astype("f4"), {}) for name in "ab"}
    return "a", "b", SimpleNamespace(read_seg=files.get), [*range(1, d.rng.choice([2, 12]))]


def _cleaning(d: Draw) -> Arguments:
    names = {label: str(label) for label in range(1, d.rng.choice([2, 12]))}
    return d.classes(), names, [*names.values()], SimpleNamespace(quiet=True)


_ARGUMENTS: dict[str, Callable[[Draw], Arguments]] = {
    "_symmetric_compute_eigenvalues": lambda d: ([d.field() for _ in range(6)],),
    "_get_peak_mask": lambda d: (d.image(), np.ones([d.rng.choice([3, 7])] * d.ndim, bool), 0),
    "ensure_spacing": _peaks,
    "label": lambda d: (d.labels(), None, False, d.rng.randint(1, d.ndim)),
    "remove_small_objects": lambda d: (d.rng.choice([d.blobs(), d.labels()]),),
    "clear_border": lambda d: (d.rng.choice([d.blobs(), d.labels()]),),
    "watershed": _watershed,
    "AffineTransform.forward": _affine,
    "Resample.__call__": _resample,
    "separable_filtering": lambda d: (d.channels(1)[None], gaussian_1d(d.rng.choice([0.3, 1, 5]))),
    "AsDiscrete.__call__": lambda d: (
        transforms.AsDiscrete(True),
        d.channels(d.rng.choice([2, 5])),
    ),
    "KeepLargestConnectedComponent.__call__": lambda d: (
        transforms.KeepLargestConnectedComponent(d.rng.choice([None, [1]])),
        tensor(d.classes())[None].float(),
    ),
    "fill_holes": lambda d: (d.classes()[None],),
    "DiceHelper.compute_channel": lambda d: (DiceHelper(), tensor(d.blobs()), tensor(d.blobs())),
    "get_mask_edges": lambda d: (tensor(d.blobs()), tensor(d.blobs())),
    "get_surface_distance": lambda d: (_edges(d), _edges(d)),
    "HausdorffDTLoss.distance_field": lambda d: (HausdorffDTLoss(), d.channels(1)[None] + 0.4),
    "resample_data_or_seg": lambda d: d.rng.choice(
        [(d.field()[None], d.resized()), (d.classes()[None], d.resized(), True, None, 1)]
    ),
    "convert_predicted_logits_to_segmentation_with_correct_shape": lambda d: (
        d.channels(2).half(),
        *nnunet_parts.export_arguments(2, d.resized()),
    ),
    "nnUNetPredictor._internal_maybe_mirror_and_predict": lambda d: (
        _predictor(d),
        d.channels(1)[None],
    ),
    "nnUNetPredictor._internal_predict_sliding_window_return_logits": lambda d: (
        _predictor(d),
        d.channels(1),
        [(slice(None),) * 4] * 2,
    ),
    "SpatialTransform._apply_to_image": lambda d: _warp(d, d.channels(1)),
    "SpatialTransform._apply_to_segmentation": lambda d: _warp(
        d, tensor(d.classes())[None].short()
    ),
    "blur_dimension": lambda d: (d.channels(1), d.rng.uniform(0.5, 1), int(np.argmax(d.shape))),
    "GaussianBlurTransform._benchmark_wrapper": lambda d: (
        GaussianBlurTransform(benchmark=True),
        *_ARGUMENTS["blur_dimension"](d),
    ),
    "ApplyRandomBinaryOperatorTransform._apply_to_image": _operators,
    "MoveSegAsOneHotToDataTransform.apply": lambda d: (
        seg_to_onehot.MoveSegAsOneHotToDataTransform(0, [*range(1, d.rng.choice([2, 12]))]),
        {"image": d.channels(1), "segmentation": tensor(d.classes())[None].short()},
    ),
    "compute_metrics": _metrics,
    "remove_all_but_largest_component_from_segmentation": lambda d: (d.classes(), [1, 2]),
    "label_with_component_sizes": lambda d: (d.blobs(),),
    "keep_largest_blob_multilabel": _cleaning,
    "remove_small_blobs_multilabel": _cleaning,
}


def _draw(patch: Patch, seed: str) -> Call | None:
    name, least_dims = patch.path.split(":")[1], 2 if patch.path.startswith("skimage") else 3
    d = Draw(name, seed)
    while d.ndim < least_dims:
        d = Draw(name, d.rng.random())
    np.random.seed(d.rng.getrandbits(32))
    torch.manual_seed(d.rng.getrandbits(32))
    *args, last = drawn = _ARGUMENTS[name](d)
    original = pkgutil.resolve_name(patch.path)
    given = (args, vars(last)) if isinstance(last, SimpleNamespace) else (drawn, {})
    return Call(_replacement(name, patch, original), original, *given)


DRAWS = {
    f"{adapter.packages[0]}.{patch.path.split(':')[1]}": partial(_draw, patch)
    for adapter in (module._ADAPTER for module in (skimage, monai, nnunet, totalsegmentator))
    for patch in reversed(adapter.patches)  # of two with one name, the library's own stays
    if not patch.only_wraps
}
