"""Whole models as ONNX Runtime's quantizer writes them."""

import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import relite
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from test.folders import SHARED

SHUFFLENET = SHARED / "models/onnx/shufflenet_v2_int8"

NETWORK = """<ir_version: 8, opset_import: ["": 17]>
network (float[N, 3, 12, 12] x) => (float[N, 10] logits, float[N, 10] shares) {
    stem = Conv<pads = [1, 1, 1, 1]>(x, stem_filter, stem_bias)
    rectified = Relu(stem)
    peaks = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(rectified)
    depthwise = Conv<group = 8, pads = [1, 1, 1, 1]>(peaks, depthwise_filter)
    gate = Sigmoid(depthwise)
    gated = Mul(depthwise, gate)
    joined = Add(gated, peaks)
    leaked = LeakyRelu<alpha = 0.2>(depthwise)
    both = Concat<axis = 1>(joined, leaked)
    means = AveragePool<kernel_shape = [3, 3]>(both)
    pooled = GlobalAveragePool(means)
    flat = Flatten(pooled)
    hidden = MatMul(flat, hidden_weights)
    logits = Gemm<transB = 1>(hidden, last_weights, last_bias)
    shares = Softmax(logits)
}"""
WEIGHTS = {
    "stem_filter": (8, 3, 3, 3),
    "stem_bias": (8,),
    "depthwise_filter": (8, 1, 3, 3),
    "hidden_weights": (16, 12),
    "last_weights": (10, 12),
    "last_bias": (10,),
}
# By form, operators that show that the quantizer has done its work.
FORMS = {
    "qdq": {"QuantizeLinear", "DequantizeLinear", "Conv"},
    "operators": {"QLinearConv", "QLinearMatMul", "QGemm", "QLinearAdd", "QLinearSoftmax"},
    "dynamic": {"DynamicQuantizeLinear", "ConvInteger", "MatMulInteger"},
}

# The instruction set is chosen once per process.
RUNNER = """
import pathlib, sys, numpy, relite
x = numpy.load(sys.argv[1])
for path in pathlib.Path(sys.argv[1]).parent.glob("*.quantized.onnx"):
    numpy.savez(path.with_suffix(f".{sys.argv[2]}.npz"), **relite.Model(path).run({"x": x}))
"""


class Samples(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.rest = iter([{"x": x}])

    def get_next(self):
        return next(self.rest, None)


def quantize(source, path, x, form, per_channel):
    # Without VNNI, ONNX Runtime is exact only for weights of 7 bits.
    options = {"per_channel": per_channel, "reduce_range": True}
    if form == "dynamic":
        weight_type = QuantType.QInt8 if per_channel else QuantType.QUInt8
        quantization.quantize_dynamic(source, path, weight_type=weight_type, **options)
    else:
        options["quant_format"] = QuantFormat.QDQ if form == "qdq" else QuantFormat.QOperator
        options["activation_type"] = QuantType.QInt8 if per_channel else QuantType.QUInt8
        quantization.quantize_static(source, path, Samples(x), **options)
    assert FORMS[form] <= {node.op_type for node in onnx.load(path).graph.node}


@pytest.fixture(scope="module")
def quantized(tmp_path_factory):
    """The file of an input, and by each model's path what ONNX Runtime makes of it."""
    folder, rng = tmp_path_factory.mktemp("quantized"), np.random.default_rng(0)
    model = onnx.parser.parse_model(NETWORK)
    for name, shape in WEIGHTS.items():
        array = rng.standard_normal(shape, np.float32) / 3
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, folder / "float.onnx")
    x = rng.standard_normal((4, 3, 12, 12), np.float32)
    np.save(folder / "x.npy", x)

    # Its rewrites would put operators that round elsewhere in place of those in the file.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    expected = {}
    for form in FORMS:
        for per_channel in False, True:
            path = folder / f"{form}_{per_channel}.quantized.onnx"
            quantize(folder / "float.onnx", path, x, form, per_channel)
            expected[path] = onnxruntime.InferenceSession(path, options).run(None, {"x": x})
    return folder / "x.npy", expected


def assert_same_codes(path, outputs, expected):
    # One step of a code is some 4e-3 of the range.
    for actual, wanted in zip(outputs.values(), expected, strict=True):
        atol = 1e-5 * np.abs(wanted).max()
        np.testing.assert_allclose(actual, wanted, 0, atol, err_msg=path.name, strict=True)


def test_the_reference_matches_onnxruntime(quantized):
    x, expected = quantized
    for path, wanted in expected.items():
        assert_same_codes(path, relite.Model(path, reference=True).run({"x": np.load(x)}), wanted)


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
def test_each_instruction_set_matches_onnxruntime(quantized, isa):
    x, expected = quantized
    environment = {**os.environ, "RELITE_ISA": isa}
    subprocess.run([sys.executable, "-c", RUNNER, x, isa], env=environment, check=True)
    for path, wanted in expected.items():
        with np.load(path.with_suffix(f".{isa}.npz")) as outputs:
            assert_same_codes(path, outputs, wanted)


@pytest.mark.skipif(not SHUFFLENET.is_dir(), reason="../shared/models is absent")
@pytest.mark.parametrize("reference", [True, False], ids=["reference", "optimized"])
def test_shufflenet(reference):
    x, stored = (
        onnx.numpy_helper.to_array(onnx.load_tensor(SHUFFLENET / f"test_data_set_0/{kind}_0.pb"))
        for kind in ("input", "output")
    )
    model = relite.Model(SHUFFLENET / "model.onnx", reference=reference)
    inputs = {model.inputs[0].name: x}
    (actual,) = model.run(inputs).values()
    # The stored scores are not exact: they are what ONNX Runtime gives on AVX2 without VNNI, where
    # it saturates pairs of products at 16 bits. This option makes it exact on every CPU.
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    (exact,) = onnxruntime.InferenceSession(SHUFFLENET / "model.onnx", options).run(None, inputs)
    np.testing.assert_array_equal(actual, exact, strict=True)
    assert actual.argmax() == stored.argmax()
