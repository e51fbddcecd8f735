"""The same bits for any thread count, instruction set or caller."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from torch.utils._pytree import tree_leaves

import torch_volops
from devkit import backends, cases
from devkit.comparisons import assert_same_bits, output_and_gradient
from devkit.specs import SHAPE, SPECS, ours
from tests.processes import run_code


def tensors_of(result):
    return [part for part in tree_leaves(result) if part is not None]


def derivatives(case, grad):
    """The output, and the gradient of every tensor that has one."""
    x = case.x.detach().requires_grad_(case.x.is_floating_point())
    leaves = case.coordinates()
    output, *others = tensors_of(ours(case.op, case.args | leaves)(x))
    return [
        output,
        *others,
        *(torch.autograd.grad(output, [x, *leaves.values()], grad) if output.requires_grad else []),
    ]


@pytest.mark.parametrize("op", cases.OPS)
def test_threads_and_instruction_sets(op, threads):
    for seed in range(10 if op in cases.REGIONS + cases.MEDIAN else 25):
        case = cases.draw_case(op, seed, dtypes=cases.FLOATS, volume=400_000)
        grad, results = case.draw_grad(tensors_of(ours(op, case.args)(case.x))[0]), []
        for name in backends.CPU:
            for count in (1, 2, 5):
                threads(count)
                with backends.using(name):
                    results.append(derivatives(case, grad))
        for result in results[1:]:
            for actual, expected in zip(result, results[0], strict=True):
                assert_same_bits(actual, expected, case)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "layer",
    [
        torch_volops.MaxPool3d(3, 1, 2, 2),
        torch_volops.MaxPool3d(7, 1, 3),
        torch_volops.AvgPool3d(3, 1, 1),
        torch_volops.UpsamplingTrilinear3d(50),
    ],
    ids=repr,
)
@pytest.mark.parametrize("size", [(37, 60, 70), (3, 300, 200)])
def test_one_volume_split_among_threads(layer, dtype, size, threads):
    x = torch.randn(1, 1, *size).to(dtype)
    grad = torch.randn_like(layer(x))
    threads(1)
    expected = output_and_gradient(layer, x, grad)
    for count in (2, 7):
        threads(count)
        torch.testing.assert_close(output_and_gradient(layer, x, grad), expected, rtol=0, atol=0)


@pytest.mark.parametrize("op", cases.OPS)
def test_cuda_threads_in_shuffled_order_on_the_host(op):
    launches = backends.host_launches()
    for seed in range(12):
        case, results = cases.draw_case(op, seed, dtypes=cases.FLOATS, volume=3000), []
        grad = case.draw_grad(tensors_of(ours(op, case.args)(case.x))[0])
        indices = torch.randint(9, case.x.shape)
        with backends.using("cuda-on-host"):
            for launches.shuffle in (case.rng.getrandbits(40), 0):
                unpooled = torch.ops.volops.max_unpool3d(case.x, indices, (1, 3, 3), 1, 0)
                results.append([*derivatives(case, grad), unpooled])
        for actual, expected in zip(*results, strict=True):
            assert_same_bits(actual, expected, case)


def test_python_threads():
    calls = [
        partial(output_and_gradient, spec.function, torch.randn(4, 4, 12, 20, 24))
        for spec in SPECS.values()
    ] * 8
    with ThreadPoolExecutor(6) as pool:
        torch.testing.assert_close(
            list(pool.map(lambda call: call(), calls)), [call() for call in calls], rtol=0, atol=0
        )


def test_forked_data_loader_workers():
    volumes = list(torch.randn(4, *SHAPE[1:3], 64, 64))
    layer = torch_volops.MaxPool3d(3, 1, 1)
    expected = [layer(volume) for volume in volumes]  # starts the parent's threads before the fork
    loader = torch.utils.data.DataLoader(
        volumes, None, num_workers=2, collate_fn=layer, multiprocessing_context="fork", timeout=60
    )
    torch.testing.assert_close(list(loader), expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", backends.CPU)
def test_environment_forces_an_instruction_set(name):
    code = "from torch_volops._native import library; print(library.instruction_set())"
    assert run_code(code, VOLOPS_CPU_ISA=name).stdout == f"{name}\n"
