"""An ONNX model, or a workload as one node, in ONNX Runtime and in OpenVINO."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from torch_volops._torch.core.arguments import expand

_triple = partial(expand, "argument")


def _node(
    op: str, args: dict[str, Any], x: Tensor, out: torch.Size
) -> tuple[str, list[Any], dict[str, Any]]:
    """The operator, its constant inputs and its attributes."""
    if op == "Resize":
        return op, [None, None, np.array(out)], args
    if op in ("max_pool3d", "avg_pool3d"):
        attributes = {
            "kernel_shape": _triple(args["kernel_size"]),
            "strides": _triple(args.get("stride", args["kernel_size"])),
            "pads": _triple(args.get("padding", 0)) * 2,
            "ceil_mode": int(args.get("ceil_mode", False)),
        }
        if op == "avg_pool3d":
            return "AveragePool", [], {**attributes, "count_include_pad": 1}
        return "MaxPool", [], {**attributes, "dilations": _triple(args.get("dilation", 1))}
    if op.endswith("pad3d"):
        pads = [0, 0, *args["padding"][4::-2], 0, 0, *args["padding"][5::-2]]
        return "Pad", [np.array(pads)], {"mode": "edge" if op == "replication_pad3d" else "reflect"}
    target = [None, None, np.array(out)]
    if "scale_factor" in args:
        target = [None, np.array([1, 1, *_triple(args["scale_factor"])], np.float32)]
    if op == "upsample_trilinear3d":
        return "Resize", target, {"mode": "linear"}
    return (
        "Resize",
        target,
        {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"},
    )


def _model(op: str, args: dict[str, Any], x: Tensor, out: torch.Size) -> bytes:
    operator, constants, attributes = _node(op, args, x, out)
    names = ["" if constant is None else f"c{i}" for i, constant in enumerate(constants)]
    graph = helper.make_graph(
        [helper.make_node(operator, ["x", *names], ["y"], **attributes)],
        op,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, list(x.shape))],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(c, name)
            for c, name in zip(constants, names, strict=True)
            if name
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    return model.SerializeToString()


def openvino_request(
    model: bytes, x: Tensor, precision: str | None = "f32"
) -> Callable[[], Tensor]:
    """Without a precision it takes its default, which is bfloat16 where the processor has that."""
    import openvino  # `make bench` installs it

    settings = {
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
    }
    if precision:
        settings["INFERENCE_PRECISION_HINT"] = precision
    core = openvino.Core()
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    request.set_input_tensor(openvino.Tensor(x.numpy(), shared_memory=True))
    return lambda: torch.from_numpy(request.infer(share_outputs=True)[0])


def openvino_prefers_float32() -> bool:
    import openvino

    return openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.f32


def onnxruntime_session(model: bytes, x: Tensor) -> Callable[[], Tensor]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    # Idle workers that spin would take a core from whatever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options)
    feed = {"x": x.numpy()}
    return lambda: torch.from_numpy(session.run(None, feed)[0])


def in_openvino(op: str, args: dict[str, Any], x: Tensor, out: torch.Size) -> Callable[[], Tensor]:
    return openvino_request(_model(op, args, x, out), x)


def in_onnxruntime(
    op: str, args: dict[str, Any], x: Tensor, out: torch.Size
) -> Callable[[], Tensor]:
    return onnxruntime_session(_model(op, args, x, out), x)
