"""Copies YOLOX-nano with a free batch axis, and makes inputs. Runs in the peers' environment."""

from __future__ import annotations

import onnx
import torch
from onnx import numpy_helper

from bench.tensors import save_tensors
from bench.zoo.catalog import BATCH_SIZES, YOLOX_FILE, Format, model_from_command_line
from bench.zoo.weights import random_images


def free_batch_axis(graph: onnx.GraphProto, axis_name: str) -> None:
    """Enough for a graph whose Reshapes all have constant targets that start with the batch."""
    for port in [*graph.input, *graph.output]:
        port.type.tensor_type.shape.dim[0].dim_param = axis_name
    del graph.value_info[:]
    targets = {node.input[1] for node in graph.node if node.op_type == "Reshape"}
    for constant in graph.initializer:
        if constant.name in targets:
            shape = numpy_helper.to_array(constant).copy()
            shape[0] = 0  # Copies the input's extent.
            constant.CopyFrom(numpy_helper.from_array(shape, constant.name))


def main() -> None:
    model = model_from_command_line().draft
    detector = onnx.load(YOLOX_FILE)
    free_batch_axis(detector.graph, model.recipe.batch_axis)
    onnx.save(detector, model.file(Format.ONNX))

    torch.manual_seed(0)
    (port,) = detector.graph.input
    size = port.type.tensor_type.shape.dim[-1].dim_value
    for batch in BATCH_SIZES:
        pixels = (128 + 50 * random_images(batch, size)).clamp(0, 255)
        save_tensors(model.inputs(batch), {port.name: pixels.numpy()})


if __name__ == "__main__":
    main()
