"""What the standard added or corrected after onnx 1.22, against NumPy and its own examples."""

import numpy as np
import onnx
import pytest

from test.formats.one_node import Node

F32, U8 = np.float32, np.uint8


def test_opsets_load_up_to_the_newest(floats):
    x = floats(3)
    for opset in (28, 29):
        Node("Neg", [x], opset=opset).check([-x])
    Node("Neg", [x], opset=30).fails("unsupported", "an opset after 29")


def test_refuses_by_name(floats):
    packed = Node("DequantizePacked", [np.zeros(18, U8)], opset=29, format="gguf:q4_0", shape=[32])
    packed.fails("unsupported", "DequantizePacked")
    Node("Cast", [floats(2)], opset=28, to=27).fails("unsupported", "float6e2m3")
    heads = {"q_num_heads": 1, "kv_num_heads": 1, "update_rule": "linear"}
    every_state = Node("LinearAttention", [floats(1, 2, 3)] * 3, list("yst"), 29, **heads)
    every_state.fails("unsupported", "a use of output 2")


def test_exponentials_keep_small_values():
    x = F32([1e-8, -1e-8, 0.5, -1, np.inf, np.nan] * 3)
    with np.errstate(divide="ignore"):
        for name, function in {"Expm1": np.expm1, "Log1p": np.log1p}.items():
            for reference in (True, False):
                (y,) = Node(name, [x], opset=29).run(reference=reference)
                np.testing.assert_allclose(y, function(x), rtol=1e-6)


def test_gated_activations(floats):
    a, b = floats(2, 19), floats(2, 19)
    Node("SwiGLU", [a, b], opset=28).check([a / (1 + np.exp(-a)) * b])
    Node("SwiGLU", [a, b], opset=28, alpha=2.0).check([a / (1 + np.exp(-2 * a)) * b])
    for form in ("none", "tanh"):
        (gate,) = Node("Gelu", [a], approximate=form).by_onnxruntime()
        Node("GeGLU", [a, b], opset=29, approximate=form).check([gate * b])
    Node("SwiGLU", [a, b[:1]], opset=28).fails("invalid_model", "does not suit", fixed=True)


def test_floored_remainder_of_floats_has_the_divisors_sign():
    x, y = F32([5, -5, 5, 0, -0.0, 4, -3]), F32([3, 3, -3, -2, 2, -2, np.inf])
    (rest,) = Node("Mod", [x, y], opset=28).run()
    assert rest.tobytes() == F32([2, 1, -1, -0.0, 0, -0.0, np.inf]).tobytes()


def test_signed_shifts():
    x, counts = np.int8([-8, -8, 5, -8, 64]), np.int8([1, 8, 8, -1, 1])
    for direction, y in {"RIGHT": [-4, -1, 0, -1, 32], "LEFT": [-16, 0, 0, 0, -128]}.items():
        Node("BitShift", [x, counts], opset=28, direction=direction).check([np.int8(y)])


def test_hamming_window_changed_its_coefficients():
    size = [np.array(9)]
    cosine = np.cos(np.linspace(0, 2 * np.pi, 9, dtype=F32))
    Node("HammingWindow", size, opset=28, periodic=0).check([25 / 46 - 21 / 46 * cosine])
    Node("HammingWindow", size, opset=29, periodic=0).check([np.hamming(9).astype(F32)])
    Node("HammingWindow", size, opset=29, periodic=0, alpha=1.0, beta=2.0).check([1 - 2 * cosine])


def test_new_attributes_need_their_opset(floats):
    x = floats(2, 3, 4, 6)
    centred = x - x.mean((0, 2, 3), keepdims=True)
    normalized = centred / (x.std((0, 2, 3), keepdims=True) + 0.5)
    stacked = x.reshape(2, 3, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4).reshape(2, 12, 2, 3)
    for name, opset, attributes, y in [
        ("MeanVarianceNormalization", 29, {"epsilon": 0.5}, normalized),
        ("SpaceToDepth", 28, {"blocksize": 2, "mode": "CRD"}, stacked),
    ]:
        Node(name, [x], opset=opset, **attributes).check([y])
        Node(name, [x], opset=opset - 1, **attributes).fails("unsupported", "attribute")


@pytest.mark.parametrize("shape", [(5,), (3, 5), (2, 3, 5)])
@pytest.mark.parametrize("transposed", [0, 1])
def test_gemm_of_any_rank(floats, shape, transposed):
    a, b, c = floats(*shape), floats(4, 5), floats(4)
    stored = a.swapaxes(-1, -2) if transposed and a.ndim > 1 else a
    node = Node("Gemm", [stored, b, c], opset=29, transA=transposed, transB=1, alpha=2.0)
    node.check([2 * a @ b.T + c])


def test_grouped_products(floats):
    x, weights, bias = floats(3, 5), floats(4, 5, 2), floats(4, 2)
    groups = np.int32([[3, 0], [1, 1], [0, 3]])
    weights[2] = np.nan
    y = np.einsum("mk,mskn->msn", x, weights[groups])
    Node("GroupedMatMul", [x, weights, groups], opset=29).check([y])
    transposed = Node("GroupedMatMul", [x, weights.mT, groups, bias], opset=29, transB=1)
    transposed.check([y + bias[groups]])
    Node("GroupedMatMul", [x, weights, groups + 1], opset=29).fails("invalid_argument", "4")


@pytest.mark.parametrize("length", [0, 1, 2, 5, 8, 37])
def test_cumulative_log_sum_exp(floats, length):
    x = floats(4, length) * F32([[1], [1000], [1], [1]])
    x[2, :2] = -np.inf
    x[3, 1:2], x[3, 4:5] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        y = np.logaddexp.accumulate(x, axis=1)
    Node("LogCumSumExp", [x], opset=29, axis=-1).check([y])
    Node("LogCumSumExp", [x.T], opset=29).check([y.T])


@pytest.mark.parametrize("dtype", [F32, np.int8, np.int64, np.uint64])
def test_scatter_takes_means(dtype):
    big = 100 if dtype == F32 else int(np.iinfo(dtype).max)
    low = 2 if dtype == np.uint64 else -2
    x, updates = np.array([big, low, 7], dtype), np.array([big, 1, big - 1], dtype)
    sums, counts = np.array([3 * big - 1, low + 1, 7], object), [3, 2, 1]
    y = (sums / counts if dtype == F32 else sums // counts).astype(dtype)
    at = np.int32([0, -2, 0])
    for name, indices in {"ScatterElements": at, "ScatterND": at[:, None]}.items():
        node = Node(name, [x, indices, updates], opset=29, reduction="mean")
        node.check([y], tolerance=1e-6 if dtype == F32 else 0)
        assert dtype == F32 or node.run()[0].tolist() == y.tolist()


@pytest.mark.parametrize("word", [U8, np.uint32])
@pytest.mark.parametrize(("radix", "size"), [(2, 1), (8, 1), (16, 1), (256, 1), (3, 5), (7, 22)])
def test_packed_codes(rng, word, radix, size):
    codes = rng.integers(0, radix, (2, 29), U8)
    group_bits, word_bits = (radix**size - 1).bit_length(), 8 * np.dtype(word).itemsize
    bits = -(-29 // size) * group_bits

    def packed(row):
        stream = sum(
            int(code) * radix ** (i % size) << i // size * group_bits for i, code in enumerate(row)
        )
        return [stream >> at & (1 << word_bits) - 1 for at in range(0, bits, word_bits)]

    words = np.array([packed(row) for row in codes], word)
    form = {"bits": group_bits} if size == 1 else {"radix": radix, "group_size": size}
    stored = onnx.helper.np_dtype_to_tensor_dtype(words.dtype)
    Node("Pack", [codes], opset=29, output_type=stored, **form).check([words], 0)
    Node("Pack", [codes.T], opset=29, output_type=stored, axis=0, **form).check([words.T], 0)
    Node("Unpack", [words.T, np.array(29)], opset=29, axis=0, **form).check([codes.T], 0)
    Node("Unpack", [words, np.array(99)], opset=29, **form).fails("invalid_argument", "99")


def test_packing_checks_its_attributes():
    codes = [np.zeros(4, U8)]
    Node("Pack", codes, opset=29, bits=9).fails("invalid_model", "9 bits")
    Node("Pack", codes, opset=29, bits=2, radix=3).fails("unsupported", "radix")
    Node("Pack", codes, opset=29, radix=3, group_size=2**60).fails("invalid_model", "overflow")


@pytest.mark.parametrize("length", [0, 1, 9])
def test_dilated_causal_convolution(floats, length):
    x, weights, state = floats(2, 3, length), floats(3, 1, 3), floats(2, 3, 4)
    joined = np.concatenate([state, x], 2)
    y = sum(weights[:, :, tap] * joined[..., 2 * tap : 2 * tap + length] for tap in range(3))
    node = Node("CausalConvWithState", [x, weights, None, state], list("ys"), 29, dilation=2)
    for actual, expected in zip(node.run(), [y, joined[..., length:]], strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6, strict=True)


def test_linear_attention_shares_keys_among_value_heads(floats):
    query, key, rest = floats(2, 5, 6), floats(2, 5, 6), [floats(2, 5, 8), None]
    rest += [floats(2, 5, 4), floats(2, 5, 4)]
    repeated = [x.reshape(2, 5, 2, 3).repeat(2, 2).reshape(2, 5, 12) for x in (query, key)]

    def node(inputs, opset, heads, **more):
        more.update(q_num_heads=heads, kv_num_heads=heads)
        return Node("LinearAttention", inputs + rest, list("ys"), opset, **more)

    node([query, key], 29, 2, v_num_heads=4).check(node(repeated, 27, 4).by_standard())
    node([query, key], 29, 2, v_num_heads=3).fails("invalid_model", "3 value heads")


@pytest.mark.parametrize(
    ("causal", "left", "right"), [(1, -1, -1), (1, 1, -1), (0, 0, 2), (0, -1, 0), (0, -1, -1)]
)
@pytest.mark.parametrize("cache", ["none", "past", "lengths"])
def test_attention_windows_and_queries_that_see_nothing(floats, rng, causal, left, right, cache):
    query, key, value = floats(2, 2, 4, 8), floats(2, 2, 7, 8), floats(2, 2, 7, 8)
    mask = rng.random((4, 7)) < 0.8
    mask[2] = False
    inputs, first, lengths = [query, key, value, mask], 0, 7
    if cache == "past":
        first = 3
        inputs = [query, key[:, :, 3:], value[:, :, 3:], mask, key[:, :, :3], value[:, :, :3]]
    elif cache == "lengths":
        lengths = np.array([6, 3]).reshape(2, 1, 1, 1)
        inputs, first = [*inputs, None, None, lengths.ravel()], lengths - 4
    ahead = np.arange(7) - (np.arange(4)[:, None] + first)
    seen = mask & (np.arange(7) < lengths)
    seen = seen & ((ahead <= 0) | (not causal)) & ((ahead >= -left) | (left < 0))
    seen = seen & ((ahead <= right) | (right < 0))
    powers = np.exp(query @ key.mT * 8**-0.5) * seen
    weights = powers / np.maximum(powers.sum(-1, keepdims=True), 1e-30)

    form = {"is_causal": causal, "left_window_size": left, "right_window_size": right}
    Node("Attention", inputs, opset=25, **form).check([weights @ value])
    shown = Node("Attention", inputs, ["y", "", "", "w"], 25, qk_matmul_output_mode=3, **form)
    shown.check([weights @ value, weights])


def test_newer_files_resize_and_unpool_as_onnx_runtime_does(floats):
    corners = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    places = np.array([[[[6, 8], [16, 18]]]])
    for name, inputs, attributes in [
        ("Resize", [floats(1, 1, 7, 9), None, F32([1, 1, 0.6, 1.5])], corners),
        (
            "MaxUnpool",
            [floats(1, 1, 2, 2), places, np.array([1, 1, 5, 5])],
            {"kernel_shape": [2, 2], "strides": [2, 2]},
        ),
    ]:
        expected = Node(name, inputs, **attributes).by_onnxruntime()
        Node(name, inputs, opset=28, **attributes).check(expected)
