"""Recurrent layers, attention and ONNX Runtime's fused operators, against ONNX Runtime."""

import numpy as np
import onnx
import onnx.reference
import onnxruntime
import pytest
import relite

from test.formats.one_node import Node, assert_close, session


def ints(*values):
    return np.array(values, np.int32)


GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def layer(floats, cell, directions=1, steps=5):
    """Every input of a layer with 3 samples, 4 features and 6 units, and its outputs' names."""
    width = 6 * GATES[cell]
    inputs = [
        floats(steps, 3, 4),
        floats(directions, width, 4),
        floats(directions, width, 6),
        floats(directions, 2 * width),
        ints(steps, 0, steps // 2),
        floats(directions, 3, 6),
    ]
    if cell != "LSTM":
        return inputs, ["y", "h"]
    return [*inputs, floats(directions, 3, 6), floats(directions, 18)], ["y", "h", "c"]


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("cell", "attributes"),
    [
        ("RNN", {}),
        ("RNN", {"clip": 0.4}),
        ("GRU", {"opset": 7}),
        ("GRU", {"clip": 0.4}),
        ("GRU", {"linear_before_reset": 1}),
        ("LSTM", {"opset": 7}),
        ("LSTM", {"clip": 0.4}),
        ("LSTM", {"input_forget": 1}),
    ],
)
def test_recurrent_layers_in_both_layouts(floats, cell, attributes, direction):
    inputs, outputs = layer(floats, cell, 1 + (direction == "bidirectional"))
    attributes = {**attributes, "direction": direction, "hidden_size": 6}
    node = Node(cell, inputs, outputs, **attributes)
    node.check()

    y, *states = node.by_onnxruntime()
    swapped = [x.swapaxes(0, 1) if i in (0, 5, 6) else x for i, x in enumerate(inputs)]
    Node(cell, swapped, outputs, **{**attributes, "layout": 1, "opset": 14}).check(
        [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    )


@pytest.mark.parametrize(
    ("cell", "names", "alphas", "betas"),
    [
        ("LSTM", "HardSigmoid Softsign Elu Sigmoid ScaledTanh LeakyRelu", [3, 7, 9, 2], [4, 6]),
        ("GRU", "Sigmoid Affine HardSigmoid ThresholdedRelu", [2, 1, 3], [1, 4]),
        ("RNN", "Softplus Relu", [], []),
    ],
)
def test_activations_take_their_parameters_in_turn(floats, cell, names, alphas, betas):
    lists = {"activation_alpha": alphas, "activation_beta": betas}
    parameters = {name: [x / 10 for x in tenths] for name, tenths in lists.items() if tenths}
    attributes = {"activations": names.split(), "direction": "bidirectional", "hidden_size": 6}
    Node(cell, *layer(floats, cell, 2), **attributes, **parameters).check()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 1e-3), (np.float64, 1e-5)])
def test_lstm_in_other_types(floats, dtype, tolerance):
    inputs, outputs = layer(lambda *shape: floats(*shape).astype(np.float16), "LSTM")

    def in_type(dtype):
        cast = [x.astype(dtype) if x.dtype.kind == "f" else x for x in inputs]
        return Node("LSTM", cast, outputs, hidden_size=6)

    expected = [y.astype(dtype) for y in in_type(np.float32).by_onnxruntime()]
    in_type(dtype).check(expected, tolerance)


def test_a_layer_without_steps(floats):
    expected = [np.zeros((0, 1, 3, 6), np.float32), np.zeros((1, 3, 6), np.float32)]
    Node("GRU", *layer(floats, "GRU", steps=0)).check(expected)


def test_bad_layers(floats):
    inputs, _ = layer(floats, "GRU")
    Node("GRU", inputs, direction="up").fails("unsupported", "direction")
    Node("GRU", inputs, activations=["Sigmoid", "Mish"]).fails("unsupported", "Mish")
    Node("GRU", inputs, activations=["Tanh"]).fails("invalid_model", "2 activations")
    Node("LSTM", inputs).fails("invalid_argument", "weights")
    for length in (-1, 6):
        Node("GRU", [*inputs[:4], ints(1, length, 1)]).fails("invalid_argument", "length")


@pytest.mark.parametrize("stage", range(4))
def test_attention_with_grouped_heads_and_a_cache(floats, stage):
    inputs = [floats(2, 3, 24), floats(2, 3, 8), floats(2, 3, 10), floats(2, 1, 3, 7)]
    inputs += [floats(2, 2, 4, 4), floats(2, 2, 4, 5)]
    attributes = {"q_num_heads": 6, "kv_num_heads": 2, "is_causal": 1, "softcap": 0.5}
    node = Node("Attention", inputs, list("ykvs"), 23, qk_matmul_output_mode=stage, **attributes)
    expected = node.by_standard()
    if stage == 0:
        # The standard's reference, unlike its text and its function, caps these too.
        expected[3] = np.arctanh(expected[3].astype(np.float64) / 0.5).astype(np.float32) * 0.5
    node.check(expected)


def test_attention_with_a_short_mask_and_key_lengths(floats):
    mask = np.tile([[True, False, True], [True, True, False]], (2, 1, 1, 1))
    inputs = [floats(2, 2, 2, 4), floats(2, 2, 5, 4), floats(2, 2, 5, 4), mask, None, None]
    node = Node("Attention", [*inputs, np.array([5, 2])], opset=24)
    node.check(node.by_standard())


def test_attention_without_queries_or_past(floats):
    key, past = floats(2, 2, 3, 4), floats(2, 2, 0, 4)
    inputs = [floats(2, 4, 0, 4), key, key, None, past, past]
    Node("Attention", inputs, list("ykv"), 23, is_causal=1).check([floats(2, 4, 0, 4), key, key])


def test_half_precision_sums_do_not_overflow():
    x = np.full((1, 1, 2, 64), 300, np.float16)
    Node("Attention", [x, x, x], opset=23).check([x])
    Node("RMSNormalization", [x, np.ones(64, np.float16)], opset=23).check([np.ones_like(x)])


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(("shape", "rotated"), [((2, 3, 16), 4), ((2, 2, 3, 8), 0)])
def test_rotary_embedding(floats, shape, rotated, interleaved):
    tables = [floats(9, rotated // 2 or 4) for _ in range(2)]
    attributes = {"num_heads": 2, "rotary_embedding_dim": rotated, "interleaved": interleaved}

    def at(*last):
        positions = np.array([[0, 1, 2], last])
        return Node("RotaryEmbedding", [floats(*shape), *tables, positions], opset=23, **attributes)

    at(8, 4, 4).check()
    at(8, 9, 4).fails("invalid_argument", "9")


def test_linear_attention_resumes_from_its_state(floats):
    query, key, value, decay, rate = (floats(2, 5, width) for width in (12, 6, 8, 2, 1))

    def over(steps, state):
        inputs = [x[:, steps] for x in (query, key, value, decay, rate)]
        inputs.insert(3, state)
        return Node("LinearAttention", inputs, list("ys"), 27, q_num_heads=4, kv_num_heads=2)

    y, last = over(slice(0, 5), None).by_standard()
    _, state = over(slice(0, 2), None).run()
    over(slice(2, 5), state).check([y[:, 2:], last])
    over(slice(0, 0), state).check([y[:, :0], state])
    over(slice(2, 5), state[:, :1]).fails("invalid_argument", "state")


def test_causal_convolution_resumes_from_its_state(floats):
    x, weights = floats(2, 3, 6), [floats(3, 1, 4), floats(3)]

    def over(steps, state):
        return Node("CausalConvWithState", [x[..., steps], *weights, state], list("ys"), 27)

    y, last = over(slice(0, 6), None).by_standard()
    _, state = over(slice(0, 2), None).run()
    for reference in (True, False):
        assert_close(over(slice(2, 6), state).run(reference=reference), [y[..., 2:], last])
    over(slice(2, 6), state[..., 1:]).fails("invalid_model", "reshape", fixed=True)
    over(slice(2, 6), state).fails("unsupported", "number of channels")


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize("shape", [(30,), (3, 20), (2, 0)])
def test_ngrams(rng, mode, shape):
    Node(
        "TfIdfVectorizer",
        [rng.integers(0, 3, shape) << 33],
        mode=mode,
        min_gram_length=1,
        max_gram_length=3,
        max_skip_count=2,
        pool_int64s=[token << 33 for token in (2, 0, 1, 1, 0, 2, 2, 1, 0)],
        ngram_counts=[0, 2, 6],
        ngram_indexes=[3, 0, 4, 1, 2],
        weights=[0.5, 2.0, 3.0, 5.0, 7.0],
    ).check()


def key_masks(keys):
    """Masks for 2 samples and 3 queries, in which the first key always counts."""
    pattern = (np.arange(6 * keys).reshape(2, 3, keys) % 4 != 1).astype(np.int32)
    pattern[..., 0] = 1
    return {
        "none": None,
        "ends": ints(keys, 2),
        "ends_and_starts": ints(keys, keys - 1, 1, 0),
        "ends_and_offsets": ints(keys, 2, 0, 3, 6, 0, keys, 2 * keys),
        "per_key": pattern[:, 1],
        "per_query": pattern,
    }


@pytest.mark.parametrize("mask", key_masks(3))
@pytest.mark.parametrize(("past", "unidirectional"), [(0, 0), (0, 1), (2, 1)])
def test_microsoft_attention(floats, mask, past, unidirectional):
    inputs = [floats(2, 3, 5), floats(5, 24), floats(24), key_masks(past + 3)[mask]]
    inputs += [floats(2, 2, 2, past, 4)] if past else [None, floats(1, 2, 3, 3)]
    name = "com.microsoft::Attention"
    Node(name, inputs, ["y", "present"], num_heads=2, unidirectional=unidirectional).check()


def test_microsoft_attention_attributes(floats):
    inputs = [floats(2, 3, 5), floats(5, 22), floats(22), ints(3, 1)]
    attributes = {"qkv_hidden_sizes": [8, 8, 6], "scale": 0.7, "mask_filter_value": -1.5}
    Node("com.microsoft::Attention", inputs, num_heads=2, **attributes).check()


def test_microsoft_attention_cuts_a_mask_for_all_positions(floats, rng):
    square = rng.integers(0, 2, (2, 1, 7, 7), np.int32) | np.eye(7, dtype=np.int32)
    x, past = [floats(2, 3, 5), floats(5, 24), floats(24)], floats(2, 2, 2, 2, 4)

    def masked(mask):
        return Node("com.microsoft::Attention", [*x, mask, past], ["y", "present"], num_heads=2)

    # ONNX Runtime has this form only on CUDA.
    masked(square).check(masked(square[:, 0, 2:5, :5]).by_onnxruntime())
    masked(ints(1, 2, 3)).fails("invalid_argument", "split")


@pytest.mark.parametrize("mask", ["none", "ends", "ends_and_offsets", "per_key", "per_query"])
@pytest.mark.parametrize(("past", "unidirectional"), [(0, 0), (2, 0), (2, 1)])
def test_multi_head_attention(floats, mask, past, unidirectional):
    inputs = [floats(2, 3, 8), floats(2, 3, 8), floats(2, 3, 8), floats(24)]
    inputs += [key_masks(past + 3)[mask], floats(2, 1, 3, past + 3)]
    inputs += [floats(2, 2, past, 4), floats(2, 2, past, 4)] if past else []
    name = "com.microsoft::MultiHeadAttention"
    Node(name, inputs, list("ykv"), num_heads=2, unidirectional=unidirectional).check()


@pytest.mark.parametrize(("queries", "unidirectional"), [(3, 0), (1, 1)])
@pytest.mark.parametrize(
    ("key", "value", "bias"), [((2, 5, 8), (2, 5, 6), 22), ((2, 2, 5, 4), (2, 2, 5, 4), 24)]
)
def test_multi_head_cross_attention(floats, queries, unidirectional, key, value, bias):
    inputs = [floats(2, queries, 8), floats(*key), floats(*value), floats(bias), ints(5, 2)]
    name = "com.microsoft::MultiHeadAttention"
    Node(name, inputs, num_heads=2, unidirectional=unidirectional).check()


def test_forms_that_are_refused(floats):
    x = floats(2, 3, 8)
    projected = [x, floats(8, 24), floats(24)]
    for name, inputs, attributes, reason in [
        ("Attention", projected, {"do_rotary": 1}, "do_rotary"),
        ("Attention", projected, {"past_present_share_buffer": 1}, "share_buffer"),
        ("MultiHeadAttention", [floats(2, 3, 2, 3, 4)], {}, "packed query"),
        ("MultiHeadAttention", [x, floats(2, 3, 2, 2, 4)], {}, "packed key"),
        ("MultiHeadAttention", [x, x, x, *[None] * 5, ints(1)], {}, "one buffer"),
    ]:
        Node(f"com.microsoft::{name}", inputs, num_heads=2, **attributes).fails(
            "unsupported", reason
        )
    Node("com.microsoft::FusedGemm", [x[0], x[0].T], activation="Mish").fails("unsupported", "Mish")
    Node("Attention", [x[None]] * 3, opset=23, qk_matmul_output_mode=4).fails("unsupported", "mode")


@pytest.mark.parametrize("skip", [(2, 3, 8), (3, 8)])
def test_norms_with_a_skip(floats, skip):
    x, outputs = [floats(2, 3, 8), floats(*skip), floats(8)], ["y", "", "", "sum"]
    Node("com.microsoft::SkipLayerNormalization", x).check()
    Node("com.microsoft::SkipLayerNormalization", [*x, floats(8), floats(8)], outputs).check()
    name = "com.microsoft::SkipSimplifiedLayerNormalization"
    Node(name, [*x, floats(8)], outputs, epsilon=0.1).check()


def test_simplified_layer_normalization(floats):
    inputs = [floats(2, 3, 8), floats(3, 8)]
    Node("SimplifiedLayerNormalization", inputs, ["y", "inverse"], axis=1, epsilon=0.1).check()


def test_embedding_with_a_norm(floats):
    name = "com.microsoft::EmbedLayerNormalization"
    ids, segments = ints([4, 0, 6], [1, 1, 2]), ints([0, 0, 1], [0, 1, 1])
    words, places, norm = floats(7, 8), floats(5, 8), [floats(8), floats(8)]
    Node(name, [ids, None, words, places, None, *norm], ["y", "counts"]).check()
    inputs = [ids, segments, words, places, floats(2, 8), *norm, 1 - segments, ints([4, 2, 3])]
    Node(name, inputs, ["y", "counts", "sum"]).check()
    Node(name, [ids, None, words, places[:1], None, *norm]).fails("invalid_argument", "ind")


@pytest.mark.parametrize(
    ("name", "shapes", "attributes"),
    [
        ("Gelu", [(3, 7)], {}),
        ("BiasGelu", [(3, 7), (7,)], {}),
        ("FastGelu", [(3, 7)], {}),
        ("FastGelu", [(3, 7), (7,)], {}),
        ("QuickGelu", [(3, 7)], {}),
        ("QuickGelu", [(3, 7)], {"alpha": 1.0}),
        ("FusedMatMul", [(2, 4, 3), (5, 4)], {"transA": 1, "transB": 1, "alpha": 0.3}),
        ("FusedMatMul", [(3, 2, 6, 4), (4, 2, 6, 5)], {"transBatchA": 1, "transBatchB": 1}),
        ("FusedMatMul", [(4, 2, 3), (2, 4, 5)], {"transBatchA": 1, "transA": 1}),
        ("FusedMatMul", [(4,), (2, 4, 5)], {"alpha": 2.0}),
    ],
)
def test_fused_activations_and_products(floats, name, shapes, attributes):
    Node(f"com.microsoft::{name}", [3 * floats(*shape) for shape in shapes], **attributes).check()


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", []),
        ("Tanh", []),
        ("Sigmoid", []),
        ("LeakyRelu", [0.3]),
        ("HardSigmoid", [0.3, 0.4]),
        ("Clip", [-0.3, 0.4]),
    ],
)
def test_fused_conv_adds_before_it_activates(floats, activation, parameters):
    inputs = [floats(2, 4, 5, 5), floats(6, 2, 3, 3), floats(6), floats(2, 6, 5, 5)]
    attributes = {"activation": activation, "activation_params": parameters or None}
    Node("com.microsoft::FusedConv", inputs, group=2, pads=[1] * 4, **attributes).check()


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Softplus", {}),
        ("Softsign", {}),
        ("ThresholdedRelu", {"activation_alpha": 0.3}),
        ("Elu", {"activation_alpha": 0.3}),
        ("Selu", {"activation_alpha": 0.3, "activation_gamma": 1.5}),
        ("LeakyRelu", {"activation_alpha": 0.3}),
        ("HardSigmoid", {"activation_alpha": 0.3, "activation_beta": 0.4}),
    ],
)
def test_fused_gemm(floats, activation, parameters):
    inputs = [floats(3, 4), floats(5, 4), floats(5)]
    attributes = {"transB": 1, "alpha": 2.0, "beta": 0.5, "activation": activation}
    Node("com.microsoft::FusedGemm", inputs, **attributes, **parameters).check()


def test_a_block_as_onnxruntime_optimizes_it(onnx_file, floats, tmp_path):
    path = onnx_file(
        """(float[B, S, 8] x) => (float[B, S, 8] y) {
            query = MatMul(x, to_query)
            key = Transpose<perm = [0, 2, 1]>(x)
            product = MatMul(query, key)
            scores = Div(product, root)
            weights = Softmax(scores)
            mixed = MatMul(weights, x)
            sum = Add(mixed, x)
            normal = LayerNormalization(sum, scale, shift)
            wide = MatMul(normal, to_wide)
            biased = Add(wide, shift)
            scaled = Div(biased, root)
            erf = Erf(scaled)
            gate = Add(erf, one)
            gated = Mul(biased, gate)
            y = Mul(gated, half)
        }""",
        to_query=floats(8, 8),
        to_wide=floats(8, 8),
        scale=floats(8),
        shift=floats(8),
        root=np.array(2**0.5, np.float32),
        one=np.array(1, np.float32),
        half=np.array(0.5, np.float32),
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = fused = str(tmp_path / "fused.onnx")
    feeds = {"x": floats(2, 5, 8)}
    expected = session(path, options).run(None, feeds)
    assert any(node.domain == "com.microsoft" for node in onnx.load(fused).graph.node)
    for reference in (True, False):
        assert_close(relite.Model(fused, reference=reference).run(feeds).values(), expected)
