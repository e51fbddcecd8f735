"""Tries a route with a call's own shape, dtype, layout and arguments, against torch on the CPU."""

from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from ..core import shapes
from ..core import torch_internals as internals

if TYPE_CHECKING:
    from .routes import Route


class Operand(NamedTuple):
    """All that a trial needs of a tensor, which may be a compiler's."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    channels_last: bool

    @staticmethod
    def of(tensor: Tensor) -> "Operand":
        shape = tuple(internals.example_of(list(tensor.shape)))
        return Operand(shape, tensor.dtype, shapes.is_channels_last(tensor))

    def can_be_made(self) -> bool:
        return all(self.shape)  # a length that depends on data is None


def _drawn(operand: Operand, is_input: bool, batched: bool, random: torch.Generator) -> Tensor:
    """One sample of it."""
    shape = (1, *operand.shape[1:]) if batched else operand.shape
    if operand.dtype == torch.int64 and not is_input:  # unpooling's indices
        places = torch.arange(prod(shape[-3:]), device=random.device)
        values = places.view(shape[-3:]).expand(shape)
    else:
        values = torch.rand(shape, generator=random, device=random.device)
        if is_input or len(shape) == 5:  # the others are fractional pooling's samples
            values = values * 2.4 - 1.2 if operand.dtype.is_floating_point else values * 100
    layout = torch.channels_last_3d if operand.channels_last else torch.contiguous_format
    return values.to(operand.dtype).contiguous(memory_format=layout)


def _first(result: Any) -> Tensor:
    return result[0] if isinstance(result, tuple) else result


def compare_with_torch(route: "Route", call: list[Any], device: torch.device) -> None:
    """Raises if they differ."""
    random = torch.Generator(device).manual_seed(0)
    batched = len(call[0].shape) == max(route.dims)
    args = [
        _drawn(arg, place == 0, batched, random) if isinstance(arg, Operand) else arg
        for place, arg in enumerate(call)
    ]
    is_grid = route.name == "grid_sampler_3d"
    leaves = [x.requires_grad_() for x in args[: 1 + is_grid] if x.is_floating_point()]
    result = route.ours(*args)
    # Channels stand alone, so torch need only compute the first and the last.
    dim, output = int(batched), _first(result)
    ends = torch.tensor(sorted({0, output.shape[dim] - 1}), device=device)

    def on_cpu(x: Tensor, dim: int | None) -> Tensor:
        x = (x if dim is None else x.index_select(dim, ends)).detach().cpu().contiguous()
        return x.float() if x.is_floating_point() and x.itemsize == 2 else x

    dims = [dim, None if is_grid else dim if route.name == "max_unpool3d" else 1]
    theirs = [
        on_cpu(arg, dims[place > 0]) if isinstance(arg, Tensor) else arg
        for place, arg in enumerate(args)
    ]
    their_leaves = [x.requires_grad_() for x in theirs[: len(leaves)]]
    expected = route.torchs()(*theirs)
    pairs: list[tuple[Tensor, Tensor, int | None]] = [(output, _first(expected), dim)]
    if isinstance(result, tuple):
        pairs.append((result[1], expected[1], dim))
    if leaves:
        weights = torch.arange(_first(expected).numel()).remainder(5).view(_first(expected).shape)
        grad = torch.zeros_like(output).index_copy_(dim, ends, weights.to(output))
        pairs += zip(
            torch.autograd.grad(output, leaves, grad),
            torch.autograd.grad(_first(expected), their_leaves, weights.to(theirs[0])),
            dims,
            strict=False,
        )
    for ours, exact, along in pairs:
        rounding = 1e-4 + torch.finfo(ours.dtype).eps if ours.is_floating_point() else 0
        allowed = rounding * exact.detach().abs().nan_to_num(posinf=0).max().item()
        torch.testing.assert_close(on_cpu(ours, along), exact.detach(), rtol=0, atol=allowed)
