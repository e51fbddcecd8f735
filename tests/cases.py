"""Seeded random problems, drawn to sit on the edges of the kernels' paths."""

import math
import random
from dataclasses import dataclass

import torch

FLOATS = [torch.float32, torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.bool]
UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
SELECT = ["max_pool3d", "min_pool3d", "fractional_max_pool3d", "adaptive_max_pool3d"]
REMAP = ["upsample_nearest3d", "replication_pad3d", "reflection_pad3d"]
BLEND = ["avg_pool3d", "adaptive_avg_pool3d", "upsample_trilinear3d"]
OPS = SELECT + REMAP + BLEND
VIEWS = ["dense"] * 5 + ["sliced", "sliced", "stepped", "permuted", "broadcast"]


def draw_values(rng, shape, dtype, special):
    """Few distinct values, so that ties abound; `special` adds extremes, NaN and both zeros."""
    numbers = torch.Generator().manual_seed(rng.getrandbits(32))
    if dtype == torch.bool:
        return torch.rand(shape, generator=numbers) < rng.choice([0.02, 0.5, 0.98])
    if not dtype.is_floating_point:
        info = torch.iinfo(dtype)
        palette = torch.tensor(
            [info.min, info.max, info.max // 2, info.max // 2 + 1, 0, 1, 2], dtype=dtype
        )
    elif special and rng.random() < 0.7:
        tiny = torch.finfo(dtype).smallest_normal / 4
        rare = [math.nan, -math.nan, math.inf, -math.inf, tiny, -tiny, 1.0]
        common = rng.choice([[0.0, -0.0], [-math.inf], [math.inf], [-2.0, -1.0, 0.5, 3.0]])
        palette = torch.tensor(
            rng.sample(rare, rng.randint(0, 7)) + common * rng.choice([1, 10, 200]), dtype=dtype
        )
    else:
        return torch.randn(shape, generator=numbers).to(dtype)
    return palette[torch.randint(len(palette), shape, generator=numbers)]


def arrange(rng, x, device="cpu"):
    """The same shape in a random layout and view. Broadcasting repeats some of the values."""
    view = rng.choice(VIEWS)
    order = [0, 2, 3, 4, 1] if x.dim() == 5 and rng.random() < 0.5 else list(range(x.dim()))
    if view == "permuted":
        rng.shuffle(order)
    margins = [rng.choice([0, 0, 1, 8]) if view == "sliced" else 0 for _ in order]
    steps = [rng.choice([1, 2]) if view == "stepped" else 1 for _ in order]
    shape = [n * step + margin for n, step, margin in zip(x.shape, steps, margins, strict=True)]
    whole = torch.empty_permuted(shape, order, dtype=x.dtype, device=device)
    part = whole[
        tuple(slice(margin, None, step) for margin, step in zip(margins, steps, strict=True))
    ]
    part.copy_(x)
    if view == "broadcast":
        return part[tuple(slice(rng.choice([1, None])) for _ in order)].expand(x.shape)
    return part


def draw_shape(rng, volume):
    size = [
        rng.choice([1, 2, 3, 5, 8, 13]),
        rng.choice([1, 2, 4, 7, 9, 18]),
        rng.choice([1, 3, 7, 8, 14, 16, 32, 33, 48, 70]),
    ]
    if rng.random() < 0.3:
        rng.shuffle(size)
    channels = rng.choice([1, 2, 3, 4, 8, 9, 16, 24, 33])
    while channels * math.prod(size) > volume:
        size[rng.randrange(2)] = rng.randint(1, 3)
        channels = max(channels - 1, 1)
    return [*rng.choice([[], [1], [1], [2]]), channels, *size]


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


def pool_args(rng, size):
    ceil_mode = rng.random() < 0.3
    axes = zip(*(pool_axis(rng, n, ceil_mode) for n in size), strict=True)
    args = dict(zip(["kernel_size", "stride", "padding", "dilation"], axes, strict=True))
    if not ceil_mode and rng.random() < 0.1:
        args["padding"] = "same"
    return {**args, "ceil_mode": ceil_mode}


def average_args(rng, size):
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


def resize_args(rng, size, flag):
    scales = [
        rng.choice([s for s in (1.0, 2.0, 2.0, 3.0, 0.5, 1.3, 2.2) if n * s >= 1]) for n in size
    ]
    return {
        **rng.choice([{"size": any_size(rng, size)}, {"scale_factor": scales}]),
        flag: rng.random() < 0.5,
    }


def padding_args(rng, size, reflects):
    pads = []
    for n in reversed(size):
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


def draw_args(rng, op, shape, dtype):
    size = shape[-3:]
    if op == "fractional_max_pool3d":
        return fractional_args(rng, shape, dtype)
    if op.startswith("adaptive"):
        return {"output_size": any_size(rng, size)}
    if op.startswith("upsample"):
        return resize_args(rng, size, "exact" if op in REMAP else "align_corners")
    if op.endswith("pad3d"):
        return padding_args(rng, size, op == "reflection_pad3d")
    return average_args(rng, size) if op == "avg_pool3d" else pool_args(rng, size)


@dataclass(repr=False)
class Case:
    op: str
    seed: int
    x: torch.Tensor
    args: dict
    rng: random.Random

    def __repr__(self):
        args = {name: value for name, value in self.args.items() if name != "_random_samples"}
        return f"{self.op} seed {self.seed}: {self.x.dtype} {self.x.shape} {self.x.stride()} {args}"

    def args_on(self, device):
        return {
            name: value.to(device) if torch.is_tensor(value) else value
            for name, value in self.args.items()
        }

    def draw_grad(self, output):
        return arrange(
            self.rng, draw_values(self.rng, output.shape, output.dtype, False), output.device
        )


def draw_case(op, seed, device="cpu", dtypes=None, volume=12_000):
    rng = random.Random(f"{op} {seed}")
    dtype = rng.choice(
        dtypes
        or (
            FLOATS
            if op in BLEND or rng.random() < 0.6
            else [*INTEGERS, torch.uint8, rng.choice(UNSIGNED)]
        )
    )
    shape = draw_shape(rng, volume)
    x = arrange(rng, draw_values(rng, shape, dtype, op not in BLEND), device)
    return Case(op, seed, x, draw_args(rng, op, shape, dtype), rng)
