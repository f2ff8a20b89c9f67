"""The columns of the benchmark: which runtime runs which file, in which environment."""

from __future__ import annotations

import dataclasses

from bench.environments import Environment
from bench.zoo.catalog import Format

RELITE = "relite"
MEGENGINE = "megengine"


@dataclasses.dataclass(frozen=True)
class Contender:
    label: str
    runtime: str  # Names the module bench.runtimes.RUNTIME_runtime.
    environment: Environment
    file_format: Format


CONTENDERS = (
    Contender("Relite, ONNX", RELITE, Environment.MAIN, Format.ONNX),
    Contender("Relite, .mge", RELITE, Environment.MAIN, Format.MGE),
    Contender("ONNX Runtime", "onnxruntime", Environment.PEERS, Format.ONNX),
    Contender("OpenVINO", "openvino", Environment.PEERS, Format.ONNX),
    Contender("MegEngine Lite", MEGENGINE, Environment.MEGENGINE, Format.FUSED_MGE),
)
RUNTIMES = tuple(dict.fromkeys(contender.runtime for contender in CONTENDERS))
