"""Seeded random problems, drawn to sit on the edges of the kernels' paths."""

import math
import random
from dataclasses import dataclass

import numpy as np
import torch

from devkit import draws
from devkit.specs import SPECS

FLOATS = [torch.float32, torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.bool]
UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
MAX_POOL, GATHER, WEIGHTED_SUM, LABEL_RESIZE, WARP, MEDIAN, REGIONS = (
    [name for name, spec in SPECS.items() if spec.family == family]
    for family in (
        "max_pool",
        "gather",
        "weighted_sum",
        "label_resize",
        "warp",
        "median",
        "regions",
    )
)
OPS = MAX_POOL + GATHER + WEIGHTED_SUM + LABEL_RESIZE + WARP + MEDIAN + REGIONS
DTYPES = [*FLOATS[1:], *INTEGERS, *UNSIGNED]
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


# Each crosses the borders of tiles, and of threads' shares, along other axes.
TILED_SIZES = [(2, 3, 9000), (3, 300, 200), (2500, 3, 9), (1, 1500, 40), (40, 50, 60)]


def draw_shape(rng, volume):
    if volume >= 100_000 and rng.random() < 0.5:
        size = [n + rng.randrange(3) for n in rng.choice(TILED_SIZES)]
        return [1, rng.choice([1, 1, 2]), *size]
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


@dataclass(repr=False)
class Case:
    op: str
    seed: int
    x: torch.Tensor
    args: dict
    rng: random.Random

    def __repr__(self):
        args = {name: value for name, value in self.args.items() if not torch.is_tensor(value)}
        return f"{self.op} seed {self.seed}: {self.x.dtype} {self.x.shape} {self.x.stride()} {args}"

    def args_on(self, device):
        return {
            name: value.to(device) if torch.is_tensor(value) else value
            for name, value in self.args.items()
        }

    def coordinates(self):
        """The arguments that have a gradient, as fresh leaves on the input's device."""
        return {
            name: self.args[name].to(self.x.device).detach().requires_grad_()
            for name in ("grid", "matrix", "displacement")
            if name in self.args
        }

    def draw_grad(self, output):
        """In some, a few elements are 1e12 times the rest, as under a saturated loss."""
        grad = draw_values(self.rng, output.shape, output.dtype, False)
        if self.op in WARP and output.dtype != torch.float16 and self.rng.random() < 0.3:
            grad[grad > 2.5] *= 1e12
        return arrange(self.rng, grad, output.device)


def draw_case(op, seed, device="cpu", dtypes=None, volume=12_000):
    rng = random.Random(f"{op} {seed}")
    usual = FLOATS * 2 + [*INTEGERS, rng.choice(UNSIGNED)]
    dtype = rng.choice(dtypes or usual)
    shape = draw_shape(rng, volume)
    if op in REGIONS:
        # The reference compares every voxel with every other.
        while volume < 100_000 and math.prod(shape[-3:]) > 1500:
            shape[rng.choice([-3, -2])] = rng.randint(1, 6)
        shape[-4] = min(shape[-4], 3)
        x = draws.label_map(rng, shape, dtype)
        return Case(op, seed, arrange(rng, x, device), SPECS[op].draw(rng, shape, dtype), rng)
    x = draw_values(rng, shape, dtype, op in MAX_POOL + GATHER + MEDIAN)
    if op in LABEL_RESIZE + WARP and rng.random() < 0.6:
        # Regions of one value, which take the paths that skip work.
        x = (
            x[(..., *np.ix_(*(np.arange(n) // 4 * 4 for n in shape[-3:])))]
            if dtype not in UNSIGNED
            else x
        )
    if op == "resize_labels3d" and dtype.itemsize == 8 and rng.random() < 0.5:
        x = (x.view(torch.int64) % 5 - 2 * dtype.is_signed).to(dtype)
    return Case(op, seed, arrange(rng, x, device), SPECS[op].draw(rng, shape, dtype), rng)
