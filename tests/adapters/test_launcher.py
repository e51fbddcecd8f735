"""`volops run` changes who computes, and nothing else about a program."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from tests.marks import require
from tests.processes import VOLOPS, launch, path_with, python

both_ways = pytest.mark.parametrize("run", [["run"], ["run", "--report"]], ids=" ".join)


@pytest.fixture
def script(tmp_path):
    def write(code, name="program.py"):
        (tmp_path / name).write_text(textwrap.dedent(code))
        return str(tmp_path / name)

    return write


def outcome(*words, **environment):
    done = subprocess.run(
        words, input="typed", env=os.environ | environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr.partition("\nvolops: the command took")[0]


@both_ways
def test_a_program_cannot_tell(run, script, tmp_path):
    script("marker = 7", "sitecustomize.py")
    path = script("""
        import signal, sys, sitecustomize
        print(__name__, __spec__ and __spec__.name, sys.argv, sys.path[:2], input())
        print(sitecustomize.marker, "torch" in sys.modules, *map(signal.getsignal, range(1, 31)))
        sys.exit(3) if sys.argv[1] == "--report" else 1 / 0
    """)
    for words in ([path, "--report", "a b", ""], ["-m", "program", "-h"]):
        expected = outcome(sys.executable, *words, PYTHONPATH=path_with(tmp_path))
        assert expected[0] in (1, 3) and "7 False" in expected[1]
        assert outcome(*VOLOPS, *run, *words, PYTHONPATH=path_with(tmp_path)) == expected
    shell = "sh", "-c", "echo $0; yes | head -1; exit 5"
    assert outcome(*VOLOPS, *run, *shell) == (5, "sh\ny\n", "")


@both_ways
@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, -15), (signal.SIGINT, -2), (signal.SIGUSR1, 9)]
)
def test_signals_arrive(run, number, status, script):
    path = script("""
        import signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGUSR1, lambda *_: sys.exit(9))
        print("ready", flush=True)
        time.sleep(60)
    """)
    command = [*VOLOPS, *run, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as program:
        program.stdout.readline()
        program.send_signal(number)
        assert program.wait(30) == status


@both_ways
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(run, send, script):
    path = script("""
        import signal, time
        received = []
        signal.signal(signal.SIGTERM, lambda *_: received.append(1))
        for _ in range(2):
            count = len(received)
            print("ready", flush=True)
            while len(received) == count:
                time.sleep(0.01)
            time.sleep(0.5)
        exit(len(received))
    """)
    command = [*VOLOPS, *run, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as program:
        for sender in (send, os.kill):
            program.stdout.readline()
            sender(program.pid, signal.SIGTERM)
        assert program.wait(30) == 2


@pytest.mark.parametrize(
    "options", [[], ["--cuda"], ["--report", "--cuda"], ["--cuda", "--report"]]
)
def test_cuda_is_routed_only_on_request(options):
    code = "import torch, torch_volops._torch.overrides.setting as s; print(s.current().cuda)"
    assert python(*VOLOPS[1:], "run", *options, "-c", code).stdout == f"{bool(options)}\n"


def test_mistakes_get_a_short_answer():
    assert outcome(*VOLOPS, "run", "missing.py")[0] == 127
    for words in (["run"], ["run", "--repor", "true"], ["walk"]):
        status, _, message = outcome(*VOLOPS, *words)
        assert status == 2 and message.startswith("usage: volops run")


def test_the_module_is_the_command_too():
    assert python("-m", "torch_volops", "run", "echo", "hello").stdout == "hello\n"
    assert "kernels" in python(*VOLOPS[1:], "check").stdout


def test_it_reaches_every_kind_of_worker(script):
    require("joblib")
    path = script("""
        import multiprocessing, subprocess, sys
        import joblib, numpy as np

        def work(size=64):
            from scipy.ndimage import gaussian_filter
            return gaussian_filter(np.ones((size,) * 3), 1).sum()

        if __name__ == "__main__":
            work()
            if not sys.argv[1:]:
                work(size=4)
                for method in ("fork", "spawn", "forkserver"):
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        pool.apply_async(work).get(100)
                joblib.Parallel(2)([joblib.delayed(work)()])
                subprocess.run([sys.executable, __file__, "once"], check=True)
    """)
    done, served = launch(path)
    assert served == {"ndimage.gaussian_filter": 6} and "Processes: 6" in done.stderr
    assert "left to the original: The input has under 32,768" in done.stderr


@pytest.mark.parametrize(
    "first",
    ["torch", "torch_volops", "scipy.ndimage", "torch_volops.ndimage", "torch_volops.monai"],
)
def test_adapters_load_with_their_libraries_in_any_order(first):
    code = f"""
        import {first}, scipy.ndimage, sys, torch
        assert not {{"monai", "nnunetv2", "torch_volops.nnunet"}} & set(sys.modules)
        x = torch.nn.functional.max_pool3d(torch.rand(1, 80, 80, 80), 2)
        scipy.ndimage.label(x[0].numpy())
    """
    done, served = launch("-c", textwrap.dedent(code))
    assert served == {"torch.max_pool3d": 1, "ndimage.label": 1}
    assert "warning" not in done.stderr


def test_dask_image_on_launched_workers():
    filters = require("dask_image.ndfilters")
    import dask.array
    import distributed
    import numpy as np

    volume = dask.array.from_array(np.random.default_rng(0).integers(0, 999, (96, 48, 48)), 48)
    graph = filters.gaussian_filter(filters.median_filter(volume, 3), 1.5)
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        command = [*VOLOPS, "run", "--report", "dask", "worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "2", "--no-dashboard"]
        worker = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            with distributed.Client(cluster) as client:
                client.wait_for_workers(1, 100)
                actual = graph.compute()
        finally:
            worker.terminate()
            report = worker.communicate(timeout=100)[1]
    assert np.array_equal(actual, graph.compute(scheduler="sync"))
    assert "accelerated 4 of 4 calls" in report, report
