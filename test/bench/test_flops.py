from pathlib import Path

import numpy as np
import onnx
import onnx.parser

from bench.flops import count_flops

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
net (float[N, 4, 8, 8] x, float[6, 2, 3, 3] filter, float[5, 96] dense) => (float[N, 2] y)
<float[5, 2] last = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0}>
{
    features = Conv <group = 2, strides = [2, 2], pads = [1, 1, 1, 1]> (x, filter)
    flat = Flatten (features)
    hidden = Gemm <transB = 1> (flat, dense)
    y = MatMul (hidden, last)
}
"""


def test_counts_groups_strides_transposes_and_the_batch(tmp_path: Path) -> None:
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "net.onnx")
    shapes = {"x": (3, 4, 8, 8), "filter": (6, 2, 3, 3), "dense": (5, 96)}
    inputs = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    multiply_adds = (6 * 4 * 4) * (2 * 3 * 3) + 5 * 96 + 2 * 5
    assert count_flops(tmp_path / "net.onnx", inputs) == 3 * 2 * multiply_adds
