"""What the node tests leave out: older opsets, refusals, invalid graphs and real files."""

import numpy as np
import onnx
import onnxruntime
import pytest
import relite

both_paths = pytest.mark.parametrize("reference", [True, False], ids=["reference", "optimized"])


def parse(opset, body, weights="", x="float[2, 3, 4] x", y="float[] y"):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "example": 1]>'
    weights = f"<{weights}>" if weights else ""
    return onnx.parser.parse_model(f"{header} model ({x}) => ({y}) {weights} {{ {body} }}")


def assert_matches_onnxruntime(model_bytes, inputs, reference):
    expected = onnxruntime.InferenceSession(model_bytes).run(None, inputs)
    actual = relite.Model(model_bytes, threads=1, reference=reference).run(inputs)
    for got, wanted in zip(actual.values(), expected, strict=True):
        atol = 1e-5 * np.abs(wanted).max()
        np.testing.assert_allclose(got, wanted, rtol=0, atol=atol, strict=True)


def error_of(model):
    with pytest.raises(relite.Error) as caught:
        relite.Model(model.SerializeToString())
    return caught.value.code, str(caught.value)


ONE_TO_TWELVE = "{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}"
PER_SAMPLE = "float[3, 4] s = " + ONE_TO_TWELVE
FILTER = "float[3, 1, 4] w = " + ONE_TO_TWELVE


@both_paths
@pytest.mark.parametrize(
    ("opset", "body", "weights"),
    [
        (11, "y = Softmax(x)", ""),
        (11, "y = LogSoftmax<axis = 0>(x)", ""),
        (12, "y = Softmax<axis = 2>(x)", ""),
        (13, "y = Softmax<axis = 1>(x)", ""),
        (7, "y = Clip<min = -0.5>(x)", ""),
        (10, "y = Clip<min = -0.5, max = 0.25>(x)", ""),
        (11, 'y = Clip(x, "", high)', "float high = {0.25}"),
        (9, "y = Slice<starts = [1, -3], ends = [100, -1], axes = [1, 2]>(x)", ""),
        (9, "y = Slice<starts = [1], ends = [2]>(x)", ""),
        (11, "a, y = Split<axis = -1, split = [1, 3]>(x)", ""),
        (11, "a = Unsqueeze<axes = [0, -1]>(x) y = Squeeze<axes = [-1]>(a)", ""),
        (11, "y = ReduceSum<axes = [0, -1], keepdims = 0>(x)", ""),
        (17, "y = ReduceMean<axes = [1]>(x)", ""),
        (17, "y = ReduceLogSumExp<axes = [1], keepdims = 0>(x)", ""),
        (18, "y = ReduceSumSquare<noop_with_empty_axes = 1>(x)", ""),
        (10, "y, mask = Dropout<ratio = 0.5>(x)", ""),
        (10, "y, indices = MaxPool<kernel_shape = [2]>(x)", ""),
        (7, "y = BatchNormalization<spatial = 0>(x, s, s, s, s)", PER_SAMPLE),
        (9, "y = BatchNormalization(x, s, s, s, s)", "float[3] s = {1, 2, 3}"),
        (13, "y = MatMul(x, v)", "float[4] v = {1, 2, 3, 4}"),
        (13, "y = MatMul(v, x)", "float[3] v = {1, 2, 3}"),
        (13, "c = Cast<to = 1>(k) y = Mul(x, c)", "int16[4] k = {-300, -1, 2, 300}"),
        (13, "c = Cast<to = 1>(k) y = Mul(x, c)", "uint32[4] k = {4000000000, 1, 2, 3}"),
        (13, "c = Cast<to = 1>(k) y = Mul(x, c)", "bool[4] k = {1, 0, 0, 1}"),
        (10, "y = Resize(x, s)", "float[3] s = {1, 1, 2.5}"),
        (11, "y = Resize(x, none, none, n)", "float[0] none = {}, int64[3] n = {2, 5, 3}"),
        (17, "y = LayerNormalization<axis = 1>(x, s, s)", PER_SAMPLE),
        (17, "y = LayerNormalization(x, s, s)", "float[1, 3, 4] s = " + ONE_TO_TWELVE),
        (11, "y = ConvTranspose<strides = [2], output_shape = [9]>(x, w)", FILTER),
        (11, 'y = ConvTranspose<strides = [3], auto_pad = "SAME_UPPER">(x, w)', FILTER),
        (11, 'y = ConvTranspose<strides = [3], auto_pad = "SAME_LOWER">(x, w)', FILTER),
    ],
)
def test_each_opset_keeps_its_meaning(opset, body, weights, reference):
    x = np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)
    assert_matches_onnxruntime(parse(opset, body, weights).SerializeToString(), {"x": x}, reference)


@pytest.mark.parametrize(
    ("opset", "body", "reason"),
    [
        (17, "y = Relu<slope = 2>(x)", '"Relu" x1 (attribute "slope")'),
        (17, "y = Relu(x, x)", '"Relu" x1 (input 1)'),
        (17, "y = ReduceSum<axes = [1]>(x)", 'attribute "axes"'),
        (17, 'y = MaxPool<kernel_shape = [2], auto_pad = "ODD">(x)', 'auto_pad = "ODD"'),
        (17, "y = MaxPool<kernel_shape = [2], ceil_mode = 2>(x)", "ceil_mode = 2"),
        (17, "a, y = Relu(x)", "a use of output 1"),
        (20, 'y = Gelu<approximate = "fast">(x)', 'approximate = "fast"'),
        (19, "a = Cast<to = 17>(x) y = Cast<to = 1>(a)", "element type float8e4m3fn"),
        (6, "y = Add(x, x)", '"Add" x1 (its definition before opset 7)'),
        (99, "y = Relu(x)", "an opset after 29"),
    ],
)
def test_refuses_what_it_cannot_express(opset, body, reason):
    code, message = error_of(parse(opset, body))
    assert code == "unsupported"
    assert reason in message


def test_one_error_lists_every_unsupported_operator():
    body = """a = Odd(x) b = Relu(a) c = Odd(b) d = example.Relu(c) e = Relu<odd = 1>(x)
        y = If(e) <then_branch = t() => (float[] p) { p = Inner(d) },
                   else_branch = e() => (float[] q) { q = Neg(d) }>"""
    code, message = error_of(parse(17, body))
    assert code == "unsupported"
    assert message.split(": ", 1)[1].split("; ") == [
        '"Inner" x1 from "ai.onnx" opset 17',
        '"Odd" x2 from "ai.onnx" opset 17',
        '"Relu" x1 (attribute "odd") from "ai.onnx" opset 17',
        '"example::Relu" x1 from "example" opset 1',
    ]


@pytest.mark.parametrize(("opset", "ir_version"), [(1, 3), (6, 3), (17, 99)])
def test_versions_alone_are_no_reason_to_refuse(opset, ir_version):
    model = parse(opset, "y = Relu(x)", x="float[2] x")
    model.ir_version = ir_version
    y = relite.Model(model.SerializeToString()).run({"x": np.float32([-1, 2])})["y"]
    assert y.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("body", "weights", "cause"),
    [
        ("y = Add(x, nothing)", "", '"nothing" is read before'),
        ("y = Relu(x) y = Neg(x)", "", '"y" is defined twice'),
        ("y = Add(x, w)", "float[5] w = {1, 2, 3, 4, 5}", 'Add "y"'),
        ("y = Add(x, w)", "float[4] w = {1, 2}", 'initializer "w"'),
        ("y = Add(x, w)", "float[4000000000, 4000000000] w = {1}", "overflows"),
        ("y = Concat(x, x)", "", "axis is missing"),
        ("y = Softmax<axis = 1.5>(x)", "", "wrong type"),
        ("y = Shape(x)", "", "declared as float32"),
    ],
)
def test_invalid_graphs_name_the_place(body, weights, cause):
    code, message = error_of(parse(17, body, weights))
    assert code == "invalid_model"
    assert cause in message


def test_an_initializer_listed_as_an_input_is_a_constant():
    model = parse(9, "y = Add(x, w)", "float[1] w = {2}", x="float[1] x, float[1] w")
    loaded = relite.Model(model.SerializeToString())
    assert [port.name for port in loaded.inputs] == ["x"]
    assert loaded.run({"x": np.float32([1])})["y"] == 3


def test_declared_extents_are_enforced():
    model = relite.Model(parse(17, "y = Relu(x)", x="float[N, 3] x").SerializeToString())
    assert model.run({"x": np.ones((5, 3), np.float32)})["y"].shape == (5, 3)
    with pytest.raises(relite.Error):
        model.run({"x": np.ones((5, 4), np.float32)})
