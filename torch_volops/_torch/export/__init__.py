"""Adds ONNX export, torch.jit.trace and quantized tensors to the ops of `functions`."""

from functools import partial
from typing import Any

import torch

from .. import functions  # noqa: F401
from ..core.library import registry
from ..core.records import OVERLOADS, Overload
from . import onnx, quantized, tracing


def _trace(overload: Overload, *args: Any) -> Any:
    if torch.onnx.is_in_onnx_export():  # the TorchScript exporter traces too
        return overload.export(*args)
    return tracing.record(overload.op, *args)


for _overload in OVERLOADS.values():
    _overload.export = partial(onnx.with_stand_in, _overload.op)
    _overload.trace = partial(_trace, _overload)
    registry.impl(_overload.op, _overload.trace, "Tracer")
quantized.register()
