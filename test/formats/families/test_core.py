"""The families that move, make, count and compare elements."""

import math

import numpy as np
import pytest
import relite
from relite import ops

RNG = np.random.default_rng(0)
# With gaps, and in another order than row-major.
X = RNG.standard_normal((5, 8, 3), np.float32)[:, ::2].transpose(2, 1, 0)
Y = RNG.standard_normal((4, 1), np.float32)
INTEGERS = RNG.integers(-9, 10, X.shape, np.int32)
DRAWS = 20000


def each(function, x):
    return np.vectorize(function)(x.astype(np.float64)).astype(x.dtype)


def test_add_update(check):
    check(0.5 * X - 2 * Y + 3, "AddUpdate", X, Y, alpha=0.5, beta=-2, bias=3)
    check(
        2 * INTEGERS - INTEGERS[0] + 1, "AddUpdate", INTEGERS, INTEGERS[0], alpha=2, beta=-1, bias=1
    )


def test_argmxx(check):
    tied = np.floor(X)
    check(tied.argmax(1, keepdims=True), "ArgReduce", tied, axis=1)
    check(tied.argmin(2, keepdims=True), "ArgReduce", tied, axis=2, smallest=True)


def test_check_non_finite(check):
    check([X * 2, Y * 2, np.int32([0])], "CheckNonFinite", X, Y, scale=2)
    for value in (np.nan, np.inf):
        odd = np.float32([1, value])
        check([-X, np.float32([-1, value]), np.int32([1])], "CheckNonFinite", X, odd, scale=-1)


@pytest.mark.parametrize("size", [0, 3, 4, 1003])
def test_checksum(check, size):
    data = RNG.integers(0, 256, size, np.uint8)
    words = data[: size // 4 * 4].view("<u4").tolist()
    total = sum(word * number for number, word in enumerate(words, 1)) % 2**32
    check(np.uint32([total, int.from_bytes(data[-4:].tobytes(), "little")]), "Checksum", data)


def test_concat(check):
    check(np.concatenate([X, X[:, :0], X[:, 1:]], 1), "Concat", X, X[:, :0], X[:, 1:], axis=-2)


@pytest.mark.parametrize(
    "mode", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
)
def test_cond_take(check, mode):
    positions = np.flatnonzero(getattr(np, mode)(INTEGERS, 2)).astype(np.int32)
    room = (0, X.size - len(positions))
    expected = [
        np.pad(X.ravel()[positions], room),
        np.pad(positions, room),
        np.int64([len(positions)]),
    ]
    for mask in (INTEGERS, INTEGERS.astype(np.float32)):
        check(expected, "TakeWhere", X, mask, mode=mode, value=2)


def test_cumsum(check):
    check(X.cumsum(1), "Cumulate", X, [1])
    after = INTEGERS[..., ::-1].cumsum(2, np.int32)[..., ::-1] - INTEGERS
    check(after, "Cumulate", INTEGERS, [2], exclusive=True, reverse=True)


@pytest.mark.parametrize("offset", [0, 2, -1, 9])
def test_diag(check, offset):
    for x in (X[0], X[0, 0], INTEGERS[1].T):
        check(np.diag(x, offset), "Diag", x, offset=offset)


def test_dropout(assert_close):
    x = RNG.standard_normal(DRAWS, np.float32)
    y, kept = ops.run("Dropout", x, probability=0.25, seed=1)
    assert_close(y, x * kept / 0.75)
    assert abs(kept.mean() - 0.75) < 4 * math.sqrt(0.25 * 0.75 / DRAWS)


def test_elemwise(check):
    check(np.maximum(X + Y, 0), "Elemwise", X, Y, mode="add", activation="relu")
    check(np.arctan2(X, Y), "SpecialFunction", X, Y, mode="atan2")
    extremes = np.float32([-np.inf, -200, 0, 200, np.inf])
    column = extremes[:, None]
    check(np.logaddexp(column, extremes), "SpecialFunction", column, extremes, mode="log_sum_exp")
    lowest = np.int8([-128, -128, 3, -3])
    check(
        np.int8([127, -127, 2, -1]),
        "SpecialFunction",
        lowest,
        np.int8([-128, 127, 64, 64]),
        mode="mul_high",
    )
    check(np.int8([-64, -64, 2, -2]), "SpecialFunction", lowest, np.int8([1]), mode="shift_rounded")


def test_inverse_error_functions_reach_double_precision():
    x = np.concatenate([np.linspace(-2, 2, 41), [1e-200, 1e-9]])
    (y,) = ops.run("SpecialFunction", each(math.erf, x), mode="erf_inverse")
    np.testing.assert_allclose(y, x, rtol=1e-12)
    x = np.linspace(-2, 26, 60)
    (y,) = ops.run("SpecialFunction", each(math.erfc, x), mode="erfc_inverse")
    np.testing.assert_allclose(y, x, rtol=1e-12)
    (y,) = ops.run("SpecialFunction", np.float64([-1, 1, 1.5, np.nan]), mode="erf_inverse")
    np.testing.assert_array_equal(y, [-np.inf, np.inf, np.nan, np.nan])


def test_eye(check):
    check(np.eye(3, 5, 1, np.float32), "Eye", [3, 5], offset=1)
    check(np.eye(4, k=-2, dtype=np.int32), "Eye", [4], offset=-2, dtype=np.int32)


def test_fill(check):
    check(np.full((2, 3), 1.5, np.float16), "Broadcast", np.float16([1.5]), [2, 3])


def check_all_forms(check, key, *indices, **attributes):
    check(X[key], "GatherAxes", X, *indices, **attributes)
    updates = RNG.standard_normal(X[key].shape[-1:], np.float32)
    replaced, added = X.copy(), X.copy()
    replaced[key] = updates
    np.add.at(added, key, np.broadcast_to(updates, X[key].shape))
    check(replaced, "ScatterAxes", X, updates, *indices, **attributes)
    check(added, "ScatterAxes", X, updates, *indices, reduction="add", **attributes)


def test_indexing_multi_axis_vec(check):
    row, column = np.int32([2, -1, 0]), np.int64([[1], [-2]])
    check_all_forms(check, np.s_[:, column, row], column, row, axes=[1, 2])
    check_all_forms(check, np.s_[row, :, column], row, column, axes=[0, -1])
    check_all_forms(check, np.s_[:, column], column, axes=[1])


def test_indexing_one_hot(check):
    index = np.abs(INTEGERS[:, :1]) % 4
    check(np.take_along_axis(X, index, 1), "GatherElements", X, index, axis=1)
    expected = X.copy()
    np.put_along_axis(expected, index, -X[:, :1], 1)
    check(expected, "ScatterElements", X, index, -X[:, :1], axis=1)


def test_linspace(check):
    for count, endpoint in [(5, True), (5, False), (1, True), (0, True)]:
        expected = np.linspace(2, -1.5, count, endpoint, dtype=np.float32)
        check(expected, "Linspace", [2], [-1.5], [count], endpoint=endpoint)


def test_max_tensor_diff(check):
    x, y = 3 * X, 3 * X + Y
    scale = np.maximum(np.minimum(np.abs(x), np.abs(y)), 1)
    check(np.max(np.abs(x - y) / scale), "MaxDifference", x, y)
    odd = np.float32([np.nan, 1])
    check(np.float32(np.inf), "MaxDifference", odd, odd)


def test_mesh_indexing(check):
    first, last = np.int32([2, 0]), np.int32([4, -5, 1])
    check_all_forms(check, np.ix_(first, range(4), last), first, last, axes=[0, 2], form="mesh")
    rows, columns = np.int32([[0, 3], [1, 2], [-1, 0]]), np.int32([[4], [0], [2]])
    key = (np.arange(3)[:, None, None], rows[:, :, None], columns[:, None])
    check_all_forms(check, key, rows, columns, axes=[1, 2], form="batched_mesh")


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_padding(check, mode):
    check(np.pad(X, [(1, 0), (0, 3), (2, 1)], mode), "Pad", X, [1, 0, 2, 0, 3, 1], mode=mode)


def test_param_pack(check):
    expected = np.zeros(68, np.float32)
    expected[1:61], expected[64:] = X.ravel(), Y.ravel()
    check(expected, "PackTensors", [1, 61, 64, 68], X, Y)


@pytest.mark.parametrize("exponent", [3, -2, 0, 0.5])
def test_powc(check, exponent):
    x = X if isinstance(exponent, int) else np.abs(X)
    check(x**exponent, "Elemwise", x, np.float32([exponent]), mode="pow")


def test_reduce(check):
    for mode, function in [
        ("sum", np.sum),
        ("product", np.prod),
        ("mean", np.mean),
        ("min", np.min),
    ]:
        check(function(X, 1, keepdims=True), "Reduce", X, mode=mode, axes=[1])
    check(np.sum(X * X, 2, keepdims=True), "Reduce", X, mode="sum_of_squares", axes=[2])


def test_relayout(check):
    check(X[::-1], "Copy", X[::-1])


def test_repeat(check):
    check(X.repeat(2, 0).repeat(3, 2), "Repeat", X, [2, 1, 3])


def assert_distributed(draws, cumulative):
    """Kolmogorov and Smirnov's test, which a right generator passes for 999 seeds in 1000."""
    values, counts = np.unique(draws, return_counts=True)
    gaps = counts.cumsum() / len(draws) - each(cumulative, values.astype(np.float64))
    assert np.abs(gaps).max() < 1.95 / math.sqrt(len(draws))


def poisson(mean):
    terms = np.cumsum(
        [math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(9999)]
    )
    return lambda k: terms[int(k)]


def test_rng():
    (uniform,) = ops.run("RandomFill", [DRAWS], seed=1)
    assert_distributed(uniform, lambda x: x)
    (normal,) = ops.run("RandomFill", [DRAWS], normal=True, first=2, second=3, seed=2)
    assert_distributed(normal, lambda x: math.erfc((2 - x) / 3 / math.sqrt(2)) / 2)
    for distribution, parameters, cumulative in [
        ("exponential", [4], lambda x: 1 - math.exp(-4 * x)),
        ("gamma", [2, 3], lambda x: 1 - math.exp(-x / 3) * (1 + x / 3)),
        ("gamma", [0.5, 2], lambda x: math.erf(math.sqrt(x / 2))),
        ("beta", [2, 2], lambda x: x * x * (3 - 2 * x)),
        ("beta", [0.2, 1], lambda x: x**0.2),
        ("poisson", [2.5], poisson(2.5)),
        ("poisson", [5000], poisson(5000)),
    ]:
        inputs = [np.full(DRAWS // 4, value, np.float32) for value in parameters]
        (draws,) = ops.run("RandomDraw", *inputs, distribution=distribution, seed=3)
        assert_distributed(draws, cumulative)
    orders = np.stack([ops.run("Permutation", [3], seed=seed)[0] for seed in range(300)])
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    assert np.sort(distinct).tolist() == [[0, 1, 2]] * 6
    assert np.sum((counts - 50) ** 2 / 50) < 20.5  # Chi-squared, at the same level.


def test_sleep(check):
    check(X, "Sleep", X, seconds=0.001)


def test_split(check):
    check(np.split(X, [1, 1], 2), "Split", X, [1, 0, 4], axis=2, parts=3)


def test_tensor_remap(check):
    places = RNG.integers(0, 3, (2, 6, 3), np.int32)
    check(X[tuple(np.moveaxis(places, -1, 0))], "GatherND", X, places)


def test_tile(check):
    check(np.tile(X, (2, 1, 3)), "Tile", X, [2, 1, 3])


def test_transpose(check):
    check(X[0].T, "Transpose", X[0])
    check(X.transpose(1, 2, 0), "Transpose", X, order=[1, 2, 0])


@pytest.mark.parametrize("dtype", [np.float16, np.int32, np.int16, np.int8, np.bool_])
def test_type_cvt(check, dtype):
    check((20 * X).astype(dtype), "Cast", 20 * X, to=dtype)
    check(INTEGERS.astype(dtype).astype(np.float32), "Cast", INTEGERS.astype(dtype), to=np.float32)


def test_a_slice_is_replaced(check):
    expected = X.copy()
    expected[:, ::-2, 1:3] = Y[:2]
    check(expected, "ScatterSlice", X, [-1, 1], [-9, 3], [1, 2], [-2, 1], Y[:2])


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "message"),
    [
        ("GatherAxes", (X, [0], [4]), {"axes": [0, 1]}, "index 4 is out of range"),
        ("GatherAxes", (X, [[0], [0], [-5]]), {"axes": [1], "form": "batched_mesh"}, "index -5"),
        ("GatherAxes", (X, [[0], [0]]), {"axes": [1], "form": "batched_mesh"}, "a row of indices"),
        ("GatherAxes", (X, [0], [0]), {"axes": [1, 0]}, "ascend"),
        ("GatherAxes", (X, [0]), {"axes": [0, 1]}, "expected indices"),
        ("GatherAxes", (X, [0.5]), {}, "integers"),
        ("ScatterAxes", (X, Y, [2**40]), {}, "out of range"),
        ("ScatterAxes", (X, X, [0]), {}, "do not broadcast"),
        ("ScatterSlice", (X, [0], [2], [1], [1], X), {}, "do not broadcast"),
        ("TakeWhere", (X, Y), {}, "mask"),
        ("Diag", (X,), {}, "vector or a matrix"),
        ("Diag", (X[0, 0],), {"offset": 2**63 - 1}, "overflow|large"),
        ("Repeat", (X, [1, -1, 1]), {}, "repeat"),
        ("Eye", ([1, 2, 3],), {}, "size"),
        ("Linspace", ([0], [1], [-1]), {}, "-1"),
        ("PackTensors", ([0, 3], Y), {}, "bounds"),
        ("PackTensors", ([4, 8, 0, 4], Y, Y), {}, "ascend"),
        ("AddUpdate", (Y, X), {}, "broadcast"),
        ("MaxDifference", (X, Y), {}, "alike"),
        ("SpecialFunction", (INTEGERS,), {"mode": "erfc"}, "int32"),
        ("SpecialFunction", (X,), {"mode": "atan2"}, "2 inputs"),
        ("RandomDraw", (np.float32([np.nan]),), {"distribution": "poisson"}, "nan"),
        ("RandomDraw", (np.abs(X),), {"distribution": "gamma"}, "2 inputs"),
        ("Dropout", (X,), {"probability": 1}, "probability"),
        ("Sleep", (X,), {"seconds": -1}, "sleep"),
    ],
)
def test_a_bad_call_names_its_cause(name, inputs, attributes, message):
    with pytest.raises(relite.Error, match=message):
        ops.run(name, *inputs, **attributes)
