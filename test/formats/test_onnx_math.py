"""Arithmetic, reductions, norms, products, losses, spectra and random numbers, against NumPy."""

import numpy as np
import onnx
import onnxruntime
import pytest
import relite

F16, F32, F64, I64 = np.float16, np.float32, np.float64, np.int64


def build(body, opset, shapes, inputs):
    """A model from `inputs` to y, whose declared shapes are "known", "free" or "unranked"."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}]> model () => (y) {{ {body} }}'
    )
    for name, array in inputs.items():
        shape = {"known": array.shape, "free": [None] * array.ndim, "unranked": None}[shapes]
        dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, shape))
    return model.SerializeToString()


@pytest.fixture(params=[True, False], ids=["reference", "optimized"])
def run(request):
    def run_model(body, opset=21, shapes="known", **inputs):
        inputs = {name: np.asarray(value) for name, value in inputs.items()}
        model = relite.Model(build(body, opset, shapes, inputs), threads=1, reference=request.param)
        return model.run(inputs)["y"]

    return run_model


def assert_close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


every_declaration = pytest.mark.parametrize("shapes", ["known", "free", "unranked"])


@pytest.mark.parametrize(
    ("left", "right"), [((2, 1, 19), (3, 1)), ((), (2, 19)), ((19,), (2, 1)), ((0, 1), (1, 3))]
)
def test_either_side_broadcasts(run, rng, left, right):
    functions = {"Sub": np.subtract, "Div": np.divide, "Pow": np.power, "Greater": np.greater}
    for first, second in [(left, right), (right, left)]:
        a, b = (rng.uniform(1, 2, shape).astype(F32) for shape in (first, second))
        for name, function in functions.items():
            assert_close(run(f"y = {name}(a, b)", a=a, b=b), function(a, b))


@pytest.mark.parametrize("dtype", [F16, F32, F64])
def test_nan_passes_through(run, dtype):
    for place in [0, 9, 18]:
        x = np.linspace(-1, 1, 19, dtype=dtype)
        x[place] = np.nan
        for body in ["Min(x, z)", "Min(z, x)", "Max(x, z)", "Max(z, z, x)", "Clip(x, z)"]:
            assert_equal(np.isnan(run(f"y = {body}", x=x, z=dtype(0))), np.isnan(x))
        for name in ["Relu", "Elu", "Celu", "Softplus", "Mish", "Sign", "Round"]:
            assert_equal(np.isnan(run(f"y = {name}(x)", x=x)), np.isnan(x))
        for name in ["ReduceMax", "ReduceMin", "ReduceLogSumExp"]:
            assert np.isnan(run(f"y = {name}(x)", x=x))


@pytest.mark.parametrize("dtype", [F16, F32, F64])
def test_activations_at_large_magnitudes(run, dtype):
    x = np.array([-np.inf, -6e4, -800, -100, 100, 800, 6e4, np.inf], dtype)
    assert_close(run("y = Sigmoid(x)", x=x), (x > 0).astype(dtype), 1e-30)
    assert_close(run("y = Softplus(x)", x=x), np.maximum(x, 0), 1e-30)
    assert_close(run("y = Elu(x)", x=x), np.maximum(x, -1), 1e-30)
    for name in ["Mish", "Swish"]:
        assert_close(run(f"y = {name}(x)", 24, x=x[1:]), np.maximum(x[1:], 0), 1e-30)


@pytest.mark.parametrize("dtype", [F16, F32, I64])
def test_reductions_and_products_over_nothing(run, dtype):
    x = np.zeros((2, 0), dtype)
    results = {"Sum": 0, "Prod": 1, "L1": 0, "L2": 0, "SumSquare": 0}
    if dtype is I64:
        results |= {"Max": -(2**63), "Min": 2**63 - 1}
    else:
        results |= {"Max": -np.inf, "Min": np.inf, "Mean": np.nan, "LogSumExp": -np.inf}
    for name, result in results.items():
        assert_equal(run(f"y = Reduce{name}(x, a)", x=x, a=[1]), np.full((2, 1), result, dtype))
    for body in ["MatMul(x, w)", 'Einsum<equation = "ij,jk">(x, w)']:
        assert_equal(run(f"y = {body}", x=x, w=x.T), np.zeros((2, 2), dtype))
    c = np.array([1, 2], dtype)
    assert_equal(run("y = Gemm(x, w, c)", x=x, w=x.T, c=c), np.stack([c, c]))
    assert_equal(run("y = CumSum(x, a)", x=x, a=1), x)


def test_determinants(run, rng):
    x = rng.standard_normal((3, 6, 6))
    x[0, 0, 0] = 0
    x[1, :, 2] = 0
    assert_close(run("y = Det(x)", x=x), np.linalg.det(x), 1e-12)
    assert_equal(run("y = Det(x)", x=np.zeros((2, 0, 0))), np.ones(2))


NORMS = [
    "y = LayerNormalization(x, s)",
    "y = InstanceNormalization(x, c, z)",
    "y = GroupNormalization<num_groups = 1>(x, c, z)",
    "y = MeanVarianceNormalization<axes = [2]>(x)",
    "y, m, v = BatchNormalization<training_mode = 1>(x, c, z, z, c)",
]


def normalize(run, body, x):
    ones = np.ones(x.shape[2], x.dtype)
    return run(body, x=x, s=ones, c=ones[:1], z=ones[:1] * 0)


@pytest.mark.parametrize("body", NORMS)
def test_norms_of_constant_rows(run, body):
    for value in [0, 0.1, 12345.678]:
        x = np.full((1, 1, 77), value, F32)
        assert_close(normalize(run, body, x), x * 0)


@pytest.mark.parametrize("body", NORMS)
def test_half_precision_norms_do_not_overflow(run, rng, body):
    x = rng.normal(2000, 4000, (1, 1, 300)).astype(F16)
    wide = x.astype(F64)
    assert_close(normalize(run, body, x), ((wide - wide.mean()) / wide.std()).astype(F16), 2e-3)


def test_half_precision_sums_do_not_overflow(run):
    x = np.full((1, 400), 1000, F16)
    results = {"Mean": 1000, "L2": 20000, "LogSum": np.log(4e5), "LogSumExp": 1000 + np.log(400)}
    for name, result in results.items():
        assert_close(run(f"y = Reduce{name}(x)", x=x), np.full((1, 1), result, F16), 1e-3)
    assert_close(run("y = LpNormalization(x)", x=x), np.full_like(x, 0.05), 1e-3)
    assert_equal(run("y = LpNormalization(x)", x=x * 0), x * 0)
    assert_equal(run("y = Mean(x, x)", x=x * 60), x * 60)
    assert_equal(run("y = NegativeLogLikelihoodLoss(x, t)", x=x.T, t=np.zeros(400, I64)), -x[0, 0])


@pytest.mark.parametrize("big", [2**32 + 1, 2**53 + 1, 2**61 + 1])
def test_int64_stays_exact(run, big):
    x = np.array([[big, big - 1], [-big, 3]], I64)
    cases = {
        "Add(x, k)": x + 3,
        "Mul(k, x)": x * 3,
        "Div(x, k)": np.abs(x) // 3 * np.sign(x),
        "Mod(x, k)": x % 3,
        "Mod<fmod = 1>(x, k)": np.fmod(x, 3),
        "Pow(x, one)": x,
        "Abs(x)": np.abs(x),
        "Relu(x)": np.maximum(x, 0),
        "Clip(x, k, top)": np.clip(x, 3, big - 1),
        "Equal(x, top)": x == big - 1,
        "BitwiseXor(x, k)": x ^ 3,
        "ReduceSum(x)": x.sum(keepdims=True),
        "ReduceMax(x)": x.max(keepdims=True),
        "ArgMin<axis = 1>(x)": x.argmin(1, keepdims=True),
        "CumSum(x, one)": x.cumsum(1),
        "Trilu(x)": np.triu(x),
        "Trilu<upper = 0>(x, top)": x,
        "Shrink<bias = 1.0>(x)": x - np.sign(x),
        "Gemm<alpha = 2.0, beta = -1.0>(x, eye, x)": x,
        "Range(top, end, k)": np.array([big - 1, big + 2]),
    }
    inputs = {"x": x, "k": 3, "one": 1, "top": big - 1, "end": big + 3, "eye": np.eye(2, dtype=I64)}
    for body, expected in cases.items():
        assert_equal(run(f"y = {body}", **inputs), expected)


def test_integer_edges(run):
    assert_equal(
        run("y = Range(a, b, c)", a=2**63 - 1, b=-(2**63), c=-(2**63)), np.array([2**63 - 1, -1])
    )
    for dtype in [np.uint8, np.uint64]:
        x, counts = np.array(np.iinfo(dtype).max, dtype), np.array([0, 7, 8, 63, 64, 200], dtype)
        assert_equal(run('y = BitShift<direction = "LEFT">(x, n)', x=x, n=counts), x << counts)
        assert_equal(run('y = BitShift<direction = "RIGHT">(x, n)', x=x, n=counts), x >> counts)
    x = np.array([[3, 4]], np.int32)
    assert_equal(run("y = ReduceL2(x)", x=x * 10**5), np.array([[5 * 10**5]], np.int32))
    halves = "y = Gemm<alpha = 0.5, beta = 0.5, transB = 1>(x, x, c)"
    assert_equal(run(halves, x=x, c=np.int32(1)), np.array([[13]], np.int32))


@every_declaration
def test_axes_at_run_time(run, rng, shapes):
    x = rng.standard_normal((2, 1, 3), F32)
    cases = [
        ("ReduceMean<keepdims = 0>", [-1, 0], x.mean((0, 2))),
        ("ReduceMax", [2], x.max(2, keepdims=True)),
        ("ReduceSum<keepdims = 0>", [], x.sum()),
        ("ReduceSumSquare<noop_with_empty_axes = 1>", [], x * x),
        ("ReduceLogSumExp<keepdims = 0>", [0], np.log(np.exp(x).sum(0))),
        ("Squeeze", [-2], x[:, 0]),
        ("Unsqueeze", [-1, 0], x[None, ..., None]),
    ]
    for head, axes, expected in cases:
        assert_close(run(f"y = {head}(x, a)", shapes=shapes, x=x, a=np.array(axes, I64)), expected)


@every_declaration
def test_products_with_vectors(run, rng, shapes):
    factors = [rng.standard_normal(shape, F32) for shape in [(3,), (3, 3), (2, 3, 3)]]
    for a in factors:
        for b in factors:
            assert_close(run("y = MatMul(a, b)", shapes=shapes, a=a, b=b), a @ b)


@pytest.mark.parametrize("batch", [1, 2])
def test_a_classifier_after_squeeze(run, rng, batch):
    x, w = rng.standard_normal((batch, 4, 1, 1), F32), rng.standard_normal((4, 3), F32)
    y = run("s = Squeeze(x) y = MatMul(s, w)", shapes="free", x=x, w=w)
    assert_close(y, x.squeeze() @ w)


@pytest.mark.parametrize(
    ("equation", "operands"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("abcd, cde -> eba", [(2, 3, 4, 5), (4, 5, 6)]),
        ("ij,jk,kl,l->i", [(2, 3), (3, 4), (4, 5), (5,)]),
        ("ij,ij,ij->j", [(2, 3), (2, 3), (2, 3)]),
        ("ba,Ac", [(2, 3), (4, 5)]),
        ("iji,jjk->ki", [(2, 3, 2), (3, 3, 4)]),
        ("iii", [(3, 3, 3)]),
        (",ix->i", [(), (2, 3)]),
        ("ijk,jk->i", [(2, 1, 4), (3, 1)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j,j...->...i", [(2, 3, 4, 5), (5, 1)]),
        ("ijk,kl->lji", [(0, 2, 3), (3, 2)]),
    ],
)
def test_einsum(run, rng, equation, operands):
    inputs = {f"x{i}": rng.standard_normal(shape, F32) for i, shape in enumerate(operands)}
    body = f'y = Einsum<equation = "{equation}">({", ".join(inputs)})'
    for shapes in ["known", "free"] + ["unranked"] * ("..." not in equation):
        assert_close(run(body, 21, shapes, **inputs), np.einsum(equation, *inputs.values()))


@every_declaration
@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (11, "y = Hardmax(x)"),
        (13, "y = Hardmax<axis = -3>(x)"),
        (12, "y = Celu<alpha = 0.5>(x)"),
        (9, "y = Shrink<bias = 0.25, lambd = 1.0>(x)"),
        (7, "y = LRN<size = 3, alpha = 0.5, bias = 2.0>(x)"),
        (7, "y = LpNormalization<p = 1, axis = 1>(x)"),
        (9, "y = MeanVarianceNormalization(x)"),
        (15, "y = BatchNormalization(x, c, c, d, e)"),
        (15, "y, m, v = BatchNormalization<training_mode = 1>(x, c, c, d, e)"),
        (15, "a, m, y = BatchNormalization<training_mode = 1, momentum = 0.5>(x, c, c, d, e)"),
        (14, "y = Trilu<upper = 0>(x, k)"),
        (11, "y = CumSum<reverse = 1, exclusive = 1>(x, k)"),
        (11, "y = OneHot<axis = 1>(i, depth, pair)"),
        (11, "y = OneHot<axis = -2>(i, depth, pair)"),
        (13, "y = SoftmaxCrossEntropyLoss<ignore_index = 1>(x, t, c)"),
    ],
)
def test_matches_onnxruntime(run, rng, opset, body, shapes):
    inputs = {
        "x": rng.standard_normal((2, 4, 3, 5), F32),
        **{name: rng.uniform(1, 2, 4).astype(F32) for name in "cde"},
        "k": np.array(-1),
        "i": np.array([[0, -1, 4], [-5, 3, -4]]),
        "depth": np.array(4),
        "pair": np.array([-2, 7], F32),
        "t": rng.integers(0, 4, (2, 3, 5)),
    }
    session = onnxruntime.InferenceSession(build(body, opset, "known", inputs))
    expected = session.run(None, {name: array.copy() for name, array in inputs.items()})[0]
    assert_close(run(body, opset, shapes, **inputs), expected)


def test_older_and_rarer_forms(run, rng):
    x, s = rng.standard_normal((2, 6, 5), F32), np.array([2, -3], F32)
    groups = x.reshape(2, 2, 15)
    normal = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    y = run("y = GroupNormalization<num_groups = 2>(x, s, s)", 18, "free", x=x, s=s)
    assert_close(y, ((normal + 1) * s[:, None]).reshape(x.shape))

    squares = x**2 + np.pad(x**2, [(0, 0), (0, 1), (0, 0)])[:, 1:]
    assert_close(run("y = LRN<size = 2, alpha = 2.0, beta = 1.0>(x)", x=x), x / (1 + squares))

    y = run("y = OneHot(i, n, v)", 9, i=[-1.0, 1.5], n=2.5, v=[False, True])
    assert_equal(y, np.array([[False, False], [False, True]]))


def as_parts(z):
    return np.stack([z.real, z.imag], -1)


@pytest.mark.parametrize("length", [1, 2, 7, 16, 30, 4099])
def test_dft_of_any_length(run, rng, length):
    z = rng.standard_normal((2, 12, 3)) + 1j * rng.standard_normal((2, 12, 3))
    cases = [
        ("", as_parts(z), as_parts(np.fft.fft(z, length, 1))),
        ("<inverse = 1>", as_parts(z), as_parts(np.fft.ifft(z, length, 1))),
        ("<onesided = 1>", z.real[..., None], as_parts(np.fft.rfft(z.real, length, 1))),
        ("<onesided = 1, inverse = 1>", as_parts(z), np.fft.irfft(z, length, 1)[..., None]),
    ]
    for attributes, x, expected in cases:
        assert_close(run(f"y = DFT{attributes}(x, n, a)", x=x, n=length, a=-3), expected, 1e-11)
        assert_close(run(f"y = DFT{attributes}(x, n)", 17, x=x, n=length), expected, 1e-11)


@every_declaration
@pytest.mark.parametrize("step", [1, 4, 10, 13, 99])
def test_stft(run, rng, shapes, step):
    x, w = rng.standard_normal((2, 41, 1), F32), rng.standard_normal(10, F32)
    frames = np.lib.stride_tricks.sliding_window_view(x[..., 0], 10, 1)[:, ::step]
    y = run("a = Neg(x) y = STFT(a, step, w)", 17, shapes, x=-x, step=step, w=w)
    assert_close(y, as_parts(np.fft.rfft(frames * w)))


def test_random_numbers_follow_their_distributions(run):
    x = np.full(20000, 0.25, F32)
    uniform = run("y = RandomUniformLike<low = 2.0, high = 6.0, seed = 1.0>(x)", x=x)
    assert_close(np.quantile(uniform, [0, 0.25, 0.5, 1]), np.array([2.0, 3, 4, 6]), 0.01)
    normal = run("y = RandomNormal<shape = [20000], mean = 3.0, scale = 2.0, seed = 1.5>()")
    assert_close(np.quantile(normal, [0.1587, 0.5, 0.9772]), np.array([1.0, 3, 7]), 0.03)
    assert_close(run("y = Bernoulli<seed = 2.0>(x)", x=x).mean(), x[0], 0.01)
    logits = np.array([[0, -np.inf, np.log(3), -np.inf]]) + 1000
    classes = run("y = Multinomial<sample_size = 20000, seed = 3.0>(x)", x=logits)
    assert classes.dtype == np.int32
    assert set(classes[0]) == {0, 2}
    assert_close((classes == 0).mean(), 0.25, 0.01)
    dropped = run("y = Dropout<seed = 4>(x, r, t)", x=x, r=0.75, t=True)
    assert set(dropped) == {0, 1}
    assert_close(dropped.mean(), x[0], 0.01)
    assert_equal(run("y = Dropout(x, r, t)", x=x, r=0.75, t=False), x)


@pytest.mark.parametrize(("seed", "repeats"), [("", False), (", seed = 5.0", True)])
def test_only_a_seed_repeats_the_draws(seed, repeats):
    model = relite.Model(build(f"y = RandomUniform<shape = [8]{seed}>()", 21, "known", {}))
    assert np.array_equal(model.run({})["y"], model.run({})["y"]) == repeats


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('y = BitShift<direction = "UP">(t, t)', 'direction = "UP"'),
        ("y = LpNormalization<p = 3>(x)", "p = 3"),
        ('y = SoftmaxCrossEntropyLoss<reduction = "max">(x, t)', 'reduction = "max"'),
        ("y = NegativeLogLikelihoodLoss(x, t)", "out of range"),
        ("y = BitCast<to = 7>(x)", "differ in width"),
        ("y = BitwiseNot(x)", "does not apply to float32"),
        ("y = Range(zero, nine, zero)", "step cannot be 0"),
        ("y = CumSum(x, nine)", "out of range"),
        ("y = ReduceSum(x, t)", "out of range"),
        ("y = Det(x)", "square"),
        ("y = DFT(x)", "real or complex"),
        ("y = STFT(x, nine, , nine)", "does not fit"),
        ("y = MelWeightMatrix(nine, nine, nine, zero, far)", "too high"),
        ('y = Einsum<equation = "ii">(x)', "no diagonal"),
        ('y = Einsum<equation = "ij,ji">(x, x)', "extents 2 and 3"),
        ('y = Einsum<equation = "ijk">(x)', "does not suit"),
        ('y = Einsum<equation = "ij->k">(x)', "one of its own"),
        ('y = Einsum<equation = "i.j">(x)', "not a list of subscripts"),
    ],
)
def test_bad_input_is_an_error(run, body, cause):
    with pytest.raises(relite.Error, match=cause):
        run(body, 26, x=np.ones((2, 3), F32), t=[0, 3], zero=0, nine=9, far=1e6)


def test_gemm_takes_only_matrices(run):
    with pytest.raises(relite.Error, match="expected a matrix"):
        run("y = Gemm(a, b)", a=np.ones((2, 2, 3), F32), b=np.ones((3, 2), F32))
