"""Links model_check's export of a decoder into the zoo. Runs in the models' environment.

The inputs are a prompt and an empty cache. The expected output is PyTorch's continuation.
"""

from __future__ import annotations

import os

import onnx

from bench.decoding import empty_cache
from bench.tensors import save_tensors
from bench.zoo.catalog import Format, model_from_command_line
from model_check.files import exported


def main() -> None:
    model = model_from_command_line().draft
    file, cases = exported(model.recipe.source)
    os.link(file, model.file(Format.ONNX))
    case = max(cases.values(), key=lambda case: case["prompt"].size)
    shapes = {
        port.name: [axis.dim_value for axis in port.type.tensor_type.shape.dim]
        for port in onnx.load(file).graph.input
    }
    save_tensors(model.inputs(1), {"prompt": case["prompt"], **empty_cache(shapes)})
    save_tensors(model.expected(1, Format.ONNX), {"tokens": case["continuation"]})


if __name__ == "__main__":
    main()
