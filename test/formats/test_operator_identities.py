"""Checks references that no file format reaches, through identities that define them."""

import numpy as np
import pytest
import relite

WINDOWS = [
    {},
    {"stride": [2, 1], "pad_begin": [1, 0], "pad_end": [1, 0]},
    {"stride": [1, 2], "dilation": [2, 2], "pad_begin": [0, 1], "pad_end": [2, 0]},
]


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def run(name, *inputs, **attributes):
    return relite.ops.run(name, *inputs, algorithm="naive", **attributes)[0]


def assert_adjoint(y, dy, x, dx):
    """For y linear in x, the gradient dx is defined by <y, dy> = <x, dx>."""
    assert dx.shape == x.shape
    assert np.vdot(y, dy) == pytest.approx(np.vdot(x, dx), rel=1e-12)


@pytest.mark.parametrize("window", WINDOWS)
def test_transposed_convolution_is_adjoint(window):
    x, weights = normal(2, 4, 8, 8), normal(6, 2, 3, 3)
    y = run("Conv", x, weights, groups=2, **window)
    dy = normal(*y.shape)
    dx = run("ConvTranspose", dy, weights, None, np.array(x.shape[2:]), groups=2, **window)
    assert_adjoint(y, dy, x, dx)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("mode", ["max", "mean", "mean_skip_padding"])
def test_pooling_gradient_is_adjoint(window, mode):
    """Without ties, a maximum is linear in the elements that it picks."""
    pool = {"mode": mode, "size": [3, 3], "ceil_mode": 1, **window}
    x = normal(2, 3, 9, 8)
    y = run("Pool", x, **pool)
    dy = normal(*y.shape)
    assert_adjoint(y, dy, x, run("PoolBackward", x, y, dy, **pool))


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64])
def test_a_propagated_mask_keeps_all_that_a_masked_input_reaches(window, dtype):
    mask = (normal(9, 8) > 1.3).astype(dtype) * 64
    x, weights = normal(2, 3, 9, 8) * (mask != 0), normal(4, 3, 3, 3)
    y = run("Conv", x, weights, **window)
    reached = run("MaskPropagate", mask, size=[3, 3], **window)
    np.testing.assert_array_equal(reached, (y[0, 0] != 0).astype(dtype), strict=True)
    np.testing.assert_array_equal(run("MaskConv", x, weights, reached, **window), y)
    assert not run("MaskConv", x, weights, 1 - reached, **window).any()


def test_interpolated_bytes_round_away_from_zero_and_saturate():
    halves = run("Resize", np.int8([-1, -2, 1, 2]), np.array([2]), mode="linear")
    np.testing.assert_array_equal(halves, np.int8([-2, 2]), strict=True)
    edge = run("Resize", np.uint8([0, 0, 255, 255]), np.array([8]), mode="cubic")
    assert edge[[1, 2, 5, 6]].tolist() == [0, 0, 255, 255]


IMAGE = np.zeros((1, 4, 6, 6))


@pytest.mark.parametrize(
    ("name", "inputs", "attributes", "reason"),
    [
        ("ConvTranspose", [normal(3, 2, 1, 1)], {}, "expected 3 input channels"),
        ("ConvTranspose", [normal(4, 2, 1, 1)], {"output_padding": [1, 0]}, "smaller than"),
        ("ConvTranspose", [normal(4, 2, 1, 1)], {"pad_end": [6, 0]}, "leaves nothing"),
        ("GroupNorm", [], {"groups": 3}, "do not divide into 3 groups"),
        ("LayerNorm", [normal(5)], {}, "expected a scale"),
        ("LocalShare", [normal(4, 1, 4, 1, 1, 2)], {}, "does not divide into 4 by 1 cells"),
        ("LocalShare", [normal(2, 4, 1, 1)], {}, "rank 6 or 7"),
        ("MaskConv", [normal(2, 4, 1, 1), normal(6, 6)], {}, "mask of integers"),
        ("MaskConv", [normal(2, 4, 3, 3), np.ones((6, 6), np.int8)], {}, "expected a mask"),
        ("PoolBackward", [IMAGE, IMAGE], {"size": [2, 2]}, "expected an output and a gradient"),
        ("Resize", [np.array([-1, 2])], {}, "cannot have the size"),
        ("Resize", [np.float32([np.nan])], {"target": "scales"}, "cannot have the size"),
    ],
)
def test_bad_operands_are_named(name, inputs, attributes, reason):
    with pytest.raises(relite.Error, match=reason):
        run(name, IMAGE, *inputs, **attributes)
