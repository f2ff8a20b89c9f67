"""Writes the tests' tiny models to the paths given, choosing each by its file name."""

import sys
from pathlib import Path

import onnx

GRAPHS = {
    "layers": """(float[N, 3] x) => (float[N, 2] y, float[N, 3] negated)
        <float[3, 2] first = {1, -1, 2, 0, 0, -3}, float[2, 2] second = {1, 2, 3, 4}> {
            [layer1] product = MatMul(x, first)
            [relu] hidden = Relu(product)
            [layer2] y = MatMul(hidden, second)
            [negate] negated = Neg(x)
        }""",
    "reshape": """(float[] x, int64[2] shape) => (float[A, B] y) {
            y = Reshape(x, shape)
        }""",
    "custom": """(float[N, 3] x) => (float[N, 3] y) {
            scaled = example.Scale<factor = 2.0, offsets = [10, 20, 30], mode = "fast">(x, , x)
            y = Neg(scaled)
        }""",
}

for path in map(Path, sys.argv[1:]):
    header = '<ir_version: 8, opset_import: ["": 17, "example": 1]>'
    onnx.save(onnx.parser.parse_model(f"{header} model {GRAPHS[path.stem]}"), path)
