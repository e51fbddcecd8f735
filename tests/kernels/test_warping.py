"""Warping against torch and SciPy, its derivatives, and wild coordinates."""

import math
from functools import partial
from itertools import product

import pytest
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional

import torch_volops as tv
from devkit.memory import peak_megabytes
from devkit.recording import Recorder, volops_calls
from tests.marks import require

BORDERS = {"zeros": "grid-constant", "border": "nearest", "reflection": "reflect"}
every_border = pytest.mark.parametrize("padding_mode", BORDERS)
IN_SCIPY = BORDERS | {"replicate": "nearest", "reflect": "mirror", "symmetric": "reflect"}


def with_gradients(call, *tensors):
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    output = call(*leaves)
    return output, *torch.autograd.grad(
        output, leaves, torch.arange(output.numel()).cos().view(output.shape).to(output)
    )


@every_border
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_equals_torchs_directly_and_under_enable(padding_mode, dtype, device):
    for mode, align_corners, size in product(
        ["bilinear", "nearest"], [False, True], [(4, 5, 9), (1, 2, 1)]
    ):
        x = torch.randn(2, 3, *size, dtype=dtype, device=device).to(
            memory_format=torch.channels_last_3d
        )
        # Eighths fall on voxels, on their edges and on the border.
        for grid in (torch.randn(2, 3, 7, 11, 3), torch.randint(-12, 13, (2, 3, 7, 11, 3)) / 8):
            options = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
            theirs = partial(
                with_gradients, partial(functional.grid_sample, **options), x, grid.to(x)
            )
            expected = theirs()
            actual = with_gradients(partial(tv.grid_sample3d, **options), x, grid.to(x))
            torch.testing.assert_close(actual, expected, rtol=1e-5, atol=2e-5)
            with tv.enabled():
                torch.testing.assert_close(theirs(), expected, rtol=1e-5, atol=2e-5)
                assert theirs()[0].stride() == expected[0].stride()
    assert ("volops::grid_sample3d" in volops_calls(tv.enabled()(theirs))) == (device == "cpu")


@pytest.mark.parametrize("padding_mode", IN_SCIPY)
@pytest.mark.parametrize(("order", "mode"), [(0, "nearest"), (1, "linear"), (3, "spline")])
def test_equals_scipys(padding_mode, order, mode):
    ndimage = require("scipy.ndimage")
    x, matrix = torch.randn(14, 15, 16).double(), (torch.eye(3, 4) + torch.randn(3, 4) / 2).double()
    expected = ndimage.affine_transform(
        x, matrix.numpy(), 0, (9, 5, 20), None, order, IN_SCIPY[padding_mode], 3
    )
    actual = tv.warp3d(
        x,
        matrix,
        None,
        (9, 5, 20),
        mode=mode,
        padding_mode=padding_mode,
        fill=3 * (padding_mode == "zeros"),
    )
    torch.testing.assert_close(actual, torch.from_numpy(expected), rtol=0, atol=1e-13)


@every_border
@pytest.mark.parametrize("align_corners", [False, True])
def test_cubic_is_torchs_bicubic_in_a_plane(backend, padding_mode, align_corners):
    x, grid = torch.randn(2, 3, 7, 9).double(), torch.randn(2, 5, 6, 2).double()

    def in_volume(x, grid):
        points = functional.pad(grid, (0, 1))[:, None].to(backend)
        volume = x[:, :, None].to(backend)
        return tv.grid_sample3d(volume, points, "bicubic", padding_mode, align_corners)[
            :, :, 0
        ].cpu()

    options = {"mode": "bicubic", "padding_mode": padding_mode, "align_corners": align_corners}
    expected = with_gradients(partial(functional.grid_sample, **options), x, grid)
    torch.testing.assert_close(with_gradients(in_volume, x, grid), expected)


def test_cubic_far_weights_are_right_to_the_last_place_of_one(backend):
    fractions = torch.arange(1, 1024, dtype=torch.float64) / 2**16
    x = torch.eye(9)[4].expand(1, 1, 1, 1, 9).to(backend)
    grid = torch.zeros(1, 1, 1, len(fractions), 3)
    grid[..., 0] = (6 - fractions) / 4 - 1
    weights = tv.grid_sample3d(x, grid.to(backend), "cubic", align_corners=True).flatten().cpu()
    exact = -0.75 * (1 - fractions) * fractions**2
    torch.testing.assert_close(weights.double(), exact, rtol=0, atol=2**-23)


def test_cubic_taps_without_weight_read_nothing(backend):
    x = torch.arange(216.0, device=backend).view(6, 6, 6)
    x[2, 3, 0] = math.nan
    torch.testing.assert_close(tv.warp3d(x, mode="cubic"), x, rtol=0, atol=0, equal_nan=True)


def operands(device="cpu"):
    shapes = [(2, 2, 3, 4, 5), (2, 3, 4), (2, 3, 2, 3, 4), (2, 2, 3, 2, 3)]
    x, matrix, displacement, grid = (
        torch.randn(shape, dtype=torch.float64, device=device) for shape in shapes
    )
    return x, matrix / 4 + torch.eye(3, 4, device=device), displacement, grid * 0.7


@every_border
@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic", "spline"])
def test_derivatives(backend, padding_mode, mode):
    x, matrix, displacement, grid = (t.requires_grad_() for t in operands(backend))
    options = {"mode": mode, "padding_mode": padding_mode, "fill": 2 * (padding_mode == "zeros")}
    for call, tensors in (
        (partial(tv.grid_sample3d, **options), (x, grid)),
        (partial(tv.warp3d, **options), (x, matrix, displacement)),
        (partial(tv.warp3d, x.detach(), **options), (matrix[0].detach().requires_grad_(),)),
    ):
        assert gradcheck(call, tensors, check_forward_ad=True, fast_mode=True)
        assert gradgradcheck(call, tensors, check_fwd_over_rev=True, fast_mode=True)
    assert gradgradcheck(
        lambda x, grid: torch.autograd.grad(
            tv.grid_sample3d(x, grid, **options).square().sum(), (x, grid), create_graph=True
        ),
        (x, grid),
        fast_mode=True,
    )


def test_transforms_and_compilation_of_the_coordinates():
    x, matrix, displacement, _ = operands()

    def loss(matrix, displacement):
        return tv.warp3d(x, matrix, displacement).square().sum()

    expected = with_gradients(loss, matrix, displacement)
    torch.testing.assert_close(func.grad(loss, (0, 1))(matrix, displacement), expected[1:])
    torch.testing.assert_close(func.jacfwd(loss)(matrix, displacement), expected[1])
    torch.testing.assert_close(
        func.vmap(func.grad(loss), (0, None))(matrix.expand(3, -1, -1, -1), displacement)[2],
        expected[1],
    )
    hessian = torch.autograd.functional.hessian(partial(loss, displacement=displacement), matrix)
    torch.testing.assert_close(func.hessian(loss)(matrix, displacement), hessian)
    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    torch.testing.assert_close(with_gradients(compiled, matrix, displacement), expected)


def test_opcheck_on_private_ops(device):
    x, matrix, displacement, grid = operands(device)
    with Recorder() as recorder:
        with_gradients(tv.warp3d, x, matrix, displacement)
        with_gradients(tv.grid_sample3d, x, grid)
    assert len(recorder.calls) == 7  # forward, backward and slopes of each, and the matrix's sums
    for op, args in recorder.calls.items():
        args = [arg.detach().requires_grad_() if torch.is_tensor(arg) else arg for arg in args]
        assert set(torch.library.opcheck(op, args).values()) == {"SUCCESS"}


@every_border
@pytest.mark.parametrize("mode", ["linear", "nearest", "labels", "cubic"])
def test_wild_coordinates(backend, padding_mode, mode):
    wild = torch.tensor([math.nan, math.inf, -math.inf, 3e38, -3e38, 2.0**31, -1e10, 0.2])
    grid = torch.cartesian_prod(wild, wild, wild).view(1, 8, 8, 8, 3).to(backend)
    x = torch.ones(1, 2, 5, 6, 7, device=backend, requires_grad=True)
    output = tv.grid_sample3d(x, grid, mode, padding_mode, fill=7 * (padding_mode == "zeros"))
    expected = torch.full_like(output, 7 if padding_mode == "zeros" else 1)
    expected[..., -1, -1, -1] = 1
    torch.testing.assert_close(output, expected)
    if mode != "labels":
        gradient = torch.autograd.grad(output.sum(), x)[0]
        assert gradient.sum().item() == pytest.approx((expected == 1).sum().item())


def test_what_is_not_finite_stays_where_it_is_read(backend):
    x = torch.tensor([[[math.nan, 1, 2, 3]]], device=backend, requires_grad=True)
    shifts = torch.zeros(3, 1, 1, 4, device=backend)
    shifts[2] = torch.tensor([-5, 0.5, 1, 9])
    output = tv.warp3d(x, None, shifts, fill=-math.inf)
    assert output.flatten().tolist() == [-math.inf, 1.5, 3, -math.inf]
    grad = torch.tensor([[[math.nan, -math.inf, 1e-30, math.inf]]], device=backend)
    assert torch.autograd.grad(output, x, grad)[0].flatten().tolist() == pytest.approx(
        [0, -math.inf, -math.inf, 1e-30], rel=1e-6, abs=0
    )


def test_small_gradients_survive_beside_a_saturated_one(backend):
    x = torch.zeros(1, 1, 6, 7, 8, device=backend, requires_grad=True)
    shift = torch.eye(3, 4)
    shift[:, 3] = 0.25
    grad = torch.full_like(x, 1e-7)
    grad[..., 0, 0, 0] = 1e30
    (actual,) = torch.autograd.grad(tv.warp3d(x, shift), x, grad)
    torch.testing.assert_close(actual[..., 2:, 2:, 2:], grad[..., 2:, 2:, 2:], rtol=3e-7, atol=0)


def test_a_nan_voxel_gives_a_coordinate_without_effect_no_gradient(backend):
    x = torch.full((1, 1, 2, 2, 2), math.nan, device=backend)
    for options, place in (({"mode": "nearest"}, 0.3), ({"padding_mode": "border"}, 9.0)):
        grid = x.new_full((1, 1, 1, 1, 3), place)
        assert not with_gradients(partial(tv.grid_sample3d, x, **options), grid)[1].any()


@pytest.mark.parametrize("shift", [0, 0.5])
def test_a_loss_over_valid_voxels_ignores_a_nan_fill(backend, shift):
    x, matrix = torch.randn(4, 5, 6, device=backend), torch.eye(3, 4, device=backend)
    matrix[2, 3] = shift
    valid = tv.warp3d(x, matrix, fill=math.nan).isfinite()

    def loss(fill, matrix):
        return tv.warp3d(x, matrix, fill=fill)[valid].sum()

    for derivative in (func.grad, func.jacfwd):
        expected = derivative(partial(loss, 0))(matrix)
        torch.testing.assert_close(derivative(partial(loss, math.nan))(matrix), expected)


def test_integers_are_interpolated_and_rounded(backend):
    x = torch.tensor([[[-1000, 0, 400, 1200]]], dtype=torch.int16, device=backend)
    moved = tv.warp3d(x, [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0.25]], padding_mode="border")
    assert (moved.dtype, moved.flatten().tolist()) == (x.dtype, [-750, 100, 600, 1200])


def test_fill_is_a_label_and_ties_go_to_the_nearest(backend):
    x, matrix = torch.tensor([[[5, 3, 9]]], device=backend), torch.eye(3, 4, device=backend)
    matrix[2, 3] = 0.5
    assert tv.warp3d(x, matrix, mode="labels", fill=-1).flatten().tolist() == [3, 9, -1]


def test_empty_output():
    x, matrix, *_ = operands()
    output, *gradients = with_gradients(partial(tv.warp3d, size=(2, 0, 2)), x, matrix)
    assert output.shape == (2, 2, 2, 0, 2)
    torch.testing.assert_close(gradients, [torch.zeros_like(x), torch.zeros_like(matrix)])


def test_no_grid_is_stored():
    x = torch.randn(1, 1, 160, 160, 160)
    assert peak_megabytes(lambda: tv.warp3d(x, torch.eye(4))) < x.nbytes / 2**20 + 4


def test_monais_transforms_under_enable():
    transforms = require("monai.transforms")
    x = torch.rand(1, 20, 24, 22)
    for transform in (
        transforms.RandAffine(1, 0.5, scale_range=0.2),
        transforms.Spacing((1.3, 0.7, 1.1)),
    ):

        def run(transform=transform):
            getattr(transform, "set_random_state", int)(0)
            return transform(x).as_tensor()

        assert "volops::grid_sample3d" in volops_calls(tv.enabled()(run))
        torch.testing.assert_close(tv.enabled()(run)(), run())
