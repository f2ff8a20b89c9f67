"""Writes a PyTorch module as ONNX and as a description. Runs in the peers' environment."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import torch
from torch import fx, nn

from bench.convert.description import Description, Step

BATCH_AXIS_NAME = "batch"

# The settings that decide what each kind of layer computes at inference.
_LAYER_SETTINGS = {
    nn.AdaptiveAvgPool2d: ["output_size"],
    nn.BatchNorm2d: ["num_features", "eps"],
    nn.Conv2d: [
        "in_channels",
        "out_channels",
        "kernel_size",
        "stride",
        "padding",
        "dilation",
        "groups",
    ],
    nn.Dropout: [],
    nn.Flatten: ["start_dim", "end_dim"],
    nn.Identity: [],
    nn.Linear: ["in_features", "out_features"],
    nn.MaxPool2d: ["kernel_size", "stride", "padding"],
    nn.ReLU: [],
    nn.ReLU6: [],
    nn.SiLU: [],
    nn.Sigmoid: [],
    nn.Softmax: ["dim"],
}


def export_onnx(module: nn.Module, inputs: dict[str, list[int]], output: str, file: Path) -> None:
    """Exports with a free first axis on every input and on the output."""
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but most ONNX files in use came from it.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            module.eval(),
            tuple(torch.zeros(shape) for shape in inputs.values()),
            file,
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes={name: {0: BATCH_AXIS_NAME} for name in [*inputs, output]},
            opset_version=17,
            dynamo=False,
        )


def describe(module: nn.Module, inputs: dict[str, list[int]], output: str) -> Description:
    traced = fx.symbolic_trace(module.eval())
    weights = {name: tensor.numpy() for name, tensor in traced.state_dict().items()}
    description = Description(inputs, steps=[], outputs={}, weights=weights)
    input_names = iter(inputs)
    for node in traced.graph.nodes:
        if node.op == "placeholder":
            description.steps.append(Step(node.name, "input", [next(input_names)], {}))
        elif node.op == "get_attr":
            description.steps.append(Step(node.name, "constant", [node.target], {}))
        elif node.op == "output":
            description.outputs[output] = node.args[0].name
        else:
            description.steps.append(_describe_call(traced, node))
    return description


def _describe_call(traced: fx.GraphModule, node: fx.Node) -> Step:
    arguments = _encode(node.args)
    if node.op == "call_module":
        layer = traced.get_submodule(node.target)
        kind = type(layer)
        if kind not in _LAYER_SETTINGS:
            raise ValueError(f"{node.target}: cannot convert a {kind.__name__} layer")
        settings = {name: getattr(layer, name) for name in _LAYER_SETTINGS[kind]}
        return Step(node.name, kind.__name__, arguments, settings, layer=node.target)
    operator = node.target if node.op == "call_method" else node.target.__name__
    options = {name: _encode(value) for name, value in node.kwargs.items()}
    return Step(node.name, operator, arguments, options)


def _encode(argument: Any) -> Any:
    if isinstance(argument, fx.Node):
        return {"value": argument.name}
    if isinstance(argument, (list, tuple)):
        return [_encode(item) for item in argument]
    return argument
