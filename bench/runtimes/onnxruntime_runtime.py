"""ONNX Runtime with static shapes, all graph optimizations and bound buffers."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnxruntime

from bench.runtimes import Session
from bench.tensors import Tensors


def load(file: Path, inputs: Tensors, threads: int) -> Session:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    # With its free axes fixed, it folds all shape arithmetic away.
    options.add_free_dimension_override_by_name("batch", len(next(iter(inputs.values()))))
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    names = [output.name for output in session.get_outputs()]
    outputs = {
        name: np.empty_like(y) for name, y in zip(names, session.run(names, inputs), strict=True)
    }
    binding = session.io_binding()
    for name, x in inputs.items():
        binding.bind_cpu_input(name, x)
    for name, y in outputs.items():
        binding.bind_output(name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    return Session(
        onnxruntime.__version__, lambda: session.run_with_iobinding(binding), lambda: outputs
    )
