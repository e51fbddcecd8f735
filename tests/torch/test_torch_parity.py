"""Results equal torch's wherever torch is right."""

import pytest
import torch
from torch.nn import functional

import torch_volops
from devkit import cases, reference
from devkit.comparisons import assert_same_bits, output_and_gradient
from devkit.specs import SPECS, ours, torchs
from devkit.tolerances import assert_like_torch
from tests.processes import run_code


def in_torchs_domain(case):
    """Narrows the case to arguments that torch accepts and gets right, or returns False."""
    args, size = case.args, case.x.shape[-3:]
    if case.op in ("max_pool3d", "min_pool3d"):
        args["padding"] = [case.rng.randint(0, k // 2) for k in args["kernel_size"]]
        axes = [reference.pool_axis(n, axis, **args) for axis, n in enumerate(size)]
        return all(
            axis and all(any(0 <= i < n for i in w) for w in axis)
            for n, axis in zip(size, axes, strict=True)
        )
    if case.op == "fractional_max_pool3d":
        return all(
            out + k <= n
            for n, k, out in zip(size, args["kernel_size"], args["output_size"], strict=True)
        )
    if case.op.startswith("upsample"):
        # Torch's own nearest kernels disagree at these.
        ambiguous = {1.3, 2.2} & set(args.get("scale_factor", ())) or (
            case.op in cases.GATHER and case.x.dtype == torch.float64 and "size" in args
        )
        return case.x.dim() == 5 and not ambiguous
    return min(args.get("padding", [0])) >= 0


def widened(value):
    """Torch sums half types in half precision, and lacks some ops for integers."""
    if not torch.is_tensor(value):
        return value
    dtype = torch.float64 if value.dtype == torch.float64 else torch.float32
    return value.cpu().to(dtype).clone(memory_format=torch.contiguous_format)


TORCHS = [op for op in cases.OPS if SPECS[op].equivalent and op != "resize3d"]


@pytest.mark.parametrize("op", TORCHS)
def test_random_cases(op, device):
    dtypes = cases.FLOATS + ([] if op in cases.WEIGHTED_SUM else [torch.uint8, torch.int16])
    drawn = [cases.draw_case(op, seed, device, dtypes) for seed in range(300)]
    accepted = list(filter(in_torchs_domain, drawn))
    assert len(accepted) > 10
    for case in accepted:
        mine, x = ours(op, case.args_on(device)), widened(case.x)
        theirs = torchs(op, {name: widened(value) for name, value in case.args.items()})
        output, expected = mine(case.x), theirs(x)
        assert_like_torch(output, expected, case)
        if op not in cases.WEIGHTED_SUM:
            torch.testing.assert_close(output.cpu().to(x), expected, rtol=0, atol=0, equal_nan=True)
        if op not in cases.WEIGHTED_SUM and case.x.dtype == x.dtype:
            assert_same_bits(output, expected, case)
        if op in cases.MAX_POOL:
            indices = theirs(x, return_indices=True)[1]
            assert_same_bits(mine(case.x, return_indices=True)[1], indices, case)
        if case.x.is_floating_point():
            gradient, expected = (
                output_and_gradient(mine, case.x)[1],
                output_and_gradient(theirs, x)[1],
            )
            assert_like_torch(gradient, expected, case)
            assert op in cases.WEIGHTED_SUM or torch.equal(
                gradient.cpu(), expected.to(gradient.dtype)
            ), case


def assert_as_accurate_as_torch(op):
    errors = {ours: 0.0, torchs: 0.0}
    for seed in range(60):
        case = cases.draw_case(op, seed, dtypes=[torch.float32])
        if case.x.dim() == 5:
            matrices = reference.matrices(SPECS[op].reference, case.x, case.args)
            exact = reference.multiply(matrices, case.x)
            for find in errors:
                errors[find] += (find(op, case.args)(case.x) - exact).abs().mean().item()
    assert 0 < errors[ours] <= errors[torchs] * 1.1, op


def test_averages_are_as_accurate_as_torchs():
    # Torch's AVX2 kernels save a rounding by fusing multiply and add, which ours must not.
    code = f"""
        from tests.torch.test_torch_parity import assert_as_accurate_as_torch
        for op in {[op for op in TORCHS if op in cases.WEIGHTED_SUM]}:
            assert_as_accurate_as_torch(op)
    """
    run_code(code, ATEN_CPU_CAPABILITY="default")


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("fractional_max_pool3d", (2, 3, 9, 11, 13)),
        ("fractional_max_pool3d", (3, 9, 11, 13)),
        ("fractional_max_pool2d", (2, 3, 11, 13)),
        ("fractional_max_pool2d", (3, 11, 13)),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_one_seed_gives_torchs_fractional_windows(name, shape, dtype, device):
    x, results = torch.randn(shape, dtype=dtype, device=device), []
    for library in (torch_volops, functional):
        torch.manual_seed(1)
        results.append(
            getattr(library, name)(x, 2, output_ratio=(0.6,) * int(name[-2]), return_indices=True)
        )
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_nearest_agrees_on_all_small_size_pairs():
    for n in range(1, 65):
        x = torch.arange(n, dtype=torch.float32).view(1, 1, 1, 1, n)
        for out in range(1, 65):
            assert torch.equal(
                torch_volops.upsample_nearest3d(x, (1, 1, out)),
                functional.interpolate(x, (1, 1, out)),
            )


@pytest.mark.parametrize(
    "shape", [(2, 1, 4, 4, 4), (2, 3, 1, 1, 1), (1, 3, 4, 1, 4), (0, 3, 4, 4, 4)]
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_ambiguous_layouts_get_torchs_strides(shape, layout):
    x = torch.empty(shape, memory_format=layout).normal_()
    assert (
        torch_volops.max_pool3d(x, 3, 1, 1).stride() == functional.max_pool3d(x, 3, 1, 1).stride()
    )


@pytest.mark.parametrize("name", ["quint8", "qint8", "qint32"])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
@pytest.mark.filterwarnings("ignore:.*quantize")
def test_quantized_pooling(name, layout):
    whole = torch.quantize_per_tensor(torch.randn(2, 5, 9, 9, 9), 0.05, 3, getattr(torch, name))
    x = whole.contiguous(memory_format=layout)[:, :, 1:]
    expected = functional.max_pool3d(x.dequantize(), 3, 2, 1, 2, True)
    for output in (
        torch_volops.MaxPool3d(3, 2, 1, 2, ceil_mode=True)(x),
        torch.ops.volops.max_pool3d(x, 3, 2, 1, 2, True),
    ):
        assert (output.dtype, output.q_scale(), output.q_zero_point()) == (x.dtype, 0.05, 3)
        assert output.is_contiguous(memory_format=layout)
        assert torch.equal(output.dequantize(), expected)
