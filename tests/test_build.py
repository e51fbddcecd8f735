"""Which architectures and processors a build is for."""

import subprocess
import sys

import pytest

from tools.build.cuda import flags_for
from tools.build.native import ROOT
from torch_volops._native import library

CUDA_12_0 = [50, 52, 60, 61, 70, 75, 80, 86, 89, 90]


@pytest.mark.parametrize(
    ("names", "codes", "said"),
    [
        ("8.6;9.0+PTX", ["sm_86", "sm_90", "compute_90"], ""),
        ("3.5 6.1 Pascal 7.5", ["sm_75"], "skipping 6.1"),
        ("10.0 12.0+PTX", ["compute_90"], "the PTX of sm_90"),
        ("Ampere 9.0a", ["sm_80", "sm_90"], ""),
    ],
)
def test_cuda_architectures(names, codes, said, capsys):
    assert [flag.split("code=")[-1] for flag in flags_for(names, CUDA_12_0)] == codes
    assert said in capsys.readouterr().out


def test_a_build_that_has_no_kernels_for_this_processor_says_so(monkeypatch):
    monkeypatch.setattr(library, "INSTRUCTION_SETS", ())
    with pytest.raises(ImportError, match="AVX2, which this one lacks"):
        library._choose_instruction_set()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF objects")
def test_the_kernels_of_networks_share_no_code_between_instruction_sets():
    """The linker could give an AVX-512 copy of a shared function to a processor without that."""
    objects = list(ROOT.glob("build/native/networks_*/*.o"))
    assert objects
    for path in objects:
        own = "volops::" + path.parent.name.removeprefix("networks_")
        listed = subprocess.check_output(["nm", "--demangle", "--defined-only", path], text=True)
        for line in listed.splitlines():
            assert "_GLOBAL__sub_I" not in line, path  # which would run at load
            assert line.split()[1] not in "TW" or own in line, (path, line)
