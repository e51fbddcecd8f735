"""Inference by whole networks under enable(), beside torch and the runtimes."""

import copy
import io
import re
import statistics
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from time import perf_counter
from typing import Any

import torch
from torch import Tensor, nn

import torch_volops
from benchmarks import layers, report, runtimes
from benchmarks.contest import Row
from devkit import networks
from devkit.memory import peak_megabytes

GROUPS = {"wide": networks.WIDE, "narrow": networks.NARROW, "other": networks.OTHERS}
EAGER = ("torch", "torch, channels-last")
DEFAULT_OPENVINO = "openvino, bfloat16"
Call = Callable[[], Tensor]


def _as_onnx(network: nn.Module, x: Tensor) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(copy.deepcopy(network), (x,), file, dynamo=False, input_names=["x"])
    return file.getvalue()


def _peers(network: nn.Module, x: Tensor, wanted: list[str]) -> dict[str, Call]:
    layout = {"memory_format": torch.channels_last_3d}
    calls = {EAGER[1]: partial(copy.deepcopy(network).to(**layout), x.to(**layout))}
    if "compile" in wanted:
        compiled = torch.compile(network, dynamic=False, options={"freezing": True})
        calls["compile"] = partial(compiled, x)
    model = _as_onnx(network, x) if {"onnxruntime", "openvino"} & set(wanted) else b""
    if "onnxruntime" in wanted:
        calls["onnxruntime"] = runtimes.onnxruntime_session(model, x)
    if "openvino" in wanted:
        calls["openvino"] = runtimes.openvino_request(model, x)
        if not runtimes.openvino_prefers_float32():
            calls[DEFAULT_OPENVINO] = runtimes.openvino_request(model, x, None)
    return calls


def _routing(who: str) -> AbstractContextManager[None]:
    return torch_volops.enabled() if who == "ours" else nullcontext()


def _turn(who: str, call: Call, seconds: float) -> float:
    """The median milliseconds. Our first call takes memory, as the runtimes did beforehand."""
    times = []
    with _routing(who):
        if who == "ours":
            call()
        while sum(times) < seconds:
            start = perf_counter()
            call()
            times.append(perf_counter() - start)
    return 1000 * statistics.median(times)


def _race(name: str, group: str, options: Namespace) -> Row:
    make, shape = GROUPS[group][name]
    network, x = networks.build(make), torch.randn(shape)
    calls = dict.fromkeys(["ours", EAGER[0]], partial(network, x))
    row: dict[str, Any] = {"name": name, "group": group, "MB": {}}
    results = {}
    for who, call in calls.items():
        with _routing(who):
            start = perf_counter()
            row["MB"][who] = peak_megabytes(lambda: results.update({who: call()}))  # noqa: B023
            row.setdefault("first ms", 1000 * (perf_counter() - start))
        torch_volops.disable()  # or our memory would go during the next measurement
    expected = results[EAGER[0]]
    row["difference"] = float((results.pop("ours") - expected).norm() / expected.norm())
    assert row["difference"] < 1e-4, row
    if group != "other":
        with torch_volops.enabled():
            row["layers"], row["peak"] = layers.measure(calls["ours"]), layers.peak_gflops()
        for who, call in _peers(network, x, options.peers if group == "wide" else []).items():
            assert (call() - expected).norm() < expected.norm() / 10, who
            calls[who] = call
    turns = {who: [] for who in calls}
    for _ in range(options.turns * (5 if group == "other" else 1)):
        for who, call in calls.items():
            turns[who].append(_turn(who, call, options.seconds))
    row["ms"] = {who: statistics.median(times) for who, times in turns.items()}
    return row


def measure(options: Namespace) -> Iterator[Row]:
    for group, names in GROUPS.items():
        for name in names:
            if (
                options.filter == group
                if options.filter in GROUPS
                else re.search(options.filter, name)
            ):
                with torch.no_grad():
                    yield _race(name, group, options)
                torch.compiler.reset()


def _gain(row: Row, peers: Any = None) -> float:
    others = peers or row["ms"].keys() - {"ours", DEFAULT_OPENVINO}
    return min(row["ms"][who] for who in others if who in row["ms"]) / row["ms"]["ours"]


def describe(rows: list[Row]) -> str:
    everyone = list(dict.fromkeys(who for row in rows for who in row["ms"]))
    header = ["network", *(f"{who}, ms" for who in everyone), "vs best peer", "vs eager"]
    header += ["our first call, ms", "peak MB", "torch's"]
    lines = (
        [
            row["name"],
            *map(row["ms"].get, everyone),
            _gain(row),
            _gain(row, EAGER),
            row["first ms"],
            *row["MB"].values(),
        ]
        for row in rows
    )
    text = report.table(header, lines)
    if wide := [_gain(row) for row in rows if row["group"] == "wide"]:
        text += f"\nWide networks: {statistics.geometric_mean(wide):.2f}x ({min(wide):.2f}x)\n"
    for row in rows:
        if "layers" in row:
            text += f"\n{row['name']}\n\n{layers.describe(row['layers'], row['peak'])}"
    return text
