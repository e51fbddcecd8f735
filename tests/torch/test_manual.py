"""What the manual tells users to run, runs."""

import doctest
import re
from pathlib import Path

import pytest
import torch

import torch_volops
from devkit.recording import Recorder
from devkit.specs import SPECS
from tests.marks import require
from tests.processes import run_code
from torch_volops._torch.core.records import OPS
from torch_volops._torch.self_check import main

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/recipes.md", "docs/networks.md"])
def test_code_in_pages(page):
    if "docs" in page:
        require("monai")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    run_code("\n".join(blocks))


@pytest.mark.parametrize("name", torch_volops.__all__)
def test_docstring_examples(name):
    names = {"torch": torch, "torch_volops": torch_volops}
    test = doctest.DocTestParser().get_doctest(
        getattr(torch_volops, name).__doc__, names, name, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)


def test_self_check_reaches_every_op_and_gradient(capsys):
    with Recorder() as recorder:
        assert main() == 0
    assert "kernels" in capsys.readouterr().out
    reached = {op.overloadpacket.__name__ for op in recorder.calls}
    for name in OPS.keys() & SPECS:
        has_backward = SPECS[name].differentiable and name != "median_filter3d"
        private = [f"_{name}_backward"] if has_backward else [name]
        assert {*private, *[f"_{name}_slopes"] * (SPECS[name].family == "warp")} <= reached
