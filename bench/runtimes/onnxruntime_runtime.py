"""ONNX Runtime with a fixed batch size, all graph optimizations and bound buffers."""

from __future__ import annotations

import numpy as np
import onnxruntime

from bench.runtimes import Bound, Job, Session
from bench.tensors import Tensors

VERSION = onnxruntime.__version__


def load(job: Job, inputs: Tensors) -> Session:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = job.threads
    options.inter_op_num_threads = 1
    # A fixed batch lets it fold shape arithmetic away. A fixed sequence length slows it down.
    options.add_free_dimension_override_by_name(job.batch_axis, job.batch)
    session = onnxruntime.InferenceSession(job.file, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]

    def run(inputs: Tensors) -> Tensors:
        return dict(zip(names, session.run(names, inputs), strict=True))

    def bind(inputs: Tensors) -> Bound:
        outputs = {name: np.empty_like(y) for name, y in run(inputs).items()}
        binding = session.io_binding()
        for name, x in inputs.items():
            binding.bind_cpu_input(name, x)
        for name, y in outputs.items():
            binding.bind_output(name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
        return Bound(lambda: session.run_with_iobinding(binding), lambda: outputs)

    return Session(run, bind)
