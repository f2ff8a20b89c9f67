import numpy as np
import pytest
import relite
from numpy.lib.stride_tricks import sliding_window_view
from relite import ops

RNG = np.random.default_rng(1)
X = RNG.standard_normal((2, 5, 9, 8), np.float32)
FILTER = RNG.standard_normal((7, 5, 3, 3), np.float32)
A, B = RNG.standard_normal((13, 21), np.float32), RNG.standard_normal((17, 21), np.float32)
WINDOWS = sliding_window_view(X, (3, 3), axis=(2, 3))

# Operator, inputs, attributes, and NumPy's outputs.
CASES = [
    (
        "Conv",
        (X, FILTER),
        {"stride": (2, 1), "activation": "relu"},
        [np.maximum(np.einsum("nchwij,ocij->nohw", WINDOWS[:, :, ::2], FILTER), 0)],
    ),
    ("MatMul", (A, B), {"transpose_b": True}, [A @ B.T]),
    ("MatMul", (A, B.T, None, B[:, 0]), {}, [A @ B.T + B[:, 0]]),
    ("Pool", (X,), {"mode": "max", "size": np.array([3, 3])}, [WINDOWS.max((4, 5))]),
    ("Elemwise", (X, X[0, :, :1, :1]), {"mode": "mul"}, [X * X[0, :, :1, :1]]),
    ("Elemwise", (A.astype(">f4"), A[::-1]), {"mode": "less"}, [np.less(A, A[::-1])]),
    ("Elemwise", (A,), {"activation": "clamp", "alpha": -1, "beta": 0.5}, [A.clip(-1, 0.5)]),
    ("Reduce", (X,), {"mode": "mean", "axes": [1, -1], "keep_dims": False}, [X.mean((1, -1))]),
    ("Reduce", (A,), {"mode": "max", "axes": [], "keep_dims": False}, [A.max()]),
    ("ArgReduce", (A,), {"axis": 1, "keep_dims": False}, [A.argmax(1)]),
    ("Softmax", (A,), {}, [np.exp(A) / np.exp(A).sum(-1, keepdims=True)]),
    ("Cast", (A,), {"to": np.int32}, [A.astype(np.int32)]),
    ("Reshape", (A.T, [-1, 3]), {}, [A.T.reshape(-1, 3)]),
    ("Split", (A, [4, 17]), {"axis": 1}, np.split(A, [4], 1)),
    ("Concat", (A, B), {"axis": 0}, [np.concatenate([A, B])]),
]


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_every_algorithm_matches_numpy_or_declines(case, assert_same):
    name, inputs, attributes, expected = case
    assert name in ops.names()
    listed = ops.algorithms(name, *inputs, **attributes)
    for algorithm in [None, *(each.name for each in listed if each.declined is None)]:
        outputs = ops.run(name, *inputs, algorithm=algorithm, **attributes)
        assert len(outputs) == len(expected)
        for actual, wanted in zip(outputs, expected):
            atol = 1e-5 * np.abs(wanted).max() if wanted.dtype.kind == "f" else 0
            assert_same(actual, wanted, atol)
    for algorithm in (each for each in listed if each.declined is not None):
        with pytest.raises(relite.Error, match=algorithm.name):
            ops.run(name, *inputs, algorithm=algorithm.name, **attributes)


def test_a_convolution_has_the_reference_and_a_faster_algorithm():
    listed = ops.algorithms("Conv", X, FILTER)
    assert {"naive" in each.attributes for each in listed if not each.declined} == {True, False}
    assert any(each.declined for each in listed)


@pytest.mark.parametrize(
    ("name", "inputs", "keywords", "message"),
    [
        ("Convolve", (X, FILTER), {}, "Convolve"),
        ("Conv", (X,), {}, "input"),
        ("Conv", (X, None), {}, "input"),
        ("Conv", (X, FILTER.astype(np.float64)), {}, "float64"),
        ("Conv", (X, FILTER), {"strides": (1, 1)}, "strides.*stride"),
        ("Conv", (X, FILTER), {"stride": (1.5, 1)}, "stride.*integers"),
        ("Conv", (X, FILTER), {"stride": None}, "stride"),
        ("Conv", (X, FILTER), {"activation": "rely"}, "activation.*relu"),
        ("Conv", (X, FILTER), {"algorithm": "magic"}, "magic"),
        ("MatMul", (A, B), {}, "17"),
    ],
)
def test_a_bad_call_names_its_cause(name, inputs, keywords, message):
    with pytest.raises(relite.Error, match=message):
        ops.run(name, *inputs, **keywords)
