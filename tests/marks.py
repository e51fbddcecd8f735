"""Which tests run where, and for which ops."""

import importlib
import os
import re

import pytest
import torch

from devkit import backends
from devkit.specs import SPECS

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
needs_tracer = pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this torch has none")
BACKENDS = [
    *backends.CPU,
    *backends.HOST,
    *(pytest.param(name, marks=needs_gpu) for name in ("gpu", "gpu-64")),
]
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


class OnCuda(torch.Tensor):
    """Takes the routes of a CUDA tensor."""

    is_cuda, is_cpu = True, False


def require(name):
    """Imports a test dependency. It may be missing only if VOLOPS_TEST_WITHOUT matches its name."""
    if re.fullmatch(os.environ.get("VOLOPS_TEST_WITHOUT", ""), name):
        return pytest.importorskip(name)
    return importlib.import_module(name)


def _every(wanted):
    specs = {name: spec for name, spec in SPECS.items() if wanted(spec)}
    return pytest.mark.parametrize("spec", specs.values(), ids=specs)


every_op = _every(lambda spec: True)
every_differentiable_op = _every(lambda spec: spec.differentiable)
