"""Inputs that are no arrays, and outputs to fill that lie near or on the inputs."""

import array

import numpy as np
import pytest
import relite


@pytest.fixture
def identity(onnx_file):
    def run(dtype, x):
        kind = {"float32": "float", "float64": "double"}.get(dtype, dtype)
        path = onnx_file(f"({kind}[] x) => ({kind}[] y) {{ y = Identity(x) }}")
        return relite.Model(path).run({"x": x})["y"]

    return run


@pytest.mark.parametrize(
    ("dtype", "x"),
    [
        ("float32", 0.1),
        ("float32", [[1, 2.5], (float("inf"), True)]),
        ("float32", [10**30]),
        ("float16", [65504, float("nan")]),
        ("bfloat16", [1.5, 2]),
        ("int32", [[101, -(2**31)]]),
        ("int64", 7),
        ("int64", [[], []]),
        ("uint64", [0, 2**64 - 1]),
        ("bool", [True, False]),
        ("float32", np.float32(2)),
        ("float32", np.array(2, ">f4")),
        ("float32", [np.ones(2, np.float32), np.zeros(2, np.float32)]),
        ("int16", array.array("h", [1, 2])),
        ("uint8", memoryview(b"read-only")),
    ],
)
def test_takes_numbers_lists_and_buffers(identity, dtype, x):
    y = identity(dtype, x)
    expected = np.array(x, dtype)
    assert (y.dtype, y.shape, y.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@pytest.mark.parametrize(
    ("dtype", "x", "message"),
    [
        ("int32", [1, 2.5], "expected int32.*got float64"),
        ("bool", [0, 1], "expected bool.*got int64"),
        ("int32", [1, 2**31], "'x': 2147483648 does not fit int32"),
        ("int64", [-1, 2**63], "does not fit int64"),
        ("uint8", -1, "-1 does not fit uint8"),
        ("float16", [1, 1e6], "1000000.0 does not fit float16"),
        ("float32", 10**400, "'x'.*too large"),
        ("float32", np.float64(1), "expected float32.*got float64"),
        ("float32", [np.zeros(2)], "expected float32.*got float64"),
        ("float32", ["1.5"], "'x'.*real numbers"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_never_converts_an_array_or_changes_a_number(identity, dtype, x, message):
    with pytest.raises(relite.Error, match=message):
        identity(dtype, x)


@pytest.fixture
def mirror(onnx_file):
    """Working in place would spoil its outputs."""
    return relite.Model(
        onnx_file(
            "(float[3, 3] x) => (float[3, 3] y, float[3, 3] z) { y = Transpose(x) z = Neg(x) }"
        )
    )


def test_an_output_that_shares_memory_is_refused_or_right(mirror, rng):
    memory = np.zeros(64, np.float32)

    def place():
        steps = rng.permutation([1, 3]) * rng.choice([-2, -1, 1, 2])
        return np.ndarray((3, 3), np.float32, memory, 4 * rng.integers(16, 48), tuple(4 * steps))

    filled = 0
    for _ in range(500):
        memory[:] = np.arange(64)
        x, y, z = place(), place(), place()
        before = x.copy()
        try:
            mirror.run({"x": x}, out={"y": y, "z": z})
        except relite.Error as error:
            assert "overlaps" in str(error)
            np.testing.assert_array_equal(memory, np.arange(64))
        else:
            filled += 1
            np.testing.assert_array_equal([x, y, z], [before, before.T, -before])
    assert 0 < filled < 500


def test_columns_of_one_array_serve_as_input_and_outputs(mirror):
    table = np.arange(27, dtype=np.float32).reshape(3, 9)
    x, y, z = np.hsplit(table, 3)
    mirror.run({"x": x}, out={"y": y, "z": z})
    np.testing.assert_array_equal(table, np.hstack([x, x.T, -x]))
