"""The rules of the source tree."""

import ast
import re
from importlib.util import resolve_name
from itertools import product
from pathlib import Path

import pytest

import torch_volops
from devkit.specs import SPECS
from tests.processes import run_code
from torch_volops._torch.core.records import OPS

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[1]
SOURCES = ROOT / "csrc"
LAYERS = {"core": 0, "geometry": 1, "kernels.h": 2, "ops": 3, "cpu": 3, "cuda": 3, "bindings": 4}
# Each part imports only from those before it. The rest, such as adapters, come last.
PARTS = {
    ("torch_volops",): ["_native", "_patching", "ndimage", "_cli", "_torch", "_modules"],
    ("torch_volops", "_torch"): [
        "core",
        "families",
        "functions",
        "export",
        "networks",
        "overrides",
    ],
}
WITHOUT_TORCH = ["_native", "_patching", "ndimage", "_cli", "nnunet", "totalsegmentator", "skimage"]
# What each other folder may import, besides itself.
FOLDERS = {
    "torch_volops": set(),
    "devkit": {"torch_volops"},
    "examples": {"torch_volops", "devkit"},
    "benchmarks": {"torch_volops", "devkit", "examples"},
    "tools": {"torch_volops", "devkit"},
    "tests": {"torch_volops", "devkit", "examples", "tools"},
}


def imports(folder):
    """Pairs of a module and what it imports, both as lists of names."""
    pairs = []
    for path in (ROOT / folder).rglob("*.py"):
        own = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), ".".join(own[:-1]))
                pairs += [(own, [*base.split("."), alias.name]) for alias in node.names]
            elif isinstance(node, ast.Import):
                pairs += [(own, alias.name.split(".")) for alias in node.names]
    assert pairs
    return pairs


def test_no_import_runs_upward():
    for (own, other), (package, order) in product(imports("torch_volops"), PARTS.items()):
        depth = len(package)
        if own[:depth] == tuple(other[:depth]) == package and own[depth] in order:
            allowed = [*order[: order.index(own[depth]) + 1], "__version__"]
            assert other[depth:] and other[depth] in allowed, (own, other)


def test_the_parts_for_arrays_do_not_import_torch():
    for own, other in imports("torch_volops"):
        assert own[1] not in WITHOUT_TORCH or not {"torch", "_torch"} & set(other), (own, other)


def test_folders_keep_to_themselves():
    for folder, allowed in FOLDERS.items():
        for own, other in imports(folder):
            assert other[0] not in FOLDERS or other[0] in {folder, *allowed}, (own, other)


def test_every_public_op_has_a_spec():
    functions = {name for name in torch_volops.__all__ if name.islower()}
    assert set(SPECS) == functions - {"ball", "enable", "disable", "enabled", "is_enabled"}
    assert {name for name in OPS if not name.startswith("_")} <= set(SPECS)


def test_a_family_with_several_results_and_no_axis_rule_needs_only_its_record():
    run_code("""
        import torch
        from torch_volops._torch.core.records import Overload, find_ops
        from torch_volops._torch.core.registration import define
        from torch_volops._torch.families.batching import fold_into_batch

        def summarize(x):
            total = x.sum((-3, -2, -1))
            return x * 2, total, total[..., None, None].repeat_interleave(4, -1)

        class Summary:
            def overloads(self, name):
                return [Overload(*find_ops(name, "{}"), summarize, fold_into_batch)]

        library = torch.library.Library("volops", "FRAGMENT")
        library.define("summary(Tensor input) -> (Tensor, Tensor, Tensor)")
        library.impl("summary", summarize, "CPU")
        define("summary", Summary())
        for x in (torch.randn(2, 3, 4, 5, 6, 7), torch.randn(2, 5, 6, 7)):
            torch.testing.assert_close(torch.func.vmap(torch.ops.volops.summary)(x), summarize(x))
        assert torch.ops.volops.summary(x.to("meta"))[2].shape == (2, 1, 4)
    """)


def files():
    found = {path.relative_to(SOURCES): path.read_text() for path in SOURCES.rglob("*.*")}
    assert found
    return found.items()


def test_no_include_runs_upward_or_across():
    for path, text in files():
        own = path.parts[0]
        for other in re.findall(r'#include "([^/"]+)', text):
            assert other == own or LAYERS[other] < LAYERS[own], (path, other)


def test_only_its_binding_and_the_cuda_stream_see_torch():
    users = {path.as_posix() for path, text in files() if "#include <torch" in text}
    assert users == {"bindings/torch/binding.cpp", "cuda/common/launch.h"}


def test_intrinsics_stay_in_their_folder():
    for path, text in files():
        if path.parts[:2] != ("cpu", "simd"):
            assert not re.search(r"_mm\d*_|__m\d{3}|intrin\.h|arm_neon|__builtin_ia32", text), path
