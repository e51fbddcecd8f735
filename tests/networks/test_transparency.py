"""Neither a model nor the tools around it can tell that enable() runs it."""

import copy
import pickle
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils.checkpoint import checkpoint

import torch_volops
from devkit.random_networks import describe
from tests import marks
from tests.networks.helpers import (
    assert_agrees,
    block,
    copies,
    enabled,
    plain,
    served,
    small_network,
    volume,
)
from tests.processes import run_code
from torch_volops._torch.networks import memory, vetting

SEEN = []


def look(x):
    SEEN.append(describe(x)[0][0])
    return x


class Called(nn.Module):
    def __call__(self, x):
        return look(x)


class Function(torch.autograd.Function):
    forward = staticmethod(lambda context, x: look(x))


class Parent(nn.Module):
    def forward(self, x):
        return look(x)


class Child(nn.Module):
    def inspect(self, x):
        return look(x)

    norm = inspect


class Inheriting(nn.Conv3d):
    def _conv_forward(self, x, weight, bias):
        return look(x)


class Holder(Parent):
    def __init__(self):
        super().__init__()
        self.first, self.last = block(2, 16), block(16, 4)
        self.function, self.bound = look, partial(look)
        self.table, self.settings = {"look": [look]}, SimpleNamespace(look=look, depth=2)
        self.called, self.nested = Called(), nn.ModuleList([nn.ModuleList([Called()])])
        self.child, self.inheriting = Child(), Inheriting(16, 16, 1)
        self.children_ = nn.ModuleList([Child()])

    def method(self, x):
        return look(x)

    @property
    def computed(self):
        return look

    def doubled(self, x):
        return x + x


def with_forward(statement):
    source = f"""
def make(enclosed):
    class Model(Holder):
        def forward(self, x, given=None, default=enclosed if "default" in {statement!r} else None):
            x = self.first(x)
            {statement}
            return self.last(x)
    return Model()"""
    exec(source, globals(), scope := {})
    model = scope["make"](look).eval()
    if "called" not in statement and "nested" not in statement:
        del model.called, model.nested
    return model


@pytest.mark.parametrize(
    "statement",
    [
        "look(x)",
        "SEEN.append(type(x))",
        "SEEN.append(x.__class__)",
        "torch.utils.dlpack.to_dlpack(x); look(x)",
        "from tests.networks.test_transparency import look as imported; imported(x)",
        "enclosed(x)",
        "default(x)",
        "given(x)",
        "self.function(x)",
        "self.bound(x)",
        "self.method(x)",
        "self.computed(x)",
        "self.table['look'][0](x)",
        "self.settings.look(x)",
        "getattr(self, 'function')(x)",
        "self.called(x)",
        "self.nested[0][0](x)",
        "self.child.inspect(x)",
        "[child.inspect(x) for child in self.children_]",
        "[child.norm(x) for child in self.children_]",
        "[self.function(y) for y in [x]]",
        "(lambda y: look(y))(x)",
        "(self if x.dim() else None).method(x)",
        "me = self; me.function(x)",
        "super().forward(x)",
        "self.inheriting(x)",
        "Function.apply(x)",
        "self.kept = x; look(self.kept)",
    ],
)
def test_foreign_code_gets_an_ordinary_tensor(statement):
    model, x = with_forward(statement), volume()
    SEEN.clear()
    assert_agrees(model, x, *[look] * ("given" in statement))
    assert [torch.Tensor] * 2 == SEEN
    assert served() == 2


@pytest.mark.parametrize(
    "statement",
    [
        "x = self.doubled(x)",
        "x = sum([nn.functional.relu(x) for _ in range(self.settings.depth)], x)",
        "x = torch.cat([x], dim=1) if isinstance(x, torch.Tensor) and len(x) else None",
        "assert x.shape[1] == self.inheriting.in_channels, f'{x.size()}'",
        "x = nn.ReLU()(x).float().contiguous()",
    ],
)
def test_plain_code_keeps_deferred_tensors(statement):
    model = with_forward(statement)
    assert_agrees(model, volume())
    assert vetting.is_transparent(model, ())
    assert copies() == 1


def test_a_tensors_own_ways_out_work():
    ways = "(x + x).numpy().max(), (x + x).tolist()[0][0][0][0][0], torch.tensor(x + x).max()"
    model, x = with_forward(f"SEEN.extend([{ways}])"), volume()
    SEEN.clear()
    with pytest.warns(UserWarning, match="copy construct"):
        assert_agrees(model, x)
    assert served("add") == 3
    assert [float(n) for n in SEEN[:3]] == pytest.approx([float(n) for n in SEEN[3:]], abs=1e-4)


def test_global_hooks_see_ordinary_tensors():
    SEEN.clear()
    with nn.modules.module.register_module_forward_hook(lambda _, args, y: look(y)):
        assert_agrees(small_network(), volume())
    assert set(SEEN) == {torch.Tensor}
    assert served() == 2


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv3d(5, 4, 3),
        nn.Conv3d(16, 4, 3).double(),
        nn.Sequential(nn.MaxPool3d(9), nn.InstanceNorm3d(16)),
        nn.Sequential(nn.MaxPool3d(5), nn.Conv3d(16, 4, 3)),
        nn.GroupNorm(2, 8),
        nn.BatchNorm3d(3).eval(),
        nn.BatchNorm2d(16),
        nn.PReLU(3),
        nn.MaxPool3d(20),
        nn.ReflectionPad3d(30),
        nn.Upsample(size=(2, 2)),
    ],
    ids=str,
)
def test_an_error_is_torchs_own(layer):
    network, x = nn.Sequential(block(2, 16), layer), volume()
    with pytest.raises((RuntimeError, ValueError)) as torchs:
        plain(network, x)
    with pytest.raises(torchs.type) as ours:
        enabled(network, x)
    assert str(ours.value) == str(torchs.value)
    assert_agrees(small_network(), x)


def test_a_change_to_the_model_counts_from_the_next_call():
    network, x = small_network(), volume()
    with torch_volops.enabled():
        assert_agrees(network, x)
        for parameter in network.parameters():
            parameter.data.mul_(-2)
        network[1].forward = lambda x: look(network[1][0](x))
        ours = enabled(network, x)
    torch.testing.assert_close(ours, plain(network, x), rtol=1e-4, atol=1e-4)


def test_a_weight_that_changes_within_forward_counts_as_it_was():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.head = block(2, 16), nn.Conv3d(16, 4, 1)

        def forward(self, x):
            y = self.head(self.first(x))
            self.head.weight.neg_()
            self.head.bias.neg_()
            return y

    model, x = Model(), volume()
    expected = plain(copy.deepcopy(model), x)
    torch.testing.assert_close(enabled(model, x), expected, rtol=1e-4, atol=1e-4)


def test_the_model_is_not_changed():
    network = small_network()
    before = [{**vars(module)} for module in network.modules()]
    enabled(network, volume())
    assert [vars(module) for module in network.modules()] == before
    assert b"volops" not in enabled(pickle.dumps, network)
    assert nn.Module.__call__.__module__.startswith("torch.nn")


@pytest.mark.parametrize("way", ["gradients", "autocast", "checkpoint", "vmap", "double", "off"])
def test_everything_else_runs_as_before(way, monkeypatch):
    network, x = small_network(), volume()
    calls = {
        "gradients": lambda: torch.enable_grad()(network)(x),
        "autocast": lambda: torch.autocast("cpu")(network)(x),
        "checkpoint": lambda: checkpoint(network, x.requires_grad_(), use_reentrant=True),
        "vmap": lambda: torch.vmap(network)(x[None]),
        "double": lambda: network.double()(x.double()),
        "off": lambda: network(x),
    }
    monkeypatch.setenv("VOLOPS_NETWORKS", "0" if way == "off" else "1")
    assert torch.equal(enabled(calls[way]), plain(calls[way]))
    assert not served()


def compiled_graph(network, x):
    graphs = []
    torch.compiler.reset()
    torch.compile(network, backend=lambda g, _: graphs.append(g) or g, fullgraph=True)(x)
    return [graph.code for graph in graphs]


@pytest.mark.parametrize(
    "capture",
    [
        compiled_graph,
        lambda network, x: torch.export.export(network, (x,)).graph_module.code,
        lambda network, x: torch.export.export(network, (x,), strict=True).graph_module.code,
        lambda network, x: torch.fx.symbolic_trace(network).code,
        pytest.param(lambda network, x: torch.jit.trace(network, x).code, marks=marks.needs_tracer),
    ],
)
def test_a_captured_graph_is_what_it_was(capture):
    network, x = with_forward("x = x + x"), volume()
    assert enabled(capture, network, x) == plain(capture, network, x)


@marks.needs_tracer
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("way", ["trace", "script", "freeze", "export"])
def test_torchscript_gets_the_convolutions(way, mode):
    network = nn.Sequential(block(2, 16), nn.ConvTranspose3d(16, 4, 2, 2), block(4, 4)).eval()
    x = volume()
    script = torch.jit.trace(network, x) if way == "trace" else torch.jit.script(network)
    script = torch.jit.freeze(script) if way == "freeze" else script
    script = torch.export.export(network, (x,)).module() if way == "export" else script
    for _ in range(3):  # the first runs are profiled
        assert_agrees(mode()(lambda x: script(x)), x)
        assert served() == 3


def test_a_hooked_convolution_that_we_do_not_cover_runs_in_torch():
    layer = nn.Conv3d(2, 4, 2, padding="same")
    layer.register_forward_hook(lambda *_: None)
    with torch.inference_mode():
        assert_agrees(layer, volume())


def test_a_subclass_of_tensor_gets_the_convolutions_and_stays_one():
    meta = marks.require("monai.data").MetaTensor(volume(), meta={"name": "scan"})
    assert assert_agrees(small_network(), meta).meta["name"] == "scan"
    assert served() == 2


def test_threads_run_one_model_at_once():
    network, inputs = small_network(), [volume() for _ in range(16)]
    expected = [enabled(network, x) for x in inputs]
    with torch_volops.enabled(), ThreadPoolExecutor(4) as pool:
        assert all(map(torch.equal, pool.map(partial(plain, network), inputs), expected))


def test_results_that_wait_do_not_keep_their_inputs():
    class Ensemble(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.head = block(2, 16), nn.Conv3d(16, 1, 1)
            self.last = block(2, 16)

        def forward(self, x):
            heads = [self.head(self.first(x)) for _ in range(40)]
            return self.last(torch.cat([sum(heads[1:], heads[0])] * 2, 1))

    x, lent, take = volume(), [], memory.pool.take

    def counting(*shape):
        lent.append(weakref.ref(tensor := take(*shape)))
        assert sum(one() is not None and one().dim() == 4 for one in lent) <= 3
        return tensor

    with mock.patch.object(memory.pool, "take", counting):
        assert_agrees(Ensemble(), x)
    assert copies() == 1


def test_memory_and_its_thread_are_gone_soon_after_a_call(monkeypatch):
    monkeypatch.setattr(memory, "IDLE_SECONDS", 0.02)
    torch_volops.disable()
    threads = threading.active_count()
    with torch_volops.enabled():
        result = plain(small_network(), volume())
        assert result.untyped_storage().nbytes() == result.nbytes
        deadline = time.monotonic() + 10
        while threading.active_count() > threads and time.monotonic() < deadline:
            time.sleep(0.01)
        assert memory.pool.spare() is None
        storage = StorageWeakRef(result.untyped_storage())
        del result
        assert storage.expired()


def test_a_first_call_imports_no_compiler_and_a_fork_after_it_works():
    run_code("""
        import os, sys, torch, torch_volops
        from torch_volops._patching.tally import TALLY

        torch.set_num_threads(1)
        torch_volops.enable()
        hooked, x = torch.nn.Conv3d(16, 16, 3), torch.randn(1, 16, 24, 24, 24)
        hooked.register_forward_hook(lambda *_: None)
        network = torch.nn.Sequential(torch.nn.Conv3d(16, 16, 3), hooked)
        with torch.no_grad():
            expected = network(x)
            assert TALLY["network.conv3d", ""] == 2 and "torch._dynamo" not in sys.modules
            if os.fork() == 0:
                sys.exit(not torch.equal(network(x), expected))
        assert os.wait()[1] == 0
    """)
