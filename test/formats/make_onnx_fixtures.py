"""Writes the models in onnx/, for the C++ tests.

./dev python test/formats/make_onnx_fixtures.py
"""

from pathlib import Path

import numpy as np
import onnx

FOLDER = Path(__file__).parent / "onnx"

# Many operators with small weights, so that a mutation mostly hits structure.
NETWORK = """(float[N, 2, 6, 6] x) => (float[N, 3] y, int64[N] best)
    <float[2] scale = {1, 2}, float[2] shift = {0, 1}, float low = {0}, int64[1] zero = {0},
     int64[1] one = {1}, int64[2] sizes = {1, 1}, int64[1] rest = {-1}, int8[2] picks = {1, -2}> {
  conv = Conv<pads = [1, 1, 1, 1], strides = [1, 1], kernel_shape = [3, 3]>(x, filter, shift)
  normal = BatchNormalization<epsilon = 0.001>(conv, scale, shift, shift, scale)
  clipped = Clip(normal, low)
  depthwise = Conv<group = 2, auto_pad = "SAME_UPPER", dilations = [2, 1]>(clipped, taps)
  pooled = MaxPool<kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1>(depthwise)
  same = Identity(pooled)
  left, right = Split<axis = 1>(same, sizes)
  joined = Concat<axis = 1>(right, left)
  indices = Cast<to = 7>(picks)
  picked = Gather<axis = 3>(joined, indices)
  turned = Transpose<perm = [0, 1, 3, 2]>(picked)
  axes = Constant<value_ints = [3]>()
  summed = ReduceSum<keepdims = 0>(turned, axes)
  shape = Shape(summed)
  batch = Slice(shape, zero, one)
  target = Concat<axis = 0>(batch, rest)
  flat = Reshape(summed, target)
  logits = Gemm<transB = 1, alpha = 0.5>(flat, matrix)
  y = Softmax<axis = 1>(logits)
  best = ArgMax<axis = 1, keepdims = 0>(y)
}"""

CUSTOM = """(float[2] x) => (float[2] y) {
  a, b = example.Twice<gain = 0.5, label = "text", sizes = [1, 2]>(x)
  y = Add(a, b)
}"""

# Subgraphs, and a function after the graph.
CONTROL = """(float[N, 2] x, int64 n) => (float[N, 2] y, float[2] total, float[2, N] sums)
    <float[2] start = {1, 2}, int64 one = {1}> {
  y = Loop(n, "", x) <body = trip(int64 i, bool go, float[] v) => (bool go, float[] w) {
    early = Less(i, one)
    w = local.Choose<slope = 0.5>(early, v)
  }>
  total, sums = Scan(start, y) <num_scan_inputs = 1, scan_output_axes = [1],
      scan_input_directions = [1],
      body = step(float[2] s, float[2] row) => (float[2] t, float[2] t) {
    t = Add(s, row)
  }>
}
<domain: "local", opset_import: ["": 16]>
Choose<slope>(p, a) => (b) {
  b = If(p) <then_branch = yes() => (float[] c) { c = LeakyRelu<alpha: float = @slope>(a) },
             else_branch = no() => (float[] d) { d = Neg(a) }>
}"""


def write(name, graph, **weight_shapes):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} {name} {graph}")
    model.producer_name, model.producer_version = "make_onnx_fixtures", "1"
    rng = np.random.default_rng(0)
    for weight, shape in weight_shapes.items():
        values = rng.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, weight))
    # With the operator sets last, no part of the file is a whole model.
    ending = onnx.ModelProto(opset_import=model.opset_import).SerializeToString()
    model.ClearField("opset_import")
    (FOLDER / f"{name}.onnx").write_bytes(model.SerializeToString() + ending)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write("network", NETWORK, filter=(2, 2, 3, 3), taps=(2, 1, 2, 2), matrix=(3, 4))
    write("custom", CUSTOM)
    write("control", CONTROL)
