"""The columns of the benchmark: which runtime runs which file, in which environment."""

from __future__ import annotations

import dataclasses

from bench.environments import Environment
from bench.zoo.catalog import Format

RELITE = "relite"
ONNXRUNTIME = "onnxruntime"
MEGENGINE = "megengine"


@dataclasses.dataclass(frozen=True)
class Contender:
    label: str
    runtime: str  # Names the module bench.runtimes.RUNTIME_runtime.
    environment: Environment
    file_format: Format


RELITE_ONNX = Contender("Relite, ONNX", RELITE, Environment.MAIN, Format.ONNX)
RELITE_MGE = Contender("Relite, .mge", RELITE, Environment.MAIN, Format.MGE)
ONNX_PEERS = (
    Contender("ONNX Runtime", ONNXRUNTIME, Environment.PEERS, Format.ONNX),
    Contender("OpenVINO", "openvino", Environment.PEERS, Format.ONNX),
)
MEGENGINE_LITE = Contender("MegEngine Lite", MEGENGINE, Environment.MEGENGINE, Format.FUSED_MGE)
CONTENDERS = (RELITE_ONNX, RELITE_MGE, *ONNX_PEERS, MEGENGINE_LITE)
RUNTIMES = tuple(dict.fromkeys(contender.runtime for contender in CONTENDERS))
