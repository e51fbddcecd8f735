"""The rules of the source tree."""

import re
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "csrc"
LAYERS = {"core": 0, "rules": 1, "kernels.h": 2, "binding": 3, "cpu": 3, "cuda": 3}


def files():
    found = {path.relative_to(SOURCES): path.read_text() for path in SOURCES.rglob("*.*")}
    assert found
    return found.items()


def test_no_include_runs_upward_or_across():
    for path, text in files():
        own = path.parts[0]
        for other in re.findall(r'#include "([^/"]+)', text):
            assert other == own or LAYERS[other] < LAYERS[own], (path, other)


def test_intrinsics_stay_in_their_folder():
    for path, text in files():
        if path.parts[:2] != ("cpu", "simd"):
            assert not re.search(r"_mm\d*_|__m\d{3}|intrin\.h|arm_neon|__builtin_ia32", text), path
