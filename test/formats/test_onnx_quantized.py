"""Quantized operators, code for code against NumPy's exact integers or against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
import relite
from onnx import TensorProto, helper

f32, i8, u8 = np.float32, np.int8, np.uint8
MS = "com.microsoft"
either_code = pytest.mark.parametrize("code", [u8, i8])


def codes(rng, dtype, *shape):
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def scales(rng, around, *shape):
    return np.asarray(rng.uniform(around / 2, around * 2, shape), f32)


def saturated(values, dtype):
    return np.clip(values, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


class Node:
    """A model of one node. An operand that is None is left out."""

    def __init__(self, name, *operands, version=21, outputs=1, **attributes):
        names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
        self.feeds = {name: np.asarray(x) for name, x in zip(names, operands, strict=True) if name}
        domain, _, name = name.rpartition("::")
        results = [f"y{i}" for i in range(outputs)]
        self.node = helper.make_node(name, names, results, domain=domain, **attributes)
        self.opsets = [helper.make_opsetid("", version), helper.make_opsetid(MS, 1)]

    def model(self, fed):
        ports, weights = [], []
        for name, array in self.feeds.items():
            if name in fed:
                dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
                ports.append(helper.make_tensor_value_info(name, dtype, [None] * array.ndim))
            else:
                weights.append(onnx.numpy_helper.from_array(array, name))
        results = [onnx.ValueInfoProto(name=name) for name in self.node.output]
        graph = helper.make_graph([self.node], "node", ports, results, weights)
        model = helper.make_model(graph, ir_version=10, opset_imports=self.opsets)
        return model.SerializeToString()

    def runs(self):
        """The outputs with every operand fed, and with all but the first as weights."""
        for fed in self.feeds, {"x0": self.feeds["x0"]}:
            for reference in False, True:
                yield relite.Model(self.model(fed), reference=reference).run(fed).values()

    def gives(self, *expected):
        for outputs in self.runs():
            for actual, wanted in zip(outputs, expected, strict=True):
                np.testing.assert_array_equal(actual, np.asarray(wanted), strict=True)

    def onnxruntime(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(self.model(self.feeds), options).run(None, self.feeds)

    def matches_onnxruntime(self):
        self.gives(*self.onnxruntime())

    def fails(self, pattern):
        with pytest.raises(relite.Error, match=pattern):
            next(self.runs())


def weights(rng, dtype, *shape):
    """Of 7 bits: without VNNI, ONNX Runtime saturates pairs of larger products."""
    return codes(rng, dtype, *shape) // 2


@pytest.mark.parametrize("code", [u8, i8, np.uint16, np.int16])
@pytest.mark.parametrize("scale", [0.5, -0.5])
def test_quantizing_rounds_ties_to_even_before_the_zero_point_and_saturates(code, scale):
    steps = f32(
        [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 300, -300, 7e4, -7e4, 3e30, -3e30, np.inf, -np.inf]
    )
    rounded = np.array([-2, -2, 0, 0, 2, 2, *steps[6:]])
    Node("QuantizeLinear", steps * f32(scale), f32(scale), code(3)).gives(
        saturated(rounded + 3, code)
    )


@either_code
@pytest.mark.parametrize(("domain", "version"), [("", 10), ("", 21), (f"{MS}::", 12)])
def test_near_ties_fall_as_in_float32(code, domain, version):
    scale = f32(0.0371)
    x = np.append((np.arange(-130, 130, dtype=f32) + f32(0.5)) * scale, f32(np.nan))
    assert (np.rint(x / scale) != np.rint(x.astype(float) / float(scale))).sum() > 50
    Node(f"{domain}QuantizeLinear", x, scale, code(5), version=version).matches_onnxruntime()
    all_codes = np.arange(256).astype(code)
    Node(
        f"{domain}DequantizeLinear", all_codes, -scale, code(5), version=version
    ).matches_onnxruntime()


@pytest.mark.parametrize("code", [u8, i8, np.int16])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((5,), {}),
        ((3,), {"axis": 0}),
        ((4,), {"axis": -1}),
        ((3, 3, 4), {"block_size": 2}),
        ((1, 5, 4), {"axis": 0, "block_size": 8}),
        ((3, 5, 2), {"axis": 2, "block_size": 3}),
    ],
)
def test_per_axis_and_blocked(rng, code, shape, attributes):
    scale, zero_point = scales(rng, 0.02, *shape), codes(rng, code, *shape)
    x = rng.standard_normal((3, 5, 4), f32)
    Node("QuantizeLinear", x, scale, zero_point, **attributes).matches_onnxruntime()
    y = codes(rng, code, 3, 5, 4)
    Node("DequantizeLinear", y, scale, zero_point, **attributes).matches_onnxruntime()


def test_types_and_precision():
    # The quotient is 2501.33. Here float16 steps by 2, and bfloat16 already rounds x to 7488.
    x, scale, to = np.float16([7504]), np.float16(3), {"output_dtype": TensorProto.INT16}
    Node("QuantizeLinear", x, scale, version=21, **to).gives(np.int16([2501]))
    Node("QuantizeLinear", x, scale, version=23, **to).gives(np.int16([2502]))
    for precision, expected in (TensorProto.FLOAT, 2501), (TensorProto.BFLOAT16, 2496):
        Node("QuantizeLinear", x, scale, version=23, precision=precision, **to).gives(
            np.int16([expected])
        )
    Node("QuantizeLinear", np.int32([5, 7, -3]), f32(2), version=13).gives(u8([2, 4, 0]))
    Node("DequantizeLinear", np.int32([2**31 - 1, -5]), f32(2)).gives(f32([2**32, -10]))
    # The difference does not fit float16, but the result does.
    wide = np.uint16([65535]), np.float16(0.25), np.uint16(1)
    Node("DequantizeLinear", *wide).gives(np.float16([16383.5]))
    Node("DequantizeLinear", *wide, version=23, output_dtype=TensorProto.FLOAT).gives(
        f32([16383.5])
    )


@pytest.mark.parametrize(
    "x", [[0, 0], [3, 3], [-3, -3], [-127.5, 127.5, 0.5, 1.5], [-0.5, 254.5], [1e-30, 2e-30], 2.5]
)
def test_dynamic_ranges(x):
    Node("DynamicQuantizeLinear", f32(x), outputs=3).matches_onnxruntime()


def test_empty_tensors():
    Node("DynamicQuantizeLinear", f32([]), outputs=3).gives(u8([]), f32(1), u8(0))
    Node("QuantizeLinear", np.zeros((0, 2), f32), f32([1, 2])).gives(np.zeros((0, 2), u8))
    a, b = np.zeros((2, 0), u8), np.zeros((0, 3), i8)
    Node("MatMulInteger", a, b, u8(3), i8(4)).gives(np.zeros((2, 3), np.int32))
    Node("QLinearMatMul", a, f32(1), u8(3), b, f32(1), i8(4), f32(1), u8(9)).gives(
        np.full((2, 3), u8(9))
    )


@pytest.mark.parametrize(
    ("a", "a_zero", "b", "b_zero"),
    [
        (u8(255), u8(0), i8(-128), i8(0)),
        (u8(255), u8(0), i8(-128), i8(127)),
        (u8(255), u8(0), u8(255), u8(0)),
        (i8(-128), i8(127), i8(-128), i8(127)),
        (i8(-128), i8(0), u8(0), u8(255)),
    ],
)
@pytest.mark.parametrize("depth", [2, 1001, 70001])
def test_extreme_sums_are_exact_and_wrap_at_32_bits(a, a_zero, b, b_zero, depth):
    total = np.int64(depth * (int(a) - int(a_zero)) * (int(b) - int(b_zero))).astype(np.int32)
    left, right = np.full((1, depth), a), np.full((depth, 1), b)
    Node("MatMulInteger", left, right, a_zero, b_zero).gives([[total]])
    Node("ConvInteger", left[..., None], right[None], a_zero, b_zero).gives([[[total]]])


@pytest.mark.parametrize(
    ("a_shape", "a_zero_shape", "b_shape", "b_zero_shape"),
    [
        ((4, 4), (4,), (4, 4), (4,)),
        ((2, 1, 3, 19), (2, 1, 3, 1), (4, 19, 5), (4, 1, 5)),
        ((19,), (1,), (2, 19, 5), (5,)),
        ((3, 19), (3,), (19,), ()),
        ((19,), (), (19,), ()),
    ],
)
def test_zero_points_per_row_and_column(rng, a_shape, a_zero_shape, b_shape, b_zero_shape):
    a, a_zero = codes(rng, u8, *a_shape), codes(rng, u8, *a_zero_shape)
    b, b_zero = codes(rng, i8, *b_shape), codes(rng, i8, *b_zero_shape)
    per_row = a_zero[:, None] if a.ndim == 2 else a_zero
    expected = (a.astype(np.int32) - per_row) @ (b.astype(np.int32) - b_zero)
    Node("MatMulInteger", a, b, a_zero, b_zero).gives(expected)


def test_requantizing_rounds_ties_to_even_before_the_zero_point_and_saturates():
    a, b = u8([[1], [3], [5], [255]]), i8([[1, -1, 100]])
    for scale in f32(0.5), f32(-0.5):
        expected = saturated(np.rint(a.astype(int) @ b * scale) + 7, u8)
        Node("QLinearMatMul", a, scale, u8(0), b, f32(1), i8(0), f32(1), u8(7)).gives(expected)


def test_padding_is_the_zero_point():
    x, filters = np.full((1, 1, 2, 2), u8(101)), np.ones((1, 1, 3, 3), u8)
    taps = np.int32([1, 2, 2, 1])
    Node("ConvInteger", x, filters, u8(100), pads=[2] * 4).gives(np.outer(taps, taps)[None, None])


@pytest.mark.parametrize(("code", "filter_code"), [(u8, i8), (u8, u8), (i8, i8)])
@pytest.mark.parametrize(
    ("image", "filters", "attributes"),
    [
        ((2, 3, 9, 8), (5, 3, 3, 3), {"pads": [1, 2, 0, 1], "strides": [2, 1]}),
        ((1, 6, 9, 8), (6, 1, 3, 3), {"group": 6, "dilations": [2, 2], "pads": [2] * 4}),
        ((2, 4, 11), (6, 2, 4), {"group": 2, "auto_pad": "SAME_LOWER", "strides": [2]}),
        ((1, 2, 4, 5, 3), (3, 2, 2, 3, 2), {"auto_pad": "SAME_UPPER"}),
    ],
)
def test_convolution(rng, code, filter_code, image, filters, attributes):
    x = codes(rng, code, *image), f32(0.02), codes(rng, code)
    w = weights(rng, filter_code, *filters), scales(rng, 0.01, filters[0]), filter_code(3)
    bias = rng.integers(-3000, 3000, filters[0], np.int32)
    y = f32(0.05), code(100)
    Node("QLinearConv", *x, *w, *y, bias, **attributes).matches_onnxruntime()


@either_code
def test_matrix_products(rng, code):
    a, a_scale, a_zero = codes(rng, code, 2, 40, 33), f32(0.02), codes(rng, code)
    b, b_scale, b_zero = weights(rng, i8, 33, 50), scales(rng, 0.01, 50), weights(rng, i8, 50)
    bias = rng.standard_normal(50, f32)
    Node(
        "QLinearMatMul", a, a_scale, a_zero, b, b_scale, b_zero, f32(0.1), code(90)
    ).matches_onnxruntime()
    Node(
        f"{MS}::MatMulIntegerToFloat", a, b, a_scale, b_scale, a_zero, b_zero, bias
    ).matches_onnxruntime()
    Node(f"{MS}::MatMulIntegerToFloat", a, b, b_scale, a_scale).matches_onnxruntime()
    for x in rng.standard_normal(a.shape, f32), np.zeros(a.shape, f32):
        Node(f"{MS}::DynamicQuantizeMatMul", x, b, b_scale, b_zero, bias).matches_onnxruntime()


@pytest.mark.parametrize(("trans_a", "trans_b"), [(0, 0), (0, 1), (1, 1)])
@pytest.mark.parametrize("bias_shape", [(7,), (7, 1), (7, 7)])
@pytest.mark.parametrize("result", [(), (f32(0.03), u8(120))], ids=["float", "codes"])
def test_gemm(rng, trans_a, trans_b, bias_shape, result):
    a = codes(rng, u8, 7, 7), f32(0.02), u8(131)
    b = weights(rng, i8, 7, 7), scales(rng, 0.01, 7), weights(rng, i8, 7)
    bias = rng.integers(-3000, 3000, bias_shape, np.int32)
    attributes = {"transA": trans_a, "transB": trans_b, "alpha": 0.7}
    Node(f"{MS}::QGemm", *a, *b, bias, *result, **attributes).matches_onnxruntime()


@either_code
@pytest.mark.parametrize("name", ["QLinearAdd", "QLinearMul"])
@pytest.mark.parametrize("scale", [(0.5, 0.25, 1), (0.1, 0.3, 0.2), (0.03, -0.07, 0.06)])
def test_every_pair_of_codes(code, name, scale):
    a, b = np.indices((256, 256)).astype(code)
    a_scale, b_scale, y_scale = f32(scale)
    operands = a, a_scale, code(101), b[0], b_scale, code(77), y_scale, code(33)
    Node(f"{MS}::{name}", *operands).matches_onnxruntime()


@either_code
def test_activations(code):
    x = np.arange(256).astype(code), f32(0.05), code(100)
    Node(f"{MS}::QLinearSigmoid", *x, f32(1 / 256), None).matches_onnxruntime()
    Node(f"{MS}::QLinearLeakyRelu", *x, f32(0.025), code(9), alpha=0.25).matches_onnxruntime()


@either_code
@pytest.mark.parametrize(("opset", "axis"), [(13, -1), (13, 1), (11, 1)])
@pytest.mark.parametrize("steps", [255, 256])
def test_softmax(rng, code, opset, axis, steps):
    x = codes(rng, code, 3, 5, 4), f32(0.02), code(7)
    y = f32(1 / steps), code(np.iinfo(code).min)
    Node(f"{MS}::QLinearSoftmax", *x, *y, opset=opset, axis=axis).matches_onnxruntime()


@either_code
def test_concatenation_and_selection(rng, code):
    y = f32(0.2), code(11)
    same, other = (codes(rng, code, 4, 9), *y), (codes(rng, code, 4, 9), f32(0.1), code(50))
    Node(f"{MS}::QLinearConcat", *y, *same, *other, *same, axis=-1).matches_onnxruntime()
    Node(f"{MS}::QLinearWhere", rng.random((4, 9)) < 0.5, *same, *other, *y).matches_onnxruntime()


@either_code
@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"kernel_shape": [2, 2], "strides": [2, 2]},
        {"kernel_shape": [3, 2], "pads": [1, 1, 1, 0]},
        {"kernel_shape": [3, 2], "pads": [1, 1, 1, 0], "count_include_pad": 1},
        {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1},
        {"kernel_shape": [4, 4]},
    ],
)
def test_mean_pools(rng, code, channels_last, attributes):
    name = "QLinearAveragePool" if attributes else "QLinearGlobalAveragePool"
    # With equal scales, many means are ties.
    x = codes(rng, code, *((2, 4, 4, 40) if channels_last else (2, 40, 4, 4))), f32(0.1), code(20)
    Node(
        f"{MS}::{name}", *x, f32(0.1), code(33), channels_last=channels_last, **attributes
    ).matches_onnxruntime()


@pytest.mark.parametrize("per_column", [(), (24,)])
@pytest.mark.parametrize("cached", [False, True])
def test_attention(rng, per_column, cached):
    factors = codes(rng, u8, 2, 5, 8), weights(rng, i8, 8, 24), rng.standard_normal(24, f32)
    scale = f32(0.01), scales(rng, 0.01, *per_column)
    zero_points = u8(120), weights(rng, i8, *per_column)
    past = rng.standard_normal((2, 2, 2, 3, 4), f32) if cached else None
    operands = *factors, *scale, np.int32([5, 3]), *zero_points, past
    attributes = {"num_heads": 2, "unidirectional": int(cached)}
    node = Node(f"{MS}::QAttention", *operands, outputs=1 + cached, **attributes)
    expected = node.onnxruntime()
    for outputs in node.runs():
        for actual, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-5, strict=True)


def test_refusals():
    x, a = np.zeros((2, 3), f32), np.zeros((3, 3), u8)
    Node("QuantizeLinear", x, f32(1), output_dtype=TensorProto.INT4).fails("int4")
    Node("QuantizeLinear", x, f32(1), output_dtype=TensorProto.FLOAT8E5M2).fails("float8e5m2")
    Node("QuantizeLinear", x, f32(1), u8(0), output_dtype=TensorProto.INT8).fails("must be int8")
    Node("QuantizeLinear", x, f32([1, 2])).fails(r"shape \[3\]")
    Node("QuantizeLinear", x, f32([1, 2]), axis=2).fails("axis")
    Node("DequantizeLinear", a, np.ones((3, 3), f32), block_size=2).fails(r"shape \[3, 2\]")
    Node("DequantizeLinear", a, f32(1), block_size=-1).fails("block_size")
    Node("MatMulInteger", a, a, u8([1, 2])).fails("does not broadcast")
    Node("MatMulInteger", x, a).fails("int8 or uint8")
    Node("ConvInteger", a[None], a[..., None], u8([1, 2, 3])).fails("does not broadcast")
    Node(f"{MS}::QLinearAdd", a, f32([1, 2]), None, a, f32(1), None, f32(1)).fails("single value")
