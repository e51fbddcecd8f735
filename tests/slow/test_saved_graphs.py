"""Nothing that an unchanged program saves or caches under enable() needs this package."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import torch_volops as tv
from devkit.specs import SHAPE
from tests.marks import every_differentiable_op
from tests.processes import run_code


@every_differentiable_op
def test_exported_and_recorded_graphs_are_torchs_own(spec):
    layer, x = spec.torchs(), torch.randn(SHAPE)

    def graphs():
        programs = [torch.export.export(layer, (x,), strict=strict) for strict in (False, True)]
        programs += [programs[0].run_decompositions(), programs[0].run_decompositions({})]
        programs.append(make_fx(torch.func.grad(lambda x: layer(x).sum()))(x))
        return [[node.target for node in program.graph.nodes] for program in programs]

    assert tv.enabled()(graphs)() == graphs()


COMPILE = """
    import sys, torch
    from concurrent.futures import ThreadPoolExecutor
    {}

    def served(kernel):
        x = torch.arange(8.0).view(1, 1, 2, 2, 2).requires_grad_()
        compiled = torch.compile(lambda x: torch.nn.functional.max_pool3d(x, kernel))
        compiled(x).sum().backward()
        with torch.profiler.profile() as profile:
            assert compiled(x).max() == 7
        return any("volops::" in event.name for event in profile.events())

    first = served(2)
    torch.compiler.reset()
    ThreadPoolExecutor().submit(served, (1, 2, 2)).result()
    print(first, "torch_volops" in sys.modules)
"""


def test_the_compile_cache_is_safe_whichever_thread_compiles(tmp_path):
    for setup, expected in (
        ("import torch_volops; torch_volops.enable()", "True True"),
        ("", "False False"),
    ):
        done = run_code(COMPILE.format(setup), TORCHINDUCTOR_CACHE_DIR=str(tmp_path))
        assert done.stdout.strip() == expected


@pytest.mark.parametrize("way", ["package", "function"])
def test_what_is_compiled_ahead_of_time_loads_without_us(way, tmp_path):
    start = f"""
        import torch
        x, path = torch.arange(8.0).view(1, 1, 2, 2, 2), "{tmp_path}/saved.pt2"
    """
    save, load = {
        "package": (
            "torch._inductor.aoti_compile_and_package(torch.export.export(layer, (x,)), "
            "package_path=path)",
            "torch._inductor.aoti_load_package(path)",
        ),
        "function": (
            "torch.compile(lambda x: torch.max_pool3d(x, 2), fullgraph=True)"
            ".aot_compile(((x,), {})).save_compiled_function(path)",
            "torch.compiler.load_compiled_function(open(path, 'rb'))",
        ),
    }[way]
    enable = "import torch._inductor, torch_volops; torch_volops.enable()"
    run_code(f"{start}    {enable}; layer = torch.nn.MaxPool3d(2); {save}")
    run_code(f"{start}    import torch._inductor.codecache; assert {load}(x).item() == 7")
