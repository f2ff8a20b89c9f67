"""A zoo model with seeded random weights, as a PyTorch module and as ONNX."""

from __future__ import annotations

from typing import Any

import torch
from torch import fx, nn
from torch.fx.experimental.optimization import fuse

from bench.zoo.weights import CALIBRATION_IMAGES, calibrate, random_images, randomize
from gpu_check import networks
from gpu_check.onnx_writer import GraphWriter

INPUT, OUTPUT = "data", "logits"

_PLAIN_LAYERS = {
    nn.AdaptiveAvgPool2d: "GlobalAveragePool",
    nn.Flatten: "Flatten",
    nn.ReLU: "Relu",
    nn.Sigmoid: "Sigmoid",
}


def make_network(name: str, image_size: int) -> nn.Module:
    torch.manual_seed(0)
    network = networks.NETWORKS[name]()
    randomize(network)
    calibrate(network, random_images(CALIBRATION_IMAGES, image_size))
    return network.requires_grad_(False)


def to_onnx(network: nn.Module, image_size: int, float_type: str = "float32") -> bytes:
    """Folds batch norms into the convolutions, as PyTorch's own exporter does."""
    traced = fuse(network)
    shape = (1, 3, image_size, image_size)
    interpreter = fx.Interpreter(traced, garbage_collect_values=False)
    interpreter.run(torch.zeros(shape))

    graph = GraphWriter(float_type)
    names: dict[fx.Node, str] = {}
    for node in traced.graph.nodes:
        arguments = fx.node.map_arg(node.args, names.__getitem__)
        if node.op == "placeholder":
            names[node] = INPUT
        elif node.op == "call_module":
            names[node] = _add_layer(graph, traced.get_submodule(node.target), *arguments)
        elif node.op == "call_function":
            names[node] = _add_call(graph, node.target, arguments, interpreter.env[node].shape)
        else:
            graph.add("Identity", *arguments, output=OUTPUT)
    return graph.model((INPUT, shape), (OUTPUT, (1, networks.CLASSES)))


def _add_layer(graph: GraphWriter, layer: nn.Module, x: str) -> str:
    weights = [parameter.detach().numpy() for parameter in layer.parameters()]
    if isinstance(layer, nn.Conv2d):
        pads = layer.padding * 2
        return graph.add("Conv", x, *weights, strides=layer.stride, pads=pads, group=layer.groups)
    if isinstance(layer, nn.MaxPool2d):
        window, strides, pads = [layer.kernel_size] * 2, [layer.stride] * 2, [layer.padding] * 4
        return graph.add("MaxPool", x, kernel_shape=window, strides=strides, pads=pads)
    if isinstance(layer, nn.Linear):
        return graph.add("Gemm", x, *weights, transB=1)
    if isinstance(layer, nn.ReLU6):
        return graph.add("Clip", x, 0.0, 6.0)
    if isinstance(layer, nn.SiLU):
        return graph.add("Mul", x, graph.add("Sigmoid", x))
    return graph.add(_PLAIN_LAYERS[type(layer)], x)


def _add_call(graph: GraphWriter, function: Any, arguments: Any, shape: torch.Size) -> str:
    if function is networks.channels:
        x, start, end = arguments
        return graph.add("Slice", x, [start], [end], [1])
    if function is networks.shuffle:
        halves = graph.add("Reshape", arguments[0], [0, 2, -1, *shape[2:]])
        swapped = graph.add("Transpose", halves, perm=[0, 2, 1, 3, 4])
        return graph.add("Reshape", swapped, [0, *shape[1:]])
    if function is torch.cat:
        return graph.add("Concat", *arguments[0], axis=arguments[1])
    return graph.add({torch.add: "Add", torch.mul: "Mul"}[function], *arguments)
