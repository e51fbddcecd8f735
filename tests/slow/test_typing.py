"""Type checkers see every name, though the package imports them lazily."""

import torch_volops
from tests.marks import require
from tests.processes import python


def test_a_strict_mypy_sees_every_name(tmp_path):
    require("mypy")
    (tmp_path / "mypy.ini").write_text("[mypy]\nstrict = True\nfollow_imports = silent\n")
    names = ", ".join(torch_volops.__all__)
    program = f"from torch_volops import {names}\nreveal_type(is_enabled())"
    report = python("-m", "mypy", "--config-file", tmp_path / "mypy.ini", "-c", program).stdout
    assert "Success" in report and 'bool"' in report
