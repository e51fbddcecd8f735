"""Arrays need no torch, and are safe across forks, in any thread and during shutdown."""

import os
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.marks import require

scipys = require("scipy.ndimage")

from tests.processes import launch, run_code
from torch_volops import ndimage
from torch_volops._native import binding, ops

BLUR = """
import multiprocessing, sys, numpy as np

def blur():
    from scipy.ndimage import gaussian_filter
    return gaussian_filter(np.random.default_rng(0).random((96, 96, 96)), 2).sum()

def multiply():
    import torch
    torch.set_num_threads(2)
    return torch.ones(1 << 22).mul(2).sum().item()

def in_a_fork(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function).get(60)
"""


def launched(code, **environment):
    """Gives the number of blurs that were served."""
    done, served = launch("-c", BLUR + textwrap.dedent(code), **environment)
    assert "Traceback" not in done.stderr and "warning" not in done.stderr, done.stderr
    return served.get("ndimage.gaussian_filter", 0)


def test_a_launched_script_gets_no_torch_and_keeps_no_thread():
    code = """
        import os, scipy.stats
        threads = os.listdir("/proc/self/task")
        blur()
        assert "torch" not in sys.modules and os.listdir("/proc/self/task") == threads
        os.environ["OMP_NUM_THREADS"] = "1"
        import torch
        assert torch.get_num_threads() == 1
    """
    assert launched(code) == 1


def test_a_script_that_we_do_not_serve_loads_little():
    code = "import sys; print(*sys.modules)"
    extra = set(launch("-c", code)[0].stdout.split()) - set(run_code(code).stdout.split())
    assert all(name.startswith(("torch_volops", "__future__")) for name in extra), extra


@pytest.mark.parametrize(
    ("code", "blurs"),
    [
        ("assert blur() == in_a_fork(blur); in_a_fork(multiply)", 2),
        ("multiply(); in_a_fork(blur)", 1),
    ],
)
def test_forks(code, blurs):
    assert launched(code) == blurs


def test_forked_workers_keep_torchs_threads():
    code = """
        import scipy.stats, torch
        torch.set_num_threads(3)
        def count():
            return blur() and torch.get_num_threads()
        assert in_a_fork(count) == count() == 3
    """
    assert launched(code) == 2


@pytest.mark.parametrize(
    "other", ["scipy.ndimage", "torch_volops.ndimage", "torch_volops._modules"]
)
def test_threads_import_side_by_side(other):
    code = f"""
        from concurrent.futures import ThreadPoolExecutor
        list(ThreadPoolExecutor().map(__import__, ["torch", "{other}"]))
        import torch_volops
        assert blur() and torch_volops.is_enabled()
    """
    assert launched(code) == 1


def test_shutdown():
    code = """
        import atexit, itertools, threading
        from scipy.ndimage import gaussian_filter

        def for_ever(x=np.ones((64, 64, 64))):
            while True:
                gaussian_filter(x, 2)

        for _ in range(3):
            threading.Thread(target=for_ever, daemon=True).start()
        atexit.register(blur)
    """
    assert launched(code) >= 1


def test_an_exported_model_may_blur_a_constant():
    code = """
        import torch
        class Model(torch.nn.Module):
            def forward(self, x):
                return x * float(blur())
        assert torch.export.export(Model(), (torch.ones(1),)).module()(torch.ones(1)) == blur()
    """
    assert launched(code) >= 1


@pytest.mark.parametrize("first", ["torch", "torch_volops"])
def test_the_ops_are_registered_in_either_order_of_imports(first):
    run_code(f"""
        import sys, {first}
        assert ("torch" in sys.modules) == ("{first}" == "torch")
        import torch, torch_volops
        x = torch.ones(2, 2, 2, requires_grad=True)
        assert torch.ops.volops.max_pool3d(x, 2).grad_fn
        pool = lambda x: torch_volops.avg_pool3d(x, 2)
        pool = torch.compile(pool, fullgraph=True, backend="eager")
        assert pool(x) == 1 and set(torch_volops.__all__) <= set(dir(torch_volops))
        assert type(torch.__loader__).__name__ == "SourceFileLoader"
    """)


def test_results_are_ordinary_arrays():
    for x in (np.ones((40, 40, 40)), np.ones((200, 200))):
        result = ndimage.zoom(x, 1.5, order=1)
        result.flags.writeable = False
        result.flags.writeable = True
        result.resize(result.size + 1, refcheck=False)
        assert (result[0], result[-1]) == (1, 0)


def test_running_out_of_memory_is_a_memory_error():
    run_code("""
        import resource, numpy as np, pytest
        from torch_volops import ndimage
        from torch_volops._patching.tally import TALLY

        with open("/proc/self/statm") as sizes:
            limit = int(sizes.read().split()[0]) * resource.getpagesize() + 2**30
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        with pytest.raises(MemoryError):  # for the result
            ndimage.zoom(np.ones((40, 40, 40)), 100, order=1)
        with pytest.raises(MemoryError, match="torch_volops"):  # for the spline's coefficients
            ndimage.zoom(np.broadcast_to(np.uint8(1), (999, 999, 999)), 0.1)
        assert ndimage.zoom(np.ones((40, 40, 40)), 2).all()
        assert list(TALLY) == [("ndimage.zoom", "")]
    """)


@pytest.mark.parametrize("count", [1, 2, 7, 64])
def test_any_number_of_threads_from_many_callers(count, threads):
    threads(count)
    mask = scipys.gaussian_filter(np.random.default_rng(0).normal(size=(70, 80, 90)), 1) > 0
    calls = ["label", "distance_transform_edt", "binary_fill_holes", "binary_closing"] * 4
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: getattr(ndimage, name)(mask), calls))
    np.testing.assert_equal(results, [getattr(scipys, name)(mask) for name in calls[:4]] * 4)


@pytest.mark.parametrize(("setting", "count"), [("3", 3), ("4,2", 4), ("0", None), ("all", None)])
def test_without_torch_the_threads_follow_openmps_rule(setting, count, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert binding.thread_count() == (count or len(os.sched_getaffinity(0)))


def test_the_c_binding_refuses_as_torchs_does():
    with pytest.raises(RuntimeError, match=r"invalid argument: kernel_size must be odd.*\[2\]"):
        ops.median(np.ones((4, 4, 4)), [2], "zeros")
