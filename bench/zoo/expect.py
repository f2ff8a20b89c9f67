"""Stores what a model file's home runtime computes from it. Runs in that runtime's environment."""

from __future__ import annotations

import sys
from pathlib import Path

from bench.tensors import Tensors, load_tensors, save_tensors
from bench.zoo.catalog import BATCH_SIZES, Format, model_from_command_line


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
    model, file_format = model_from_command_line(), Format(sys.argv[3])
    run = run_onnxruntime if file_format is Format.ONNX else run_megengine
    draft = model.draft
    for batch in BATCH_SIZES:
        inputs = load_tensors(draft.inputs(batch))
        save_tensors(draft.expected(batch, file_format), run(draft.file(file_format), inputs))
        if model.float_model:
            save_tensors(draft.unquantized(batch), run(model.float_model.file(file_format), inputs))


if __name__ == "__main__":
    main()
