"""Stores what a model file's home runtime computes from it. Runs in that runtime's environment."""

from __future__ import annotations

import argparse
from pathlib import Path

from bench.tensors import Tensors, load_tensors, save_tensors
from bench.zoo.catalog import BATCH_SIZES, Format, ZooModel


def run_onnxruntime(file: Path, inputs: Tensors) -> Tensors:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return {output.name: session.run([output.name], inputs)[0] for output in session.get_outputs()}


def run_megengine(file: Path, inputs: Tensors) -> Tensors:
    from megengine.utils.comp_graph_tools import GraphInference

    return dict(GraphInference(str(file)).run(inp_dict=inputs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name")
    parser.add_argument("format", type=Format)
    arguments = parser.parse_args()

    model = ZooModel(arguments.folder, arguments.name)
    run = run_onnxruntime if arguments.format is Format.ONNX else run_megengine
    for batch in BATCH_SIZES:
        outputs = run(model.file(arguments.format), load_tensors(model.inputs(batch)))
        save_tensors(model.expected(batch, arguments.format), outputs)


if __name__ == "__main__":
    main()
