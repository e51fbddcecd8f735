"""What `volops run --report` says."""

import re
import textwrap

from tests.processes import VOLOPS, launch, python
from torch_volops import __version__
from torch_volops._cli import report
from torch_volops._patching import tally


def test_version():
    assert python(*VOLOPS[1:], "--version").stdout == f"volops {__version__}\n"


def test_no_second_counts_twice(monkeypatch, tmp_path):
    now, path = [0.0], tmp_path / "calls"
    path.touch()
    monkeypatch.setattr(tally, "REPORT", str(path))
    monkeypatch.setattr(tally, "perf_counter", lambda: now[0])

    def spend(seconds):
        now[0] += seconds

    def outer():
        spend(1)
        tally.serve_or_leave("inner", lambda: spend(2), None)
        tally.serve_or_leave("left", lambda: tally.require(False, "it is odd"), lambda: spend(4))

    tally.serve_or_leave("outer", outer, None)
    lines = report.summary(path.read_text().splitlines(keepends=True), 10).split("\n")
    assert [" ".join(line.split()) for line in lines if line][:4] == [
        "volops: the command took 10.00 s.",
        "3.00 s in our kernels",
        "4.00 s left with the originals",
        "3.00 s in imports, files and code that we do not replace",
    ]
    assert any(re.fullmatch(r"left +1 +4.000  left to the original: It is odd\.", x) for x in lines)


def test_it_names_each_layer_that_stays_with_torch():
    code = """
        import torch
        from torch import nn

        layers = [nn.Conv3d(16, 16, 3), nn.ReLU(), nn.Conv3d(16, 16, 3, groups=2), nn.Tanh()]
        layers += [nn.Conv3d(16, 16, 3), nn.Softplus(), nn.Conv3d(16, 16, 3)]
        network, x = nn.Sequential(*layers), torch.randn(1, 16, 28, 28, 28)
        network[6].register_forward_hook(lambda *_: None)
        network(x)
        with torch.no_grad():
            network(x)
            torch.compile(network, backend="eager", fullgraph=True)(x)
    """
    done, served = launch("-c", textwrap.dedent(code))
    assert served["network.conv3d"] == 3
    rows = dict(re.findall(r"^(Sequential\S*).* \d+ +[\d.]+  (.*)$", done.stderr, re.MULTILINE))
    expected = {"": "no_grad", ".2": "groups", ".3": "ordinary", ".5": "softplus", ".6": "hook"}
    assert list(rows) == [f"Sequential{name}" for name in expected]
    assert all(
        word in reason for word, reason in zip(expected.values(), rows.values(), strict=True)
    )
