"""Counts the arithmetic in an ONNX model's convolutions and matrix products."""

from __future__ import annotations

import math
from pathlib import Path

import onnx
import onnxruntime

from bench.tensors import Tensors


def count_flops(file: Path, inputs: Tensors) -> int:
    """Two per multiply-add of the direct algorithms, whichever algorithms a runtime uses."""
    model = onnx.load(file)
    nodes = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    wanted = {name for node in nodes for name in (node.input[1], node.output[0])}
    shapes = _value_shapes(model, inputs, wanted)
    return sum(
        2 * math.prod(shapes[node.output[0]]) * _reduction_length(node, shapes[node.input[1]])
        for node in nodes
    )


def _reduction_length(node: onnx.NodeProto, weight_shape: tuple[int, ...]) -> int:
    if node.op_type == "Conv":
        return math.prod(weight_shape[1:])
    transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
    return weight_shape[-1 if transposed or len(weight_shape) == 1 else -2]


def _value_shapes(
    model: onnx.ModelProto, inputs: Tensors, names: set[str]
) -> dict[str, tuple[int, ...]]:
    """Runs the model, since static inference stops at reshapes whose target is computed."""
    shapes = {weight.name: tuple(weight.dims) for weight in model.graph.initializer}
    computed = sorted(names - shapes.keys())
    if not computed:
        return shapes
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in computed)
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    values = session.run(computed, inputs)
    return shapes | {name: value.shape for name, value in zip(computed, values, strict=True)}
