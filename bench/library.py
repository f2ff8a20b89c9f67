"""Figures of the library itself: the fixed cost of a run, and the size of the file."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

import onnx
import onnx.parser

from bench.errors import BenchError
from bench.machine import confined_to_cores, program

LIBRARY = "librelite.so.1"
_ONE_NODE = """
<ir_version: 8, opset_import: ["" : 17]>
one_node (float[16] x) => (float[16] y) { y = Relu (x) }
"""


def overhead_microseconds(threads: int) -> list[float]:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file, confined_to_cores(threads):
        onnx.save(onnx.parser.parse_model(_ONE_NODE), file.name)
        return [float(line) for line in _run(program("overhead"), file.name, str(threads)).split()]


def stripped_megabytes() -> float:
    import relite  # Not at the top: the peers can be timed without it.

    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder) / LIBRARY
        _run("strip", "-o", stripped, Path(relite.__file__).parents[2] / "lib" / LIBRARY)
        return stripped.stat().st_size / 1e6


def _run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise BenchError(f"{command[0]} ended with status {result.returncode}:\n{result.stderr}")
    return result.stdout
