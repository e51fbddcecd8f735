"""Random valid arguments for each op, given the input's shape and dtype."""

import math

import numpy as np
import torch

COMMON_WINDOWS = [
    *[((k, k, k), (s, s, s)) for k, s in [(2, 2), (3, 2), (3, 1), (5, 1), (7, 1)]],
    *[((1, k, k), (1, s, s)) for k, s in [(2, 2), (3, 2), (3, 1)]],
    *[(kernel, (1, 1, 1)) for kernel in [(3, 1, 1), (1, 3, 1), (1, 1, 3)]],
]


def pool_axis(rng, n, ceil_mode):
    while True:
        k, step, gap = (
            rng.choice([1, 2, 3, 3, 4, 7, 13, 20]),
            rng.choice([1, 1, 1, 2, 2, 3, 5]),
            rng.choice([1, 1, 1, 2, 3]),
        )
        reach = gap * (k - 1)
        pads = rng.choice(
            [(0, 0), (k // 2, k // 2), (rng.randint(0, reach), rng.randint(0, reach))]
        )
        if rng.random() < 0.3:
            k, step, gap, pads = rng.choice(
                [
                    (1, 1, 1, (0, 0)),
                    (2, 2, 1, (0, 0)),
                    (3, 1, 1, (1, 1)),
                    (3, 2, 1, (1, 1)),
                    (3, 2, 1, (0, 1)),
                ]
            )
        if n + sum(pads) + ceil_mode * (step - 1) > gap * (k - 1):
            return k, step, pads, gap


def common_window(rng, size):
    """A window that has kernels of its own, with any padding that leaves an output."""
    kernel, stride = rng.choice(COMMON_WINDOWS)
    pads = [
        rng.choice([(0, 0), (k // 2, k // 2), (rng.randrange(k), rng.randrange(k))]) for k in kernel
    ]
    gaps = [rng.choice([1, 1, 1, 2, 3]) if max(stride) == 1 else 1 for _ in kernel]
    for axis, (n, k, gap) in enumerate(zip(size, kernel, gaps, strict=True)):
        if n + sum(pads[axis]) <= gap * (k - 1):
            pads[axis] = (gap * (k - 1),) * 2
    return {"kernel_size": kernel, "stride": stride, "padding": pads, "dilation": gaps}


def pool_args(rng, shape, dtype):
    size, ceil_mode = shape[-3:], rng.random() < 0.3
    if rng.random() < 0.4:
        return {**common_window(rng, size), "ceil_mode": ceil_mode}
    axes = zip(*(pool_axis(rng, n, ceil_mode) for n in size), strict=True)
    args = dict(zip(["kernel_size", "stride", "padding", "dilation"], axes, strict=True))
    if not ceil_mode and rng.random() < 0.1:
        args["padding"] = "same"
    return {**args, "ceil_mode": ceil_mode}


def average_args(rng, shape, dtype):
    size = shape[-3:]
    if rng.random() < 0.25:
        kernel = [min(n, k) for n, k in zip(size, rng.choice([(2, 2, 2), (1, 2, 2)]), strict=True)]
        return {"kernel_size": kernel}
    kernel = [rng.choice([k for k in (1, 2, 2, 3, 3, 5, 10, 20) if k <= n]) for n in size]
    return {
        "kernel_size": kernel,
        "stride": [rng.choice([1, 2, 3, k]) for k in kernel],
        "padding": [rng.randint(0, k // 2) for k in kernel],
        "ceil_mode": rng.random() < 0.3,
        "count_include_pad": rng.random() < 0.5,
        "divisor_override": rng.choice([None, None, None, 1, 5, -3]),
    }


def any_size(rng, size):
    return [
        rng.choice([1, n, max(n // 2, 1), rng.randint(1, 2 * n), rng.randint(1, 24)]) for n in size
    ]


def adaptive_args(rng, shape, dtype):
    return {"output_size": any_size(rng, shape[-3:])}


def resize_args(flag, rng, shape, dtype):
    size = shape[-3:]
    scales = [
        rng.choice([s for s in (1.0, 2.0, 2.0, 3.0, 0.5, 1.3, 2.2) if n * s >= 1]) for n in size
    ]
    return {
        **rng.choice([{"size": any_size(rng, size)}, {"scale_factor": scales}]),
        flag: rng.random() < 0.5,
    }


def padding_args(reflects, rng, shape, dtype):
    pads = []
    for n in reversed(shape[-3:]):
        while True:
            pair = [rng.choice([0, 1, 2, 3, 19, -1, -n, -n - 2]) for _ in range(2)]
            if n + sum(pair) > 0 and not (reflects and max(pair) >= n):
                break
        pads += pair
    return {"padding": pads}


def fractional_args(rng, shape, dtype):
    kernel = [rng.choice([k for k in (1, 2, 2, 3, 3, 7, 14) if k <= n]) for n in shape[-3:]]
    rows = (shape[0] if len(shape) == 5 else 1) + rng.choice([0, 0, 1])
    draws = [
        rng.choice([0.0, rng.random(), rng.random() * 0.99]) for _ in range(rows * shape[-4] * 3)
    ]
    samples = torch.tensor(draws, dtype=dtype if dtype.is_floating_point else torch.float32)
    return {
        "kernel_size": kernel,
        "output_size": [rng.randint(1, n - k + 1) for n, k in zip(shape[-3:], kernel, strict=True)],
        "_random_samples": samples.view(rows, -1, 3),
    }


def mixed_resize_args(rng, shape, dtype):
    modes = ["linear", "cubic", "spline", "nearest", "nearest-exact", "area"]
    mode = rng.choice([[rng.choice(modes)] * 3, rng.choices(modes, k=3)])
    args = resize_args("align_corners", rng, shape, dtype)
    args["align_corners"] &= set(mode) != {"area"}
    antialias = bool({"linear", "cubic"} & set(mode)) and rng.random() < 0.5
    return {**args, "mode": mode, "antialias": antialias}


def gaussian_args(rng, shape, dtype):
    return {
        "sigma": rng.choices([0, 0.1, 0.6, 1, 2, 7.5], k=3),
        "truncate": rng.choice([4.0, 4.0, 1.5]),
        "padding_mode": rng.choice(["replicate", "reflect", "symmetric", "zeros"]),
    }


def vote_args(rng, shape, dtype):
    mode = rng.choice(
        ["linear", rng.choices(["linear", "linear", "nearest", "nearest-exact"], k=3)]
    )
    return {**resize_args("align_corners", rng, shape, dtype), "mode": mode}


def _sampling_args(rng, dtype):
    """Also gives a maker of coordinates."""
    numbers = torch.Generator().manual_seed(rng.getrandbits(32))
    real = rng.choice(
        [
            torch.float32,
            torch.float32,
            torch.float64,
            dtype if dtype.is_floating_point else torch.float32,
        ]
    )
    border = rng.choice(
        ["zeros"] * 4 + ["border", "replicate", "reflection", "reflect", "symmetric"]
    )
    return {
        "mode": rng.choice(
            [
                "nearest",
                "labels",
                "cubic",
                "spline",
                *["linear"] * (1 + 3 * dtype.is_floating_point),
            ]
        ),
        "padding_mode": border,
        "fill": rng.choice([0, 0, 1]) * (border == "zeros"),
    }, lambda *shape: torch.randn(shape, generator=numbers).to(real)


def grid_args(rng, shape, dtype):
    args, noise = _sampling_args(rng, dtype)
    grid = noise(shape[0] if len(shape) == 5 else 1, *any_size(rng, shape[-3:]), 3) * rng.choice(
        [0.1, 0.5, 2]
    )
    grid = rng.choice([grid, grid.movedim(-1, 1).contiguous().movedim(1, -1)])
    return {**args, "grid": grid, "align_corners": rng.random() < 0.5}


def warp_args(rng, shape, dtype):
    args, noise = _sampling_args(rng, dtype)
    batch, size = (
        shape[0] if len(shape) == 5 else 1,
        rng.choice([shape[-3:], any_size(rng, shape[-3:])]),
    )
    matrix = noise(batch, rng.choice([3, 4]), 4) * rng.choice([0.03, 0.5])
    matrix[:, 3:] = 0
    matrix.diagonal(0, 1, 2).add_(1)
    given = rng.choice([["matrix"], ["displacement"], ["matrix", "displacement"]])
    both = {"matrix": matrix, "displacement": noise(batch, 3, *size) * rng.choice([0.3, 4])}
    return {**args, **{name: both[name] for name in given}, "size": list(size)}


def median_args(rng, shape, dtype):
    return {
        "kernel_size": rng.choice(
            [[3] * 3, [3] * 3, [1, 3, 3], [5, 5, 7], rng.choices([1, 3, 5, 9], k=3)]
        ),
        "padding_mode": rng.choice(["replicate", "reflect", "symmetric", "zeros"]),
    }


def label_map(rng, shape, dtype):
    """Blocks of a few labels, from noise to slabs, with specks and every kind of background."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    if dtype.is_floating_point:
        palette = [0, 1, 2, -0.0, math.nan, 3, -1, 0.5, math.inf]
    else:
        palette = (
            [0, 1]
            if dtype == torch.bool
            else [0, 1, 2, 3, torch.iinfo(dtype).min, torch.iinfo(dtype).max]
        )
    kinds = rng.choice([2, 2, 3, len(palette)])
    share = rng.choice([0.1, 0.5, 0.8, 0.97])
    chosen = numbers.integers(1, min(kinds, len(palette)), shape) * (numbers.random(shape) < share)
    sides = rng.choices([1, 1, 2, 3, 9], k=3)
    chosen = chosen[
        (..., *np.ix_(*(np.arange(n) // k * k for n, k in zip(shape[-3:], sides, strict=True))))
    ]
    chosen = chosen * (numbers.random(shape) >= rng.choice([0, 0.002, 0.05]))
    return torch.tensor(palette, dtype=dtype)[torch.from_numpy(chosen)]


def with_any_bytes(mask):
    """The same mask, with bytes from 1 to 255 where it is true. Other values are left alone."""
    if isinstance(mask, np.ndarray) and mask.dtype == bool:
        return (mask * np.random.default_rng(0).integers(1, 256, mask.shape, np.uint8)).view(bool)
    if isinstance(mask, torch.Tensor) and mask.dtype == torch.bool:
        return (mask * torch.randint_like(mask, 1, 256, dtype=torch.uint8)).view(torch.bool)
    return mask


def _spacing(rng):
    return rng.choice([1, 0.8, [rng.choice([0.3, 1, 1.7, 5]) for _ in range(3)]])


def distance_args(rng, shape, dtype):
    return {"spacing": _spacing(rng), "signed": rng.random() < 0.4}


def component_args(amount, rng, shape, dtype):
    args = {"connectivity": rng.choice([6, 6, 18, 26])}
    return args | ({amount: rng.choice([0, 1, 1, 2, 3, 9])} if amount else {})


def statistics_args(rng, shape, dtype):
    image = torch.randn(shape, generator=torch.Generator().manual_seed(rng.getrandbits(32)))
    kind = rng.choice([None, torch.float32, torch.float64, torch.bfloat16, torch.int16])
    if kind and kind.is_floating_point and rng.random() < 0.3:
        image[image > 2.5] = rng.choice([math.nan, math.inf, -math.inf])
    image = (image.double() * 50 + rng.choice([0, 1e4])).to(kind)
    return {"num_labels": rng.randint(1, 5)} | ({"image": image} if kind else {})


def metrics_args(rng, shape, dtype):
    return {
        "target": label_map(rng, shape, rng.choice([dtype, torch.uint8])),
        "spacing": _spacing(rng),
        "num_labels": rng.randint(2, 4),
        "percentile": rng.choice([95, 95, 0, 50, 100]),
        "tolerance": rng.choice([0, 0.8, 1, 2.5]),
    }
