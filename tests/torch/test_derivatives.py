"""Every way of taking a derivative gives the same one, also at ties and NaN."""

import math
from functools import partial

import pytest
import torch
from torch import func
from torch.autograd.functional import jacobian

import torch_volops as tv
from devkit.specs import SHAPE, SPECS


def awkward(*shape):
    """Whole numbers tie, and as coordinates they lie on kinks."""
    values = torch.randn(shape, dtype=torch.float64).round()
    values.view(-1)[7::151] = math.nan
    return values


def by_input(function):
    x, directions = awkward(*SHAPE), torch.randn(3, *SHAPE, dtype=torch.float64)
    return lambda t: function(x + (t.view(3, 1, 1, 1, 1, 1) * directions).sum(0))


def by_coordinates(name, shape, shift=0, **options):
    x, directions = awkward(1, 2, 4, 5, 6), torch.randn(3, *shape, dtype=torch.float64)
    start = torch.randn(shape, dtype=torch.float64).mul(4).round() / 4 + shift
    function = tv.grid_sample3d if name == "grid" else tv.warp3d
    return lambda t: function(x, **{name: start + directions.movedim(0, -1) @ t}, **options)


CALLS = {
    **{name: partial(by_input, s.function) for name, s in SPECS.items() if s.differentiable},
    "ball": partial(by_input, partial(tv.closing3d, footprint=tv.ball(1))),
    "gap": partial(by_input, partial(tv.dilate3d, footprint=[[[1, 0, 1]]])),
    "grid": partial(by_coordinates, "grid", (3, 4, 5, 3), fill=math.nan),
    "grid, border": partial(by_coordinates, "grid", (3, 4, 5, 3), padding_mode="border"),
    "grid, nearest": partial(by_coordinates, "grid", (3, 4, 5, 3), mode="nearest"),
    # On a voxel beside a NaN, a cubic has a value but no slope.
    "grid, cubic": partial(by_coordinates, "grid", (3, 4, 5, 3), 0.01, mode="cubic", fill=2),
    "matrix": partial(by_coordinates, "matrix", (3, 4), padding_mode="reflect"),
    "displacement": partial(by_coordinates, "displacement", (3, 4, 5, 6), fill=2),
}


@pytest.mark.parametrize("name", CALLS)
def test_all_modes_agree(name):
    call, t = CALLS[name](), torch.zeros(3, dtype=torch.float64)
    valid = call(t).isfinite()
    weights = torch.randn(2, valid.numel(), dtype=torch.float64)

    def losses(t):
        values = torch.where(valid, call(t), 0).reshape(-1)
        return weights @ (values + values.square() / 4)

    first = jacobian(losses, t)
    assert first.isfinite().all()
    torch.compiler.reset()
    compiled, leaf = torch.compile(losses, backend="aot_eager"), t.clone().requires_grad_()
    for other in (
        func.jacfwd(losses)(t),
        func.jacrev(losses)(t),
        jacobian(losses, t, vectorize=True),
        func.vmap(func.jacrev(losses))(t.expand(2, 3))[1],
        torch.stack([torch.autograd.grad(compiled(leaf)[i], leaf)[0] for i in range(2)]),
    ):
        torch.testing.assert_close(other, first)
    second = jacobian(partial(jacobian, losses, create_graph=True), t)
    assert second.isfinite().all()
    for outer in (func.jacfwd, func.jacrev):
        for inner in (func.jacfwd, func.jacrev):
            torch.testing.assert_close(outer(inner(losses))(t), second)


def test_second_forward_derivative_across_two_axes():
    x = torch.tensor([[[0.0, 0], [0, 1]]])

    def moved(t):
        return tv.warp3d(x, None, torch.stack([0 * t, t, t]).view(3, 1, 1, 1)).sum()

    assert func.jacfwd(func.jacfwd(moved))(torch.tensor(0.25)) == 2
