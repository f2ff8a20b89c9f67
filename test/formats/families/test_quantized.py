"""Products, pooling, quantization and layouts."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from relite import ops

RNG = np.random.default_rng(0)
WINDOW = {"stride": (2, 1), "pad_begin": (1, 0), "pad_end": (1, 0)}


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def codes(*shape):
    return RNG.integers(-128, 128, shape, dtype=np.int8)


def round_away(x):
    return np.trunc(x.astype(np.float64) + np.copysign(0.5, x)).astype(np.float32)


def encode(real, scale):
    return np.clip(round_away(real / np.float32(scale)), -128, 127).astype(np.int8)


def windows(x, size, fill=0):
    """Under WINDOW."""
    padded = np.pad(x, ((0, 0), (0, 0), (1, 1), (0, 0)), constant_values=fill)
    return sliding_window_view(padded, size, (2, 3))[:, :, ::2]


def convolve(x, filters):
    return np.einsum("nchwyx,ocyx->nohw", windows(x, filters.shape[2:]), filters)


X, FILTERS = normal(2, 4, 7, 6), normal(5, 4, 3, 2)
Y = convolve(X, FILTERS)


def test_convolution(check):
    check(Y, "Conv", X, FILTERS, **WINDOW)
    gradient = normal(*Y.shape)
    by_filter = np.einsum("nchwyx,nohw->ocyx", windows(X, (3, 2)), gradient)
    check(by_filter, "ConvBackwardFilter", X, gradient, np.array(FILTERS.shape), **WINDOW)
    spread = np.zeros((2, 4, 9, 6), np.float32)
    for y, x in np.ndindex(3, 2):
        tap = np.einsum("nohw,oc->nchw", gradient, FILTERS[:, :, y, x])
        spread[:, :, y : y + 7 : 2, x : x + 5] += tap
    check(spread[:, :, 1:-1], "ConvTranspose", gradient, FILTERS, **WINDOW)


def test_convolution_adjoint():
    filters, gradient = normal(6, 2, 3, 2), normal(2, 6, 4, 5)
    settings = {**WINDOW, "groups": 2}
    (y,) = ops.run("Conv", X, filters, **settings)
    (by_x,) = ops.run("ConvTranspose", gradient, filters, **settings)
    (by_filters,) = ops.run("ConvBackwardFilter", X, gradient, np.array(filters.shape), **settings)
    for product in (np.vdot(X, by_x), np.vdot(filters, by_filters)):
        assert product == pytest.approx(np.vdot(y, gradient), abs=1e-3)


def test_conv_bias(check):
    bias, z = normal(5), normal(*Y.shape)
    expected = np.maximum(Y + bias[:, None, None] + z, 0)
    check(expected, "Conv", X, FILTERS, bias, z, activation="relu", **WINDOW)

    # With these scales, one sum in ten is next to a tie.
    x, filters, offsets = codes(*X.shape) // 8, codes(*FILTERS.shape) // 8, codes(5).astype("i4")
    sums = convolve(x.astype(np.int32), filters) + offsets[:, None, None]
    scale = np.float32(0.005)
    inputs = x, filters, None, None, offsets, scale, np.int8(0)
    expected = encode(sums.astype(np.float32) * scale, 0.05)
    check(expected, "QuantizedConv", *inputs, y_scale=0.05, **WINDOW)


def check_products(check, *batches):
    a, b = normal(*batches, 5, 3), normal(*batches, 4, 5)
    expected = a.swapaxes(-1, -2) @ b.swapaxes(-1, -2)
    check(expected, "MatMul", a, b, transpose_a=True, transpose_b=True)
    a, b = codes(*batches, 3, 5), codes(*batches, 5, 4)
    check((a.astype(np.int32) - 7) @ b, "QuantizedMatMul", a, b, np.int8(7))


def test_matrix_mul(check):
    check_products(check)


def test_batched_matrix_mul(check):
    check_products(check, 2)


def test_pooling(check):
    settings = {"size": (3, 2), **WINDOW}
    taps = windows(X, (3, 2), np.nan)
    largest = np.nanmax(taps, (4, 5))
    check(largest, "Pool", X, **settings)
    check(np.nansum(taps, (4, 5)) / 6, "Pool", X, mode="mean", **settings)
    check(np.nanmean(taps, (4, 5)), "Pool", X, mode="mean_skip_padding", **settings)
    x = codes(*X.shape)
    means = round_away(np.nanmean(windows(x.astype(np.float64), (3, 2), np.nan), (4, 5)))
    check(means.astype(np.int8), "Pool", x, mode="mean_skip_padding", **settings)

    gradient, spread = normal(*largest.shape), np.zeros((2, 4, 9, 6), np.float32)
    for y, x in np.ndindex(3, 2):
        spread[:, :, y : y + 7 : 2, x : x + 5] += gradient * (taps[..., y, x] == largest)
    check(spread[:, :, 1:-1], "PoolBackward", X, largest, gradient, **settings)


@pytest.mark.parametrize("mode", ["max", "mean", "mean_skip_padding"])
def test_pooling_adjoint(mode):
    settings = {"mode": mode, "size": (3, 2), **WINDOW}
    (y,) = ops.run("Pool", X, **settings)
    gradient = normal(*y.shape)
    (by_x,) = ops.run("PoolBackward", X, y, gradient, **settings)
    assert np.vdot(X, by_x) == pytest.approx(np.vdot(y, gradient), abs=1e-4)


def test_adaptive_pooling(check):
    taps = sliding_window_view(X, (3, 3), (2, 3))[:, :, ::2]
    check(taps.max((4, 5)), "AdaptivePool", X, np.array([3, 4]))
    check(taps.mean((4, 5)), "AdaptivePool", X, np.array([3, 4]), mode="mean")


def test_elemwise_multi_type(check):
    a, b = codes(9, 40), codes(40)
    a_scale, b_scale, y_scale = np.float32([0.01, 0.02, 0.1])
    p, q = a * a_scale, b * b_scale
    inputs = a, a_scale, None, b, b_scale, None, y_scale
    for mode, real in {"add": p + q, "add_relu": np.maximum(p + q, 0), "mul": p * q}.items():
        check(encode(real, y_scale), "QuantizedBinary", *inputs, mode=f"real_{mode}")
    table = encode(np.tanh(np.arange(256).astype(np.int8) * a_scale), b_scale)
    check(encode(np.tanh(p), b_scale), "Lookup", a, table)


TIES = np.arange(-60, 60, dtype=np.float32) / 8
RANGE = {"qmin": -20, "qmax": 23}
STEP, ZERO_POINT = np.float32([0.25, 3])


def test_fake_quant(check):
    expected = (np.clip(round_away(TIES * 4) + 3, -20, 23) - 3) / 4
    check(expected, "FakeQuantize", TIES, STEP, ZERO_POINT, **RANGE)


def test_lsq(check):
    expected = (round_away(np.clip(TIES * 4 + 3, -20, 23)) - 3) / 4
    check(expected, "FakeQuantize", TIES, STEP, ZERO_POINT, mode="lsq", **RANGE)


def test_tqt(check):
    expected = np.clip(round_away(TIES * 4), -20, 23) / 4
    check(expected, "FakeQuantize", TIES, np.float32(-2), mode="tqt", **RANGE)


# The modes, the input's shape, what it is padded to, how that splits, and the order of the parts.
RELAYOUTS = [
    ("nhwc_nhwcd4 nhwc_nhwcd4i", (2, 3, 5, 6), (2, 3, 5, 8), (2, 3, 5, 2, 4), "01324"),
    ("nchw_nhwcd4 nchw_nhwcd4i", (2, 6, 3, 5), (2, 8, 3, 5), (2, 2, 4, 3, 5), "03142"),
    ("nchw_nchw4", (2, 6, 3, 5), (2, 8, 3, 5), (2, 2, 4, 3, 5), "01342"),
    ("nchw_nchw4_ic_small", (2, 3, 3, 5), (2, 4, 3, 5), (2, 1, 4, 3, 5), "01342"),
    ("nchw_nchw88", (2, 9, 3, 5), (2, 16, 3, 5), (2, 2, 8, 3, 5), "01342"),
    ("nchw_nchw64", (2, 65, 1, 2), (2, 128, 1, 2), (2, 2, 64, 1, 2), "01342"),
    ("nchw_nhwc", (2, 6, 3, 5), None, None, "0231"),
    ("nchw4_chwn4", (2, 6, 3, 5, 4), None, None, "12304"),
    (
        "inter_weight_dense inter_weight_densei",
        (8, 3, 1, 2),
        (8, 4, 1, 2),
        (2, 4, 4, 1, 2),
        "03421",
    ),
    ("inter_weight_group inter_weight_groupi", (3, 8, 4, 1, 2), None, (3, 2, 4, 4, 1, 2), "014532"),
    ("inter_weight_chan inter_weight_chani", (8, 1, 1, 3, 2), None, (2, 4, 1, 3, 2), "02341"),
    ("inter_weight_densei_dot", (8, 6, 3, 2), (8, 8, 3, 2), (2, 4, 2, 4, 3, 2), "045213"),
    ("inter_weight_groupi_dot", (3, 8, 8, 1, 2), None, (3, 2, 4, 2, 4, 1, 2), "0156324"),
    ("nchw_nchw88_conv_dense_weight", (16, 9, 1, 2), (16, 16, 1, 2), (2, 8, 2, 8, 1, 2), "024531"),
    (
        "nchw_nchw88_conv_chan_weight",
        (9, 1, 1, 3, 2),
        (16, 1, 1, 3, 2),
        (2, 8, 1, 1, 3, 2),
        "023451",
    ),
    ("nchw_nchw88_conv_group_weight", (3, 16, 8, 1, 2), None, (3, 2, 8, 1, 8, 1, 2), "0135642"),
    ("nchw_nchw4_ic_small_conv_dense_weight", (5, 3, 3, 2), (5, 4, 3, 2), (5, 1, 4, 3, 2), "01342"),
    ("nchw_nchw4_weight", (5, 6, 3, 2), (8, 8, 3, 2), (8, 2, 4, 3, 2), "01342"),
    ("nchw_nchw4_weight", (3, 5, 6, 1, 2), (3, 8, 8, 1, 2), (3, 8, 2, 4, 1, 2), "012453"),
]
INVERSES = {
    "nhwc_nhwcd4": "nhwcd4_nhwc",
    "nhwc_nhwcd4i": "nhwcd4i_nhwc",
    "nchw_nhwcd4": "nhwcd4_nchw",
    "nchw_nhwcd4i": "nhwcd4i_nchw",
    "nchw_nchw4": "nchw4_nchw",
    "nchw_nchw88": "nchw88_nchw",
    "nchw_nchw64": "nchw64_nchw",
    "nchw_nhwc": "nhwc_nchw",
    "nchw4_chwn4": "chwn4_nchw4",
}


@pytest.mark.parametrize(("modes", "shape", "whole", "parts", "order"), RELAYOUTS)
def test_relayout_format(check, modes, shape, whole, parts, order):
    x = codes(*shape)
    padded = np.pad(x, [(0, new - old) for old, new in zip(shape, whole or shape, strict=True)])
    packed = padded.reshape(parts or shape).transpose([*map(int, order)])
    for mode in modes.split():
        check(packed, "RelayoutFormat", x, mode=mode)
        if mode in INVERSES:
            check(padded, "RelayoutFormat", packed, mode=INVERSES[mode])


def test_relayout_format_pads_and_cuts_each_group(check):
    x = normal(2, 6, 3, 5)
    packed = np.pad(x.reshape(2, 2, 3, 3, 5), [(0, 0), (0, 0), (0, 1), (0, 0), (0, 0)])
    packed = packed.transpose(0, 1, 3, 4, 2)
    check(packed, "RelayoutFormat", x, mode="nchw_nchw4", groups=2)
    check(x, "RelayoutFormat", packed, mode="nchw4_nchw", groups=2, channels=6)
