"""OpenVINO in f32 with static shapes, its latency hint and bound buffers."""

from __future__ import annotations

import importlib
import sys

from bench.runtimes import Bound, Job, Session
from bench.tensors import Tensors

# Importing OpenVINO also imports its converter, which sends telemetry.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")

VERSION = openvino.__version__.split("-")[0]
_CORE = openvino.Core()
_CORE.get_versions("CPU")  # Loads the plug-in, which holds the kernels.


def load(job: Job, inputs: Tensors) -> Session:
    model = _CORE.read_model(job.file)
    if job.new_tokens:  # Only the batch is fixed.
        shapes = {port.any_name: [1, *list(port.partial_shape)[1:]] for port in model.inputs}
        model.reshape({name: openvino.PartialShape(shape) for name, shape in shapes.items()})
    else:
        model.reshape({name: list(x.shape) for name, x in inputs.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 where the CPU has it.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": job.threads,
    }
    compiled = _CORE.compile_model(model, "CPU", settings)
    ports = {port.any_name: port for port in compiled.outputs}
    request = compiled.create_infer_request()

    def outputs() -> Tensors:
        return {name: request.get_tensor(port).data for name, port in ports.items()}

    def run(inputs: Tensors) -> Tensors:
        return dict(zip(ports, request.infer(inputs, share_inputs=True).to_tuple(), strict=True))

    def bind(inputs: Tensors) -> Bound:
        for name, x in inputs.items():
            request.get_tensor(name).data[...] = x
        return Bound(lambda: request.infer(share_outputs=True), outputs)

    return Session(run, bind)
