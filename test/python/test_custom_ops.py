import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import relite

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def load(onnx_file):
    """Loads y = -Op(Transpose(x)), so that the operator meets a view and feeds a kernel."""
    path = onnx_file(
        """(float[N, M] x) => (float[] y) {
            turned = Transpose(x)
            custom = example.Op(turned)
            y = Neg(custom)
        }"""
    )
    return lambda op, **options: relite.Model(path, custom_ops={"example::Op": op}, **options)


def error_of(function, *arguments):
    with pytest.raises(relite.Error) as caught:
        function(*arguments)
    return caught.value


@pytest.mark.parametrize("reference", [False, True])
@pytest.mark.parametrize("x", [X, X[:1], X[:0]], ids=["full", "row", "empty"])
def test_a_function_keeps_the_type_of_its_input(load, reference, x, assert_same):
    y = load(lambda x: x[::-1] + 1, reference=reference).run({"x": x})["y"]
    assert_same(y, -(x.T[::-1] + 1))


def test_gets_attributes_and_absent_inputs_and_gives_several_outputs(onnx_file, assert_same):
    path = onnx_file(
        """(float[N, 3] x) => (bfloat16[] rows, int64[] count) {
            rows, count = example.Op<a = 2, b = [0.5, 1.5], c = "fast", d = [5000000000, 1]>(x, , x)
        }"""
    )
    types, calls = [], []

    def infer(x, absent, again, **attributes):
        types.append((x, absent, attributes))
        return relite.TensorType(ml_dtypes.bfloat16, x.shape[:1]), relite.TensorType(np.int64, ())

    def run(x, absent, again, **attributes):
        calls.append((absent, attributes))
        return (x + again).sum(axis=1).astype(ml_dtypes.bfloat16), np.int64(len(x))

    model = relite.Model(path, custom_ops={"example::Op": relite.CustomOp(run, infer)})
    rows, count = model.run({"x": X}).values()
    assert_same(rows, np.array([6, 24], ml_dtypes.bfloat16))
    assert_same(count, np.array(2))

    attributes = {"a": (2,), "b": (0.5, 1.5), "c": "fast", "d": (5_000_000_000, 1)}
    assert calls == [(None, attributes)]
    assert types[0] == (relite.TensorType(np.dtype("float32"), (None, 3)), None, attributes)
    assert types[-1][0].shape == (2, 3)


def test_replaces_an_operator_of_the_default_domain(onnx_file):
    path = onnx_file("(float[2, 3] x) => (float[2, 3] y) { y = Relu(x) }")
    y = relite.Model(path, custom_ops={"Relu": np.negative}).run({"x": X})["y"]
    np.testing.assert_array_equal(y, -X)


def test_inputs_are_the_functions_to_keep_and_change(load):
    kept = []

    def keep(x):
        x += 1
        kept.append(x)
        return x

    model = load(keep)
    model.run({"x": X})
    model.run({"x": 2 * X})
    np.testing.assert_array_equal(kept, [X.T + 1, 2 * X.T + 1])


def test_an_exception_is_the_cause_and_the_model_survives(load):
    def picky(x):
        if x.shape[1] == 1:
            raise ValueError("one row \0is too few")
        return x

    model = load(picky)
    error = error_of(model.run, {"x": X[:1]})
    assert error.code == "callback_failed" and "ValueError: one row is too few" in str(error)
    assert isinstance(error.__cause__, ValueError)
    assert error_of(model.run, {}).__cause__ is None
    np.testing.assert_array_equal(model.run({"x": X})["y"], -X.T)


def test_an_exception_at_load_is_the_cause(load):
    error = error_of(load, relite.CustomOp(np.negative, lambda x: 1 / 0))
    assert error.code == "callback_failed"
    assert isinstance(error.__cause__, ZeroDivisionError)


def test_an_interrupt_comes_back_as_itself(load):
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(interrupted).run({"x": X})


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (lambda x: x.T, "must be float32[3, 2], got float32[2, 3]"),
        (lambda x: x.astype(np.int32), "got int32[3, 2]"),
        (lambda x: None, "got object[]"),
        (lambda x: (x, x), "1 output(s), but the function gave 2"),
        (relite.CustomOp(np.negative, lambda x: x.shape[0]), "expected a relite.TensorType"),
        (relite.CustomOp(np.negative, lambda x: relite.TensorType(complex, ())), "complex128"),
        (relite.CustomOp(np.negative, lambda x: relite.TensorType(x.dtype, (1.5,))), "integer"),
        (relite.CustomOp(np.negative, lambda x: relite.TensorType(x.dtype, (1,) * 13)), "13"),
        ("negative", "expected functions"),
    ],
)
def test_refuses_wrong_results(load, op, message):
    assert message in str(error_of(lambda: load(op).run({"x": X})))


@pytest.mark.parametrize("shape", [None, (None, 2)])
def test_refuses_a_shape_that_stays_free(load, shape):
    model = load(relite.CustomOp(np.negative, lambda x: relite.TensorType(x.dtype, shape)))
    assert error_of(model.run, {"x": X}).code != "internal_error"


def test_the_model_alone_keeps_its_functions_alive(load):
    def double(x):
        return 2 * x

    model, function = load(double), weakref.ref(double)
    del double
    gc.collect()
    np.testing.assert_array_equal(model.run({"x": X})["y"], -2 * X.T)
    del model
    gc.collect()
    assert function() is None


def test_each_thread_gets_its_own_result_or_exception(load):
    all_inside = threading.Barrier(4, timeout=30)

    def odd_fails(x):
        all_inside.wait()
        if x[0, 0] % 2:
            raise ValueError(x[0, 0])
        return x

    model = load(odd_fails)
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(model.run, {"x": X + number}) for number in range(40)]
    for number, run in enumerate(runs):
        if number % 2:
            assert run.exception().__cause__.args == (number,)
        else:
            np.testing.assert_array_equal(run.result()["y"], -(X.T + number))
