"""Every set of kernels against the plain reference, on random problems."""

import math
import os
import random
from functools import partial

import pytest
import torch

import torch_volops
from devkit import cases, draws, reference
from devkit.comparisons import (
    assert_same_bits,
    assert_sum_close,
    check_case,
    check_unpooling,
    spread,
)
from devkit.specs import SPECS, ours
from torch_volops._native import library

SEEDS = range(int(os.environ.get("VOLOPS_TEST_CASES", "100")))


@pytest.mark.parametrize("op", cases.OPS)
@pytest.mark.quick
def test_random_cases(backend, op):
    for seed in SEEDS:
        check_case(cases.draw_case(op, seed, backend))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_common_windows_on_aligned_rows(backend, dtype, layout):
    rng = random.Random(0)
    for kernel, stride, padding, ceil_mode in [
        (2, 2, 0, False),
        (3, 1, 1, False),
        (3, 2, 1, False),
        (3, 2, 0, True),
        ((3, 1, 1), 1, (1, 0, 0), False),
    ]:
        for op in ("max_pool3d", "min_pool3d"):
            x = cases.draw_values(rng, (2, 16, 4, 5, 64), dtype, True).to(
                backend, memory_format=layout
            )
            args = {
                "kernel_size": kernel,
                "stride": stride,
                "padding": padding,
                "ceil_mode": ceil_mode,
            }
            check_case(cases.Case(op, 0, x, args, rng))


SMALL_WINDOWS = [
    ("max_pool3d", {"kernel_size": 2, "ceil_mode": True}),
    ("min_pool3d", {"kernel_size": (1, 3, 3), "stride": (1, 2, 2), "padding": (0, 1, 1)}),
    ("max_pool3d", {"kernel_size": 2, "stride": 3, "padding": 3, "dilation": 3}),
    ("max_pool3d", {"kernel_size": (3, 1, 1), "stride": 1, "padding": (1, 0, 0)}),
    ("min_pool3d", {"kernel_size": (1, 3, 1), "stride": 1}),
    ("adaptive_max_pool3d", {"output_size": (2, 3, 4)}),
    ("avg_pool3d", {"kernel_size": 2, "padding": 1, "count_include_pad": False}),
    ("upsample_trilinear3d", {"scale_factor": (1, 2, 2)}),
    ("upsample_trilinear3d", {"scale_factor": 0.5}),
    ("upsample_nearest3d", {"scale_factor": (0.5, 2, 1.5)}),
    ("reflection_pad3d", {"padding": (2, 1, 0, 3, 1, -1)}),
]


@pytest.mark.parametrize(("op", "args"), SMALL_WINDOWS)
def test_many_channels_of_small_volumes(backend, op, args):
    """These give whole and partial groups of vectors, and bundles with a remainder."""
    rng = random.Random(f"{op} {args}")
    dtypes = {*cases.FLOATS, torch.uint8, torch.int32}
    for dtype in sorted(dtypes, key=str):
        for layout in (torch.contiguous_format, torch.channels_last_3d):
            shape = (2, 232 // dtype.itemsize, 5, 6, 7)
            x = cases.draw_values(rng, shape, dtype, op not in cases.WEIGHTED_SUM)
            check_case(cases.Case(op, 0, x.to(backend, memory_format=layout), args, rng))


@pytest.mark.parametrize("op", cases.OPS)
def test_channel_slices_whose_pitch_is_no_multiple_of_the_voxel(backend, op):
    rng = random.Random(op)
    for dtype, channels in ((torch.float32, 2), (torch.bfloat16, 2), (torch.bfloat16, 4)):
        whole = cases.draw_values(rng, (2, channels + 1, 3, 5, 9), dtype, False)
        x = whole.to(backend, memory_format=torch.channels_last_3d)[:, 1:]
        check_case(cases.Case(op, 0, x, SPECS[op].draw(rng, x.shape, dtype), rng))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_corners_of_wide_padding_round_little(backend, layout):
    x = torch.zeros(1, 16, 30, 30, 30).to(backend, memory_format=layout).requires_grad_()
    padded = torch_volops.replication_pad3d(x, (19, 0) * 3)
    corner = torch.autograd.grad(padded, x, torch.full_like(padded, 0.1))[0][0, :, 0, 0, 0]
    torch.testing.assert_close(corner, torch.full_like(corner, 800), rtol=2e-6, atol=0)


@pytest.mark.parametrize("op", [op for op in cases.OPS if op not in cases.REGIONS])
@pytest.mark.parametrize(
    "shape", [(1, 1, 3, 300, 90), (1, 70, 2, 9, 150), (1, 1, 1, 2, 1100), (1, 2, 150, 9, 8)]
)
def test_shapes_that_are_cut_into_blocks(backend, op, shape, threads):
    threads(3)
    rng = random.Random(f"{op} {shape}")
    x = cases.draw_values(rng, shape, torch.float32, False).to(
        backend, memory_format=torch.channels_last_3d
    )
    args = SPECS[op].draw(rng, shape, x.dtype)
    if op in cases.WARP and math.prod(shape[2:]) > 20_000:
        args["mode"] = "linear"  # the cubic reference takes the square of that
    check_case(cases.Case(op, 0, x, args, rng))


@pytest.mark.parametrize(
    ("dtype", "kernel"),
    [(torch.uint8, 7), (torch.bfloat16, (3, 5, 31)), (torch.float32, (15, 1, 17))],
)
def test_large_windows(backend, dtype, kernel):
    rng = random.Random(0)
    x = cases.draw_values(rng, (1, 2, 20, 21, 40), dtype, True).to(backend)
    check_case(
        cases.Case("max_pool3d", 0, x, {"kernel_size": kernel, "stride": 1, "padding": "same"}, rng)
    )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32])
def test_offsets_wider_than_the_values(backend, dtype):
    x = torch.zeros(1, 1, 42, 42, 42, dtype=dtype, device=backend)
    x[0, 0, 40, 39, 38] = 1
    output, indices = torch_volops.max_pool3d(x, 41, 1, return_indices=True)
    assert output.eq(1).all()
    assert indices.eq((40 * 42 + 39) * 42 + 38).all()


@pytest.mark.parametrize("window", draws.COMMON_WINDOWS, ids=str)
def test_common_windows_in_deep_volumes(backend, window, threads):
    """Threads, and the runs of planes on a GPU, then meet inside a volume."""
    threads(3)
    rng, (kernel, stride) = random.Random(str(window)), window
    for dtype, gap in ((torch.float32, 1), (torch.bfloat16, 1), (torch.float16, 3 - max(stride))):
        x = cases.draw_values(rng, (1, 1, 131, 17, 19), dtype, True).to(backend)
        pads = [(rng.randrange(k), rng.randrange(k)) for k in kernel]
        args = {"kernel_size": kernel, "stride": stride, "padding": pads, "dilation": gap}
        check_case(cases.Case("max_pool3d", 0, x, args, rng))


LAYOUTS = (torch.contiguous_format, torch.channels_last_3d)


@pytest.mark.parametrize("seed", range(24))
def test_small_windows_that_keep_the_size(backend, seed, threads):
    """Ties, NaN and infinite gradients must not leak from one row, band or window into the next."""
    threads(3)
    rng = random.Random(seed)
    shape = (1, rng.choice([1, 3, 40]), 7, *rng.choice([(7, 8), (35, 9), (9, 33)]))
    dtype = rng.choice([torch.float32, torch.float16, torch.bfloat16])
    x = cases.draw_values(rng, shape, dtype, seed % 2).to(
        backend, memory_format=rng.choice(LAYOUTS)
    )
    kernel, gap = [rng.choice([1, 2, 3, 3]) for _ in range(3)], rng.choice([1, 1, 2, 3])
    pads = [(before := rng.randint(0, gap * (k - 1)), gap * (k - 1) - before) for k in kernel]
    args = {"kernel_size": kernel, "stride": 1, "padding": pads, "dilation": gap}
    check_case(cases.Case("max_pool3d", 0, x, args, rng))

    output, indices = torch_volops.max_pool3d(x.requires_grad_(), **args, return_indices=True)
    grad = torch.ones_like(output).masked_fill(torch.rand(shape).to(backend) < 0.05, torch.inf)
    for weights in (grad, grad[:, :, :, :1].expand(shape)):
        sums = torch.zeros(shape, device=backend).flatten(2)
        sums.scatter_add_(2, indices.flatten(2), weights.float().flatten(2))
        (actual,) = torch.autograd.grad(output, x, weights, retain_graph=True)
        assert torch.equal(actual, sums.view(shape).to(dtype))


@pytest.mark.parametrize("window", draws.COMMON_WINDOWS, ids=str)
def test_common_windows_in_wide_voxels(backend, window, threads):
    """Planes are then so large that backward zeroes them row by row."""
    threads(3)
    rng, (kernel, stride) = random.Random(str(window)), window
    for dtype, size in ((torch.float32, (21, 23)), (torch.bfloat16, (9, 6)), (torch.uint8, (6, 9))):
        x = cases.draw_values(rng, (1, 37, 7, *size), dtype, False)
        pads = [(rng.randrange(k), rng.randrange(k)) for k in kernel]
        args = {"kernel_size": kernel, "stride": stride, "padding": pads}
        check_case(cases.Case("max_pool3d", 0, x.to(backend, memory_format=LAYOUTS[1]), args, rng))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(9, 11, 1, 1, 5), (8, 43, 3, 5, 7), (8, 1, 30, 31, 37)])
def test_means_of_whole_volumes(backend, layout, shape):
    rng = random.Random(str(shape))
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        x = torch.randn(shape).to(backend, dtype, memory_format=layout)
        check_case(cases.Case("adaptive_avg_pool3d", 0, x, {"output_size": 1}, rng))
        check_case(cases.Case("avg_pool3d", 0, x, {"kernel_size": shape[2:]}, rng))


@pytest.mark.parametrize("op", ["max_pool3d", "avg_pool3d"])
@pytest.mark.parametrize("volumes", [1031, 1050])
def test_many_tiny_volumes(backend, op, volumes, threads):
    threads(3)
    rng = random.Random(op)
    x = cases.draw_values(rng, (volumes, 1, 3, 4, 5), torch.float32, False).to(backend)
    check_case(cases.Case(op, 0, x, {"kernel_size": 2, "stride": (1, 2, 1), "padding": 1}, rng))


@pytest.mark.parametrize("kernel", [(31, 1, 9), (8, 24, 1), (7, 7, 40), (1, 1, 70), (64, 66, 1)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_long_boxes(backend, kernel, dtype, threads):
    threads(3)
    rng = random.Random(str(kernel))
    for layout in (torch.contiguous_format, torch.channels_last_3d):
        x = torch.randn(1, 2, 45, 30, 75).to(backend, dtype, memory_format=layout)
        args = {"kernel_size": kernel, "stride": 1, "count_include_pad": rng.random() < 0.5}
        args["padding"] = [rng.choice([k // 2, k // 3]) for k in kernel]
        check_case(cases.Case("avg_pool3d", 0, x, args, rng))


LONG_SUMS = [
    ("gaussian_blur3d", (1, 2, 700, 2, 9), {"sigma": (90, 0, 0.5)}),
    ("gaussian_blur3d", (1, 1, 3, 5, 600), {"sigma": (9, 7, 70), "padding_mode": "reflect"}),
    ("avg_pool3d", (1, 2, 3, 9, 1500), {"kernel_size": (1, 2, 601), "stride": (1, 2, 3)}),
    ("avg_pool3d", (1, 1, 1400, 3, 9), {"kernel_size": (700, 1, 1), "stride": 1}),
    ("adaptive_avg_pool3d", (1, 1, 2, 2500, 9), {"output_size": (2, 2, 5)}),
    ("resize3d", (1, 1, 2, 9, 2500), {"size": (2, 9, 3), "antialias": True}),
    ("resize3d", (1, 1, 3, 2, 9), {"size": (900, 2, 9), "mode": "cubic"}),
]


@pytest.mark.parametrize(("op", "shape", "args"), LONG_SUMS)
@pytest.mark.parametrize("bars_lines", [False, True])
def test_sums_of_over_512_terms(backend, op, shape, args, bars_lines):
    rng = random.Random(0)
    for dtype in (torch.float32, torch.bfloat16):
        x = cases.draw_values(rng, shape, dtype, False).to(backend)
        with library.forcing("weighted_sum/long_gaussian", bars_lines):
            check_case(cases.Case(op, 0, x, args, rng))


@pytest.mark.quick
def test_unpooling(backend):
    for seed in SEEDS[:40]:
        check_unpooling(cases.draw_case("max_pool3d", seed, backend, volume=3000))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_unpooling_zeroes_all_around_indices_in_any_order(backend, layout, threads):
    threads(3)
    size = (40, 50, 60)
    x = torch.randn(1, 2, 2, 2, 2).to(backend, memory_format=layout)
    indices = (
        torch.tensor([3, 9000, 4, -1, 70_000, 20_000, 70_000, 90_000]).view(2, 2, 2).expand_as(x)
    )
    output = torch.ops.volops.max_unpool3d(x, indices.to(backend), size, 1, 0)
    assert_same_bits(output, reference.unpool(x.cpu(), indices, size))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_half_value_is_widened_and_rounded_like_torch(backend, dtype):
    values = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    pairs = torch.stack([values, values.roll(3)], 1).view(1, 1, 1, 1, -1)
    expected = (pairs.float().view(-1, 2).sum(1) / 2).to(dtype)
    actual = torch_volops.avg_pool3d(pairs.to(backend), (1, 1, 2)).flatten().cpu()
    fits = expected.isinf() == (pairs.double().view(-1, 2).sum(1) / 2).isinf()  # in float32's range
    torch.testing.assert_close(actual[fits], expected[fits], rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("op", cases.WEIGHTED_SUM + cases.WARP)
def test_values_from_0_to_1_stay_there(backend, op):
    """Sums are monotone, so ones are the worst case."""
    for seed in SEEDS:
        case = cases.draw_case(op, seed, dtypes=[torch.float32, torch.float64])
        mode = str(case.args.get("mode"))
        if "cubic" in mode or "spline" in mode or case.args.get("divisor_override"):
            continue
        ones = torch.ones_like(case.x, device=backend)
        with library.forcing("weighted_sum/long_gaussian", seed % 2 == 0):
            output = ours(op, case.args_on(backend))(ones)
        assert output.min() >= 0 and output.max() <= 1, case


@pytest.mark.parametrize("op", cases.WEIGHTED_SUM + cases.GATHER)
def test_nan_and_infinities_stay_within_their_sums(backend, op):
    def check(apply, values, matrices, case):
        values = values.clone()
        rare = torch.rand(values.shape) < 0.01
        finite = values.masked_fill(rare, 0)
        values[rare] = case.rng.choice([math.nan, math.inf, -math.inf])
        actual = apply(values.to(backend)).cpu()
        must = reference.multiply([abs(m) > 1e-5 for m in matrices], rare) > 0
        clear = reference.multiply([m != 0 for m in matrices], rare) == 0
        assert not actual[must].isfinite().any(), case
        exact = reference.multiply(matrices, finite)
        magnitude = reference.multiply(map(spread, matrices), finite.abs())
        assert_sum_close(actual[clear], exact[clear], magnitude[clear], case)

    for seed in SEEDS[:25]:
        case = cases.draw_case(op, seed, dtypes=cases.FLOATS)
        x, call = torch.randn_like(case.x), ours(op, case.args)
        matrices = reference.matrices(SPECS[op].reference, x, case.args)
        check(call, x, matrices, case)
        leaf = x.to(backend).requires_grad_()
        output = call(leaf)
        backward = partial(torch.autograd.grad, output, leaf, retain_graph=True)
        grad = torch.randn_like(output, device="cpu")
        check(lambda grad, f=backward: f(grad)[0], grad, [m.T for m in matrices], case)
