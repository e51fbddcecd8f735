import pytest

from torch_volops._native import library
from torch_volops._patching import tally
from torch_volops._torch.networks import convolution


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    if not library.network_kernel_tables():
        pytest.skip("needs FMA")
    monkeypatch.setattr(tally, "LEAST_VOXELS", 0)
    monkeypatch.setattr(convolution, "LEAST_PRODUCTS", 0)
    tally.TALLY.clear()
