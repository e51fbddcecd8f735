import pytest

from torch_volops._native import library
from torch_volops._patching import tally


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    if not library.NETWORK_INSTRUCTION_SET:
        pytest.skip("needs FMA")
    monkeypatch.setattr(tally, "LEAST_VOXELS", 0)
    tally.TALLY.clear()
