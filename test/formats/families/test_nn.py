"""The less common convolutions, normalizations, linear algebra and recurrent layers."""

import numpy as np
import pytest
import relite
from relite import ops

WINDOW = {"stride": [2, 1], "dilation": [1, 2], "pad_begin": [1, 0], "pad_end": [1, 2]}
VOLUME = {"stride": [1, 2, 1], "dilation": [2, 1, 1], "pad_begin": [1, 0, 1], "pad_end": [0, 1, 1]}


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def wide(*shape):
    return normal(*shape).astype(np.float64)


def first(name, *inputs, **attributes):
    return ops.run(name, *inputs, **attributes)[0]


def assert_adjoint(y, dy, x, dx):
    """For y linear in x, the gradient dx is defined by <y, dy> = <x, dx>."""
    assert dx.shape == x.shape
    assert np.vdot(y, dy) == pytest.approx(np.vdot(x, dx), rel=1e-11)


def windows(x, size, stride, dilation, pad_begin, pad_end):
    """(N, C, each window's place, each tap's place)."""
    padded = np.pad(x, [(0, 0), (0, 0), *zip(pad_begin, pad_end)])
    spans = [(taps - 1) * step + 1 for taps, step in zip(size, dilation)]
    view = np.lib.stride_tricks.sliding_window_view(padded, spans, tuple(range(2, x.ndim)))
    return view[tuple(slice(None, None, step) for step in (1, 1, *stride, *dilation))]


def convolve(x, weights):
    return np.einsum("nchwij,ocij->nohw", windows(x, weights.shape[2:], **WINDOW), weights)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


X = normal(2, 4, 8, 6)  # WINDOW takes 4 by 6 windows of 3 by 2 from it.
TAPS = windows(X, (3, 2), **WINDOW)
FILTER = normal(5, 4, 3, 2)


def test_batch_conv_bias(check):
    filters, bias, z = normal(2, 6, 4, 3, 2), normal(6), normal(2, 6, 4, 6)
    y = np.einsum("nchwij,nocij->nohw", TAPS, filters) + bias[:, None, None] + z
    check(np.maximum(y, 0), "BatchConv", X, filters, bias, z, activation="relu", **WINDOW)
    grouped = normal(2, 2, 3, 2, 3, 2)
    y = np.einsum("ngchwij,ngocij->ngohw", TAPS.reshape(2, 2, 2, 4, 6, 3, 2), grouped)
    check(y.reshape(z.shape), "BatchConv", X, grouped, **WINDOW)


def test_convolution3d(check):
    x, weights = normal(2, 3, 5, 4, 4), normal(2, 3, 2, 3, 2)
    taps = windows(x, (2, 3, 2), **VOLUME)
    y = np.einsum("ncdhwijk,ocijk->nodhw", taps, weights)
    check(y, "Conv", x, weights, **VOLUME)
    gradient = np.einsum("ncdhwijk,nodhw->ocijk", taps, y)
    check(gradient, "ConvBackwardFilter", x, y, np.array(weights.shape), **VOLUME)
    spread = np.einsum("nodhw,ocijk->ncdihjwk", y, weights).reshape(2, 3, 8, 6, 10)
    check(spread, "ConvTranspose", y, weights, stride=[2, 3, 2])


@pytest.mark.parametrize("groups", [1, 2])
def test_convolution3d_adjoint(groups):
    x, weights = wide(2, 4, 5, 6, 4), wide(6, 4 // groups, 2, 3, 2)
    attributes = {"groups": groups, **VOLUME}
    y = first("Conv", x, weights, **attributes)
    dy = wide(*y.shape)
    dx = first("ConvTranspose", dy, weights, None, np.array(x.shape[2:]), **attributes)
    assert_adjoint(y, dy, x, dx)
    gradient = first("ConvBackwardFilter", x, dy, np.array(weights.shape), **attributes)
    assert_adjoint(y, dy, weights, gradient)


@pytest.mark.parametrize("mode", ["max", "mean"])
def test_convpooling(check, mode):
    bias = normal(5)
    y = sigmoid(convolve(X, FILTER) + bias[:, None, None])
    pooled = getattr(windows(y, (2, 3), (1, 2), (1, 1), (0, 1), (1, 0)), mode)((4, 5))
    pool = {"size": [2, 3], "stride": [1, 2], "pad_begin": [0, 1], "pad_end": [1, 0], "mode": mode}
    attributes = {f"pool_{name}": value for name, value in pool.items()} | WINDOW
    check(pooled, "ConvPool", X, FILTER, bias, activation="sigmoid", **attributes)


def test_separable_conv(check):
    rows, columns = normal(5, 4, 1, 2), normal(5, 4, 1, 3)
    y = np.einsum("nchwij,ocj,oci->nohw", TAPS, rows[:, :, 0], columns[:, :, 0])
    check(y, "SeparableConv", X, rows, columns, **WINDOW)


def test_local(check):
    weights = normal(4, 6, 4, 3, 2, 5)
    y = np.einsum("nchwij,hwcijo->nohw", TAPS, weights)
    check(y, "LocalShare", X, weights, unshared=True, **WINDOW)


def test_group_local(check):
    weights = normal(2, 4, 6, 2, 3, 2, 3)
    y = np.einsum("ngchwij,ghwcijo->ngohw", TAPS.reshape(2, 2, 2, 4, 6, 3, 2), weights)
    check(y.reshape(2, 6, 4, 6), "LocalShare", X, weights, unshared=True, **WINDOW)


def test_local_share(check):
    weights = normal(2, 3, 4, 3, 2, 5)
    cells = TAPS.reshape(2, 4, 2, 2, 3, 2, 3, 2)
    y = np.einsum("ncahbwij,abcijo->noahbw", cells, weights)
    check(y.reshape(2, 5, 4, 6), "LocalShare", X, weights, **WINDOW)
    gradient = np.einsum("ncahbwij,noahbw->abcijo", cells, y)
    dy = y.reshape(2, 5, 4, 6)
    check(gradient, "LocalShareBackwardFilter", X, dy, np.array(weights.shape), **WINDOW)
    dx = np.einsum("noahbw,abcijo->ncahibwj", y, weights).reshape(2, 4, 12, 12)
    check(dx, "LocalShareBackwardData", dy, weights, np.array(dx.shape), stride=[3, 2])


@pytest.mark.parametrize("shape", [(2, 3, 4, 3, 2, 5), (2, 2, 3, 2, 3, 2, 5)])
def test_local_share_adjoint(shape):
    x, weights = wide(*X.shape), wide(*shape)
    y = first("LocalShare", x, weights, **WINDOW)
    dy = wide(*y.shape)
    dx = first("LocalShareBackwardData", dy, weights, np.array(x.shape), **WINDOW)
    assert_adjoint(y, dy, x, dx)
    gradient = first("LocalShareBackwardFilter", x, dy, np.array(shape), **WINDOW)
    assert_adjoint(y, dy, weights, gradient)


def test_mask_conv(check):
    mask = (normal(8, 6) > 1).astype(np.int32) * 7
    reached = windows(mask[None, None], (3, 2), **WINDOW).any((4, 5))[0, 0].astype(np.int32)
    assert 0 < reached.mean() < 1
    check(reached, "MaskPropagate", mask, size=[3, 2], **WINDOW)
    check(np.where(reached, convolve(X, FILTER), 0), "MaskConv", X, FILTER, reached, **WINDOW)


def test_region_restricted_convolution_and_its_adjoint(check):
    labels = (normal(2, 8, 6) > 0).astype(np.int32), (normal(2, 4, 6) > 0).astype(np.int32)
    same = windows(labels[0][:, None], (3, 2), **WINDOW) == labels[1][:, None, :, :, None, None]
    y = np.einsum("nchwij,ocij->nohw", TAPS * same, FILTER)
    check(y, "RegionConv", X, FILTER, *labels, **WINDOW)
    x, weights, dy = wide(*X.shape), wide(6, 2, 3, 2), wide(2, 6, 4, 6)
    y = first("RegionConv", x, weights, *labels, groups=2, **WINDOW)
    dx = first("RegionConvBackwardData", dy, weights, *labels, groups=2, **WINDOW)
    assert_adjoint(y, dy, x, dx)


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_images2neibs(check, dtype):
    x = (X * 20).astype(dtype)
    check(windows(x, (3, 2), **WINDOW), "SlidingWindows", x, size=[3, 2], **WINDOW)


def test_sliding_window_transpose(check):
    taps = normal(*TAPS.shape)
    pixels = windows(1 + np.arange(X.size).reshape(X.shape), (3, 2), **WINDOW)
    sums = np.bincount(pixels.ravel(), taps.ravel())[1:].reshape(X.shape).astype(np.float32)
    check(sums, "SlidingWindowsTranspose", taps, size=[3, 2], image=[8, 6], **WINDOW)


def test_sliding_window_transpose_adjoint():
    x = wide(2, 3, 5, 6, 4)
    y = first("SlidingWindows", x, size=[2, 3, 2], **VOLUME)
    dy = wide(*y.shape)
    dx = first("SlidingWindowsTranspose", dy, size=[2, 3, 2], image=x.shape[2:], **VOLUME)
    assert_adjoint(y, dy, x, dx)


def test_batch_normalization(check):
    scale, bias = normal(4, 1, 1), normal(4, 1, 1, seed=1)
    for axes in ((0, 2, 3), (0,)):
        mean, variance = X.mean(axes, keepdims=True), X.var(axes, keepdims=True)
        factor = 1 / np.sqrt(variance + 0.01)
        y = (X - mean) * factor * scale + bias
        check(y, "BatchNorm", X, scale, bias, mean, variance, epsilon=0.01)
        check([y, mean, factor], "BatchNormTraining", X, scale, bias, axes=axes, epsilon=0.01)


def test_layer_norm(check):
    scale, bias = normal(8, 6), normal(8, 6, seed=1)
    y = (X - X.mean((2, 3), keepdims=True)) / np.sqrt(X.var((2, 3), keepdims=True) + 0.1)
    check(y * scale + bias, "LayerNorm", X, scale, bias, axis=-2, epsilon=0.1)


def test_lrn(check):
    squares = np.stack([(X[:, max(c - 1, 0) : c + 2] ** 2).sum(1) for c in range(4)], 1)
    y = X * (2 + 0.1 * squares) ** -0.6
    check(y, "LocalResponseNorm", X, size=3, bias=2.0, alpha=3 * 0.1, beta=0.6)


def test_softmax(check):
    for axis in (1, -1):
        check(np.exp(X) / np.exp(X).sum(axis, keepdims=True), "Softmax", X, axis=axis)


def test_dot(check):
    a, b = normal(37), normal(37, seed=1)
    check(np.dot(a, b).reshape(1, 1), "MatMul", a[None], b[:, None])


@pytest.mark.parametrize("size", [1, 3, 70])
def test_matrix_inverse(check, size):
    x = normal(2, size, size)
    check(np.linalg.inv(x.astype(np.float64)).astype(np.float32), "MatrixInverse", x)
    # No pivot is on the diagonal, and the columns' scales lie far apart.
    scattered = np.eye(size)[::-1] * np.logspace(-20, 20, size)
    np.testing.assert_allclose(first("MatrixInverse", scattered), np.linalg.inv(scattered), 1e-12)


@pytest.mark.parametrize("scale", [1e-280, 1, 1e280])
def test_the_inverse_does_not_depend_on_units(scale):
    x = wide(6, 6)
    rows, columns = np.logspace(-12, 12, 6)[:, None] * scale, np.logspace(10, -10, 6)
    y = first("MatrixInverse", x * rows * columns)
    np.testing.assert_allclose(y * columns[:, None] * rows.T, np.linalg.inv(x), rtol=1e-9)


def test_the_inverse_of_an_affine_map_keeps_its_zeros():
    y = first("MatrixInverse", np.float32([[2, 0, 300], [0, 4, 2**70], [0, 0, 1]]))
    np.testing.assert_array_equal(y, [[0.5, 0, -150], [0, 0.25, -(2.0**68)], [0, 0, 1]])


@pytest.mark.parametrize("size", [2, 3, 4, 9])
def test_a_product_of_lower_rank_is_singular(size):
    rng = np.random.default_rng(size)
    for _ in range(20):
        left, right = rng.integers(-4, 5, (2, size, size - 1))
        with pytest.raises(relite.Error, match="singular"):
            ops.run("MatrixInverse", np.float32(left @ right.T))


def test_the_memory_limit_covers_the_matrices_of_a_decomposition():
    # U takes 4 MB, the reference's copy of it 8 MB, and Eigen's at least twice that.
    relite.set_memory_limit(relite.memory_in_use() + 20_000_000)
    try:
        with pytest.raises(relite.Error, match="limit"):
            ops.run("Svd", normal(1000, 1), full_matrices=True)
    finally:
        relite.set_memory_limit(None)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", [(2, 7, 3), (2, 3, 7), (2, 1, 1), (2, 5, 5)])
def test_svd(check, shape, full):
    x = wide(*shape)
    x[1] = x[1, :, :1] * x[1, :1]  # Of rank 1.
    expected = np.linalg.svd(x, full)
    check(expected.S, "Svd", x, vectors=False, full_matrices=full)
    u, values, v = ops.run("Svd", x, full_matrices=full)
    assert (u.shape, v.shape) == (expected.U.shape, expected.Vh.shape)
    count = values.shape[1]
    np.testing.assert_allclose(u[:, :, :count] * values[:, None] @ v[:, :count], x, atol=1e-13)
    for vectors in (*u.swapaxes(1, 2), *v):
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(vectors)), atol=1e-13)


@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e300])
def test_svd_of_values_that_lie_far_apart(scale):
    left, right = (np.linalg.qr(wide(size, size))[0] for size in (50, 40))
    wanted = np.concatenate([np.ones(5), np.logspace(0, -18, 30), np.zeros(5)])
    x = left[:, :40] * wanted @ right * scale
    u, values, v = ops.run("Svd", x, full_matrices=False)
    np.testing.assert_allclose(values, wanted * scale, rtol=0, atol=1e-13 * scale)
    np.testing.assert_allclose(u * values @ v, x, rtol=0, atol=1e-13 * scale)
    for vectors in (u.T, v):
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(40), atol=1e-13)


@pytest.mark.parametrize("name", ["MatrixInverse", "Svd"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_spoils_only_its_own_result(name, value):
    x = normal(2, 3, 3)
    x[0, 1, 2] = value
    for output in ops.run(name, x):
        assert np.isnan(output[0]).all()
        assert np.isfinite(output[1]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_cross_product(check, dtype):
    a, b = (normal(3, 4, 2) * 9).astype(dtype), (normal(4, 1, 3) * 9).astype(dtype)
    check(np.cross(a, b, 0, -1, 1), "Cross", a, b, axis_a=0, output_axis=1)


ACTIVATIONS = {"identity": lambda x: x, "relu": lambda x: np.maximum(x, 0), "tanh": np.tanh}


def step(cell, gates, c):
    """The hidden and the cell state."""
    if cell != "lstm":
        return ACTIVATIONS[cell](gates), c
    i, f, g, o = np.split(gates, 4, -1)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


def check_cell(check, cell, rows):
    x, h, c = normal(3, 7), normal(3, 5), normal(3, 5, seed=1)
    w, r, b = normal(rows, 7), normal(rows, 5, seed=2), normal(2, rows)
    gates = x @ w.T + h @ r.T + b.sum(0)
    expected, inputs = [*step(cell, gates, c), gates], [x, w, b[0], h, r, b[1], c]
    if cell != "lstm":
        expected, inputs = expected[:1], inputs[:-1]
    check(expected, "RecurrentCell", *inputs, cell=cell)


@pytest.mark.parametrize("cell", ACTIVATIONS)
def test_rnn_cell(check, cell):
    check_cell(check, cell, 5)


def test_lstm_cell(check):
    check_cell(check, "lstm", 20)


def check_layers(check, cell, layers, directions, bias):
    rows, count = (20, 2) if cell == "lstm" else (5, 1)
    x, initial = normal(6, 3, 7), normal(2, layers * directions, 3, 5)
    y, flat, last = x, [], []
    for layer in range(layers):
        sequences = np.empty((6, 3, directions, 5), np.float32)
        for direction in range(directions):
            index = layer * directions + direction
            w, r, b = (normal(rows, n, seed=index) / 3 for n in (y.shape[2], 5, 2))
            flat += [w, r, *(b.T if bias else ())]
            h, c = initial[:, index]
            for t in range(6)[:: -1 if direction else 1]:
                h, c = step(cell, y[t] @ w.T + h @ r.T + b.sum(1) * bias, c)
                sequences[t, :, direction] = h
            last.append((h, c))
        y = sequences.reshape(6, 3, -1)
    inputs = x, np.concatenate(flat, None), *initial[:count]
    attributes = {"layers": layers, "bidirectional": directions == 2, "bias": bias, "cell": cell}
    expected = [y, *np.stack(last, 1)[:count]]
    check(expected, "RecurrentLayers", *inputs, units=5, **attributes)
    assert [
        each.declined for each in ops.algorithms("RecurrentLayers", *inputs, units=5, **attributes)
    ] == [None, None]


@pytest.mark.parametrize("cell", ACTIVATIONS)
def test_rnn(check, cell):
    check_layers(check, cell, 1, 1, bias=True)
    check_layers(check, cell, 2, 2, bias=False)


def test_lstm(check):
    check_layers(check, "lstm", 1, 1, bias=False)
    check_layers(check, "lstm", 3, 2, bias=True)


LABELS = np.zeros((2, 8, 6), np.int32)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "reason"),
    [
        ("BatchConv", [X, normal(3, 5, 4, 1, 1)], {}, "a filter for each image"),
        ("Cross", [normal(4), normal(3)], {}, "vectors of 3 elements"),
        ("LocalShare", [X, normal(4, 6, 4, 1, 1, 2)], {"unshared": True}, "has no weights for"),
        ("MatrixInverse", [np.float32([[1, 2, 3], [4, 5, 6], [7, 8, 9]])], {}, "singular"),
        ("MatrixInverse", [np.zeros((2, 2))], {}, "singular"),
        ("MatrixInverse", [X], {}, "square"),
        ("RecurrentCell", [normal(2, 2)] * 6, {"cell": "lstm"}, "has a cell state"),
        ("RecurrentLayers", [X[0], normal(51)], {"units": 5}, "51 weights do not suit"),
        ("RecurrentLayers", [X[0], normal(65), normal(1, 2, 5)], {"units": 5}, "hidden states"),
        ("RecurrentLayers", [X[0], normal(65)], {}, "cannot be 1 layers of 0 units"),
        ("RegionConv", [X, FILTER, LABELS, LABELS], {}, "one integer label for each pixel"),
        ("SeparableConv", [X, FILTER, FILTER], {}, "expected two filters"),
        ("SlidingWindows", [X], {"size": [9, 1]}, "does not fit"),
        ("SlidingWindowsTranspose", [TAPS], {"size": [3, 2], "image": [8, 6]}, "expected windows"),
        ("Svd", [normal(3)], {}, "expected matrices"),
    ],
)
def test_bad_operands_are_named(name, inputs, attributes, reason):
    with pytest.raises(relite.Error, match=reason):
        ops.run(name, *inputs, **attributes)
