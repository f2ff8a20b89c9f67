"""OpenVINO in f32 with static shapes, its latency hint and bound buffers."""

from __future__ import annotations

import sys
from pathlib import Path

from bench.runtimes import Session
from bench.tensors import Tensors


def load(file: Path, inputs: Tensors, threads: int) -> Session:
    # Importing OpenVINO also imports its converter, which sends telemetry.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    model = core.read_model(file)
    model.reshape({name: list(x.shape) for name, x in inputs.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 where the CPU has it.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    compiled = core.compile_model(model, "CPU", settings)
    request = compiled.create_infer_request()
    for name, x in inputs.items():
        request.get_tensor(name).data[...] = x
    return Session(
        openvino.__version__.split("-")[0],
        lambda: request.infer(share_outputs=True),
        lambda: {port.any_name: request.get_tensor(port).data for port in compiled.outputs},
    )
