"""One record for each op. The tests, the benchmark and the fuzzer read it."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.nn import functional

import torch_volops as tv
from devkit import draws, reference

ops = torch.ops.volops
SHAPE = (2, 4, 6, 8, 10)
SAMPLES = torch.rand(4, 4, 3, generator=torch.Generator().manual_seed(0))
GRID = torch.randn(1, 3, 4, 5, 3, generator=torch.Generator().manual_seed(0)) * 0.7
MATRIX = torch.eye(3, 4) + GRID[0, 0].flatten()[:12].view(3, 4) / 8
WARPED = (5, 7, 9)
PADS = (1, 2, 0, 1, 2, -1)


_ON_GPU = {}


def beside(x, constant):
    """An upload cannot be captured in a CUDA graph, so it happens once."""
    if type(x) is not torch.Tensor or not x.is_cuda or torch.compiler.is_compiling():
        return constant.to(x)
    key = id(constant), x.device
    if key not in _ON_GPU:
        _ON_GPU[key] = constant.to(x.device)
    return _ON_GPU[key].to(x)


def samples(x, axes=3):
    return SAMPLES[..., :axes].to(x)


class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Unpooled(nn.Module):
    def __init__(self, library):
        super().__init__()
        self.pool, self.unpool = library.MaxPool3d(2, return_indices=True), library.MaxUnpool3d(2)

    def forward(self, x):
        pooled = self.pool(x)
        return self.unpool(pooled[0], pooled[1])


class OnFirstPlane(nn.Sequential):
    def forward(self, x):
        return self[0](x[..., 0, :, :])


def fractional_2d(library):
    return OnFirstPlane(
        library.FractionalMaxPool2d(2, (5, 6), _random_samples=SAMPLES[..., :2].clone())
    )


def unpool_op(x):
    values, indices = ops.max_pool3d_with_indices(x, 2)
    return ops.max_unpool3d(values, indices, [n * 2 for n in values.shape[-3:]], 2, 0)


def torch_min_pool(x, **args):
    result = functional.max_pool3d(-x, **args)
    return (-result[0], result[1]) if isinstance(result, tuple) else -result


def torch_resize(x, mode="linear", antialias=False, **args):
    return functional.interpolate(x, mode="trilinear" if mode == "linear" else mode, **args)


def torch_nearest(x, exact=False, **args):
    return functional.interpolate(x, mode="nearest-exact" if exact else "nearest", **args)


def torch_blur(x):
    """By sigma 1 along H and 0.6 along W."""
    x = functional.pad(x, (2, 2, 4, 4, 0, 0), "replicate")
    for dim, sigma, radius in ((-2, 1, 4), (-1, 0.6, 2)):
        taps = [math.exp(-0.5 * (i / sigma) ** 2) for i in range(-radius, radius + 1)]
        length = x.shape[dim] - 2 * radius
        x = sum(tap * x.narrow(dim, i, length) for i, tap in enumerate(taps)) / sum(taps)
    return x


def torch_sample(x, grid, fill=0):
    grid = grid.expand(len(x), -1, -1, -1, -1)
    return functional.grid_sample(x - fill, grid, align_corners=False) + fill


def torch_warp(x):
    outputs = torch.meshgrid(*(torch.arange(n) for n in WARPED), indexing="ij")
    points = torch.stack(outputs, -1).to(x) @ MATRIX[:, :3].to(x).T + MATRIX[:, 3].to(x)
    scaled = [(2 * points[..., axis] + 1) / x.shape[axis - 3] - 1 for axis in (2, 1, 0)]
    return torch_sample(x, torch.stack(scaled, -1), 1)


def batched(coordinates, x):
    return coordinates.to(x).expand(x.shape[0], *coordinates.shape)


def on_five_dimensions(call):
    return lambda x: call(x) if x.dim() == 5 else call(x[None])[0]


@dataclass
class Spec:
    """The first four fields make one small call, for tests of the stack."""

    layer: Callable  # makes our module
    torchs: Callable  # makes one of torch's own ops that gives the same
    function: Callable
    op: Callable
    equivalent: Callable | None = None  # our function as torch spells it, with the same keywords
    # Random cases are drawn and checked for the ops that have these.
    family: str | None = None
    draw: Callable | None = None  # (rng, shape, dtype) -> keyword arguments
    reference: Callable | None = None  # the chosen indices, or the rows of one axis's matrix
    differentiable: bool = True
    in_onnx: bool = True
    op_takes_sizes: bool = False  # which torch.jit.trace makes constants of


def without_layer(function, torchs):
    """The first three fields, for an op that has no layer."""
    return partial(Call, function), partial(Call, torchs), function


def morphology(name, *minima):
    """A box of (3, 3, 1), as the poolings that it stands for."""

    def pooled(max_pool, min_pool, x):
        for minimum in minima:
            pool = min_pool if minimum else max_pool
            x = pool(x, kernel_size=(3, 3, 1), stride=1, padding=(1, 1, 0))
        return x

    return Spec(
        *without_layer(
            lambda x: getattr(tv, name)(x, (3, 3, 1)),
            partial(pooled, functional.max_pool3d, torch_min_pool),
        ),
        lambda x: pooled(ops.max_pool3d, ops.min_pool3d, x),
    )


def torch_median(x):
    windows = functional.pad(x, (1, 1, 1, 1, 0, 0), "replicate").unfold(-2, 3, 1).unfold(-2, 3, 1)
    return windows.flatten(-2).median(-1).values


def region(function, op, draw):
    """Torch has no such op, so the stack must give what the plain call does."""

    def on_labels(call):
        return lambda x: call(x.detach().round().abs())

    return Spec(
        *without_layer(on_labels(function), on_labels(function)),
        on_labels(op),
        family="regions",
        draw=draw,
        differentiable=False,
        in_onnx=False,
    )


def namesake(name, *args, **kwargs):
    """Makers of our layer and torch's. Tests may change a layer's tensors, so each has its own."""
    return [lambda m=module: getattr(m, name)(*args, **deepcopy(kwargs)) for module in (tv, nn)]


SPECS = {
    "max_pool3d": Spec(
        *namesake("MaxPool3d", 3, 2, 1),
        lambda x: tv.max_pool3d(x, 3, 2, 1),
        lambda x: ops.max_pool3d(x, 3, 2, 1),
        functional.max_pool3d,
        "max_pool",
        draws.pool_args,
        reference.max_indices,
    ),
    "min_pool3d": Spec(
        lambda: tv.MinPool3d(3, 1, "same"),
        lambda: Call(lambda x: -functional.max_pool3d(-x, 3, 1, 1)),
        lambda x: tv.min_pool3d(x, 3, 1, "same"),
        lambda x: ops.min_pool3d(x, 3, 1, 1),
        torch_min_pool,
        "max_pool",
        draws.pool_args,
        reference.min_indices,
    ),
    "fractional_max_pool3d": Spec(
        *namesake("FractionalMaxPool3d", 2, (3, 5, 6), _random_samples=SAMPLES),
        lambda x: tv.fractional_max_pool3d(x, 2, (3, 5, 6), _random_samples=samples(x)),
        lambda x: ops.fractional_max_pool3d(x, 2, (3, 5, 6), samples(x)),
        functional.fractional_max_pool3d,
        "max_pool",
        draws.fractional_args,
        reference.fractional_indices,
        in_onnx=False,
    ),
    "fractional_max_pool2d": Spec(
        lambda: fractional_2d(tv),
        lambda: fractional_2d(nn),
        lambda x: tv.fractional_max_pool2d(
            x[..., 0, :, :], 2, (5, 6), _random_samples=samples(x, 2)
        ),
        lambda x: ops.fractional_max_pool3d(
            x[..., :1, :, :], (1, 2, 2), (1, 5, 6), samples(x).flip(2)
        ).squeeze(-3),
        functional.fractional_max_pool2d,
        in_onnx=False,
    ),
    "adaptive_max_pool3d": Spec(
        *namesake("AdaptiveMaxPool3d", (3, 4, 5)),
        lambda x: tv.adaptive_max_pool3d(x, (3, 4, 5)),
        lambda x: ops.adaptive_max_pool3d(x, (3, 4, 5)),
        functional.adaptive_max_pool3d,
        "max_pool",
        draws.adaptive_args,
        reference.adaptive_indices,
    ),
    "max_unpool3d": Spec(
        lambda: Unpooled(tv),
        lambda: Unpooled(nn),
        lambda x: (lambda pair: tv.max_unpool3d(pair[0], pair[1], 2))(
            tv.max_pool3d(x, 2, return_indices=True)
        ),
        unpool_op,
        functional.max_unpool3d,
        op_takes_sizes=True,
    ),
    "avg_pool3d": Spec(
        *namesake("AvgPool3d", 3, 2, 1),
        lambda x: tv.avg_pool3d(x, 3, 2, 1),
        lambda x: ops.avg_pool3d(x, 3, 2, 1),
        functional.avg_pool3d,
        "weighted_sum",
        draws.average_args,
        reference.average_rows,
    ),
    "adaptive_avg_pool3d": Spec(
        *namesake("AdaptiveAvgPool3d", 2),
        lambda x: tv.adaptive_avg_pool3d(x, 2),
        lambda x: ops.adaptive_avg_pool3d(x, [2]),
        functional.adaptive_avg_pool3d,
        "weighted_sum",
        draws.adaptive_args,
        reference.adaptive_average_rows,
    ),
    "upsample_nearest3d": Spec(
        lambda: tv.UpsamplingNearest3d(scale_factor=2),
        lambda: nn.Upsample(scale_factor=2),
        lambda x: tv.upsample_nearest3d(x, scale_factor=2),
        lambda x: ops.upsample_nearest3d(x, [x.shape[i] * 2 for i in (-3, -2, -1)]),
        torch_nearest,
        "gather",
        partial(draws.resize_args, "exact"),
        reference.nearest_rows,
        op_takes_sizes=True,
    ),
    "upsample_trilinear3d": Spec(
        lambda: tv.UpsamplingTrilinear3d((7, 9, 12)),
        lambda: nn.Upsample((7, 9, 12), mode="trilinear"),
        lambda x: tv.upsample_trilinear3d(x, (7, 9, 12)),
        lambda x: ops.upsample_trilinear3d(x, (7, 9, 12)),
        partial(functional.interpolate, mode="trilinear"),
        "weighted_sum",
        partial(draws.resize_args, "align_corners"),
        reference.trilinear_rows,
    ),
    "replication_pad3d": Spec(
        *namesake("ReplicationPad3d", PADS),
        lambda x: tv.replication_pad3d(x, PADS),
        lambda x: ops.replication_pad3d(x, PADS),
        lambda x, padding: functional.pad(x, padding, "replicate"),
        "gather",
        partial(draws.padding_args, False),
        reference.replication_rows,
    ),
    "reflection_pad3d": Spec(
        *namesake("ReflectionPad3d", PADS),
        lambda x: tv.reflection_pad3d(x, PADS),
        lambda x: ops.reflection_pad3d(x, PADS),
        lambda x, padding: functional.pad(x, padding, "reflect"),
        "gather",
        partial(draws.padding_args, True),
        reference.reflection_rows,
    ),
    "resize3d": Spec(
        lambda: tv.Resize3d((7, 9, 12)),
        lambda: nn.Upsample((7, 9, 12), mode="trilinear"),
        lambda x: tv.resize3d(x, (7, 9, 12)),
        lambda x: ops.resize3d(x, (7, 9, 12)),
        torch_resize,
        "weighted_sum",
        draws.mixed_resize_args,
        reference.resize_rows,
    ),
    "gaussian_blur3d": Spec(
        *without_layer(lambda x: tv.gaussian_blur3d(x, (0, 1, 0.6)), torch_blur),
        lambda x: ops.gaussian_blur3d(x, (0.0, 1.0, 0.6)),
        family="weighted_sum",
        draw=draws.gaussian_args,
        reference=reference.gaussian_rows,
        in_onnx=False,
    ),
    "resize_argmax3d": Spec(
        *without_layer(
            lambda x: tv.resize_argmax3d(x, (7, 9, 12)),
            lambda x: torch_resize(x, size=(7, 9, 12)).argmax(1, True).byte(),
        ),
        lambda x: ops.resize_argmax3d(x, (7, 9, 12)),
        family="label_resize",
        draw=draws.vote_args,
        differentiable=False,
    ),
    # Doubled along two axes, the nearest voxel has a majority.
    "resize_labels3d": Spec(
        *without_layer(
            lambda x: tv.resize_labels3d(x.long(), scale_factor=(1, 2, 2)),
            lambda x: torch_nearest(x, scale_factor=(1, 2, 2)).long(),
        ),
        lambda x: ops.resize_labels3d(x.long(), [x.shape[-3], x.shape[-2] * 2, x.shape[-1] * 2]),
        family="label_resize",
        draw=draws.vote_args,
        differentiable=False,
        in_onnx=False,
        op_takes_sizes=True,
    ),
    "grid_sample3d": Spec(
        *without_layer(
            lambda x: tv.grid_sample3d(x, beside(x, GRID)[0]), lambda x: torch_sample(x, GRID.to(x))
        ),
        on_five_dimensions(lambda x: ops.grid_sample3d(x, batched(GRID[0], x))),
        family="warp",
        draw=draws.grid_args,
    ),
    "warp3d": Spec(
        *without_layer(lambda x: tv.warp3d(x, beside(x, MATRIX), size=WARPED, fill=1), torch_warp),
        on_five_dimensions(lambda x: ops.warp3d(x, batched(MATRIX, x), None, WARPED, fill=1)),
        family="warp",
        draw=draws.warp_args,
    ),
    "median_filter3d": Spec(
        *without_layer(lambda x: tv.median_filter3d(x, (1, 3, 3)), torch_median),
        lambda x: ops.median_filter3d(x, (1, 3, 3)),
        family="median",
        draw=draws.median_args,
        in_onnx=False,
    ),
    "distance_transform3d": region(
        lambda x: tv.distance_transform3d(x, (1, 2, 3)),
        lambda x: ops.distance_transform3d(x, (1.0, 2.0, 3.0)),
        draws.distance_args,
    ),
    "connected_components3d": region(
        lambda x: tv.connected_components3d(x)[0],
        lambda x: ops.connected_components3d(x)[0],
        partial(draws.component_args, None),
    ),
    "keep_largest3d": region(
        tv.keep_largest3d, ops.keep_largest3d, partial(draws.component_args, "count")
    ),
    "remove_small3d": region(
        lambda x: tv.remove_small3d(x, 3),
        lambda x: ops.remove_small3d(x, 3),
        partial(draws.component_args, "min_size"),
    ),
    "fill_holes3d": region(tv.fill_holes3d, ops.fill_holes3d, partial(draws.component_args, None)),
    "label_statistics3d": region(
        lambda x: tv.label_statistics3d(x, x, num_labels=2)[3],
        lambda x: ops.label_statistics3d(x, None, 2)[3],
        draws.statistics_args,
    ),
    "surface_metrics3d": region(
        lambda x: tv.surface_metrics3d(x, 2 - x, num_labels=3)[3][..., 1:],
        lambda x: ops.surface_metrics3d(x, 2 - x, (1.0, 1.0, 1.0), 3)[3][..., 1:],
        draws.metrics_args,
    ),
    "dilate3d": morphology("dilate3d", False),
    "erode3d": morphology("erode3d", True),
    "opening3d": morphology("opening3d", True, False),
    "closing3d": morphology("closing3d", False, True),
}


def ours(op, args):
    return partial(getattr(tv, op), **args)


def torchs(op, args):
    return partial(SPECS[op].equivalent, **args)
