import ctypes
import os

import pytest
import torch

from devkit import backends
from tests import marks
from torch_volops._patching import gains

# glibc then poisons fresh memory, so an element that a kernel leaves unwritten shows.
M_PERTURB = -6
ctypes.CDLL(None).mallopt(M_PERTURB, 0x25)


# Workers share the cores, where spinning threads would starve each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def serving_without_gain(monkeypatch):
    monkeypatch.setattr(gains, "IS_ON", False)


@pytest.fixture(params=marks.BACKENDS)
def backend(request):
    """Runs the test once on each set of kernels, and gives the device to use."""
    with backends.using(request.param) as device:
        # This flag has torch fill fresh tensors with NaN, which poisons a GPU's outputs too.
        torch.use_deterministic_algorithms(device == "cuda", warn_only=True)
        yield device
        torch.use_deterministic_algorithms(False)


@pytest.fixture(params=marks.DEVICES)
def device(request):
    return request.param


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
