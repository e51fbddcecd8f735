"""Random calls of the ops behind networks, and a plain reference for them in float64."""

from itertools import product
from math import prod
from random import Random
from typing import Any, NamedTuple

import torch
from torch.nn import functional as F

from torch_volops._native import library

BLOCK = 16
# As a share of the rms of the result. The largest tiles have about 1e-6.
TOLERANCE = 4e-6


class Case(NamedTuple):
    op: Any
    arguments: list[Any]
    target: torch.Tensor
    expected: torch.Tensor  # before the target's activation
    activation: torch.Tensor | None  # the target's
    # The mean square that the result's terms give on average. That of a result with few values is
    # no measure of its rounding errors, since its terms may cancel by chance.
    level: torch.Tensor


def variants():
    table = library.cpu_kernel_tables()[library.instruction_set()]
    return [name for name in library.variants(table) if name.startswith("conv/")]


def to_blocks(x):
    """The channels that fill up the last block are not zero, and must not count."""
    padded = F.pad(x, (0,) * 7 + (-x.shape[1] % BLOCK,), value=3.0)
    return padded.reshape(-1, BLOCK, *x.shape[2:]).movedim(1, -1).flatten(3).contiguous()


def from_blocks(blocks, shape):
    planes = blocks.unflatten(3, (-1, BLOCK)).movedim(-1, 1)
    return planes.reshape(shape[0], -1, *shape[2:])[:, : shape[1]]


def activated(x, activation):
    if activation is None:
        return x.double()
    scale, shift, below, above, offset = activation[..., None, None, None]
    v = x * scale + shift
    return v * torch.where(v < 0, below, above) + offset


def convolved(x, weight, taps, stride, padding, transposed, size):
    """Adds each tap's products to the outputs that it reaches."""
    result = x.new_zeros(len(x), len(weight), *size)
    for number, tap in enumerate(product(*map(range, taps))):
        sources, targets = [], []
        for n, out, t, step, pad in zip(x.shape[2:], size, tap, stride, padding, strict=True):
            few, many = (n, out) if transposed else (out, n)
            pairs = [(i, i * step - pad + t) for i in range(few) if 0 <= i * step - pad + t < many]
            near, far = torch.tensor(pairs, dtype=torch.int64).view(-1, 2).T
            sources.append(near if transposed else far)
            targets.append(far if transposed else near)
        read, written = ((..., *torch.meshgrid(*i, indexing="ij")) for i in (sources, targets))
        result[written] += torch.einsum("oc,ncdhw->nodhw", weight[..., number].double(), x[read])
    return result


def _in_some_layout(rng, x):
    layout = rng.choice([None, None, torch.contiguous_format, torch.channels_last_3d])
    return to_blocks(x) if layout is None else x.contiguous(memory_format=layout)


def _activation(rng, samples, channels):
    return torch.randn(5, samples, channels).double() if rng.random() < 0.7 else None


def _sources(rng, samples, channels, size):
    maps = [torch.randn(samples, count, *size) for count in channels]
    activation = _activation(rng, samples, sum(channels))
    arguments = [[_in_some_layout(rng, x) for x in maps], channels, activation]
    return arguments, activated(torch.cat(maps, 1), activation)


def _target(rng, expected):
    target = _in_some_layout(rng, torch.full(expected.shape, torch.nan))
    return target, _activation(rng, *expected.shape[:2]) if target.dim() == 5 else None


def _draw_sum(rng, samples, size):
    terms, pieces = rng.randint(1, 3), [BLOCK] * rng.randint(0, 2) + [rng.randint(1, 40)]
    arguments, x = _sources(rng, samples, pieces * terms, size)
    expected = sum(x.chunk(terms, 1))
    target, activation = _target(rng, expected)
    arguments += [terms, target, activation]
    op, level = torch.ops.volops._add_features.default, terms * x.square().mean()
    return Case(op, arguments, target, expected, activation, level)


def draw(seed, variant):
    """A call that the variant can do."""
    rng = Random(seed)
    torch.manual_seed(seed)
    samples, size = rng.choice([1, 1, 2, 3]), [rng.randint(1, 9) for _ in range(3)]
    size[rng.randrange(3)] = rng.choice([3, 17, 40, 70, 300 if variant == "conv/sum" else 12])
    if variant == "conv/sum":
        return _draw_sum(rng, samples, size)
    is_direct = variant == "conv/direct"
    transposed = is_direct and rng.random() < 0.5
    taps = [rng.choice([1, 2, 3, 3] if is_direct else [1, 3, 3, 3]) for _ in size]
    stride = [rng.choice([1, 1, 2]) for _ in size]
    padding = [rng.randrange(tap) for tap in taps]
    size = [max(n, tap) for n, tap in zip(size, taps, strict=True)]
    out = [
        (n - 1) * step - 2 * pad + tap + rng.randrange(step)
        if transposed
        else (n + 2 * pad - tap) // step + 1
        for n, tap, step, pad in zip(size, taps, stride, padding, strict=True)
    ]
    channels = [rng.choice([1, 3, 16, 16, 32, 37]) for _ in range(rng.choice([1, 1, 2, 3]))]
    arguments, x = _sources(rng, samples, channels, size)
    shape = rng.choice([1, 8, 16, 25, 40]), sum(channels), prod(taps)
    weight = torch.empty_permuted(shape, rng.sample(range(3), 3)).normal_()
    geometry = taps, stride, padding, transposed, out
    expected = convolved(x, weight, *geometry)
    level = convolved(x.square(), weight.square().mean(0, keepdim=True), *geometry).mean()
    target, activation = _target(rng, expected)
    spare = rng.choice([None, torch.full((rng.randint(1, 1 << 20),), torch.nan)])
    arguments += [weight, taps, stride, padding, transposed, target, activation, spare]
    op = torch.ops.volops._convolve_features.default
    return Case(op, arguments, target, expected, activation, level)


def run(case):
    """The target as (N, C, D, H, W), and the moments."""
    moments = case.op(*case.arguments)
    has_blocks = case.target.dim() == 4
    result = from_blocks(case.target, case.expected.shape) if has_blocks else case.target
    return result.clone(), moments


def check(case):
    result, (mean, variance) = run(case)
    expected, level = activated(case.expected, case.activation), case.level
    error = (result - expected).square().mean()
    assert error <= TOLERANCE**2 * max(level, expected.square().mean()), error.sqrt()
    assert (mean - case.expected.mean((2, 3, 4))).abs().max() <= 4 * TOLERANCE * level.sqrt()
    difference = variance.sqrt() - case.expected.std((2, 3, 4), correction=0)
    assert difference.abs().max() <= 4 * TOLERANCE * level.sqrt()
