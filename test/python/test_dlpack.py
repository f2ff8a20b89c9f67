"""Other libraries' host tensors, and outputs in the caller's memory."""

import weakref

import numpy as np
import pytest
import relite

X = np.linspace(-1, 1, 96, dtype=np.float32).reshape(2, 3, 4, 4)


def test_dlpack_tensors_are_read_and_written_in_place_and_released(classifier, foreign):
    model = relite.Model(classifier)
    x, scores = X.copy().swapaxes(2, 3), np.zeros((4, 2), np.float32).T
    source, target = foreign(x), foreign(scores)
    assert model.run({"x": source}, out={"scores": target}) == {"scores": target}
    np.testing.assert_allclose(scores, model.run({"x": x})["scores"], rtol=1e-5)
    assert source.streams == target.streams == [None]

    references = [weakref.ref(x), weakref.ref(scores)]
    del x, scores, source, target
    assert [reference() for reference in references] == [None, None]


def test_an_operator_takes_dlpack_tensors(foreign):
    (y,) = relite.ops.run("Elemwise", foreign(X), X, mode="mul")
    np.testing.assert_equal(y, X * X)


def test_out_holds_for_one_run_and_any_of_the_outputs(classifier):
    model = relite.Model(classifier)
    names = ["features", "scores"]
    expected = model.run({"x": X}, names)
    scores = np.zeros_like(expected["scores"])
    outputs = model.run({"x": X}, names, out={"scores": scores})
    assert outputs["scores"] is scores
    np.testing.assert_equal(outputs, expected)
    model.run({"x": -X}, names)
    model.run({"x": -X})
    np.testing.assert_equal(scores, expected["scores"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": np.zeros((2, 4), np.float32)}, "dict.*scores"),
        ({"out": {"features": X}}, "features.*scores"),
        ({"out": {"scores": np.zeros((3, 4), np.float32)}}, r"2, ?4.*3, ?4"),
        ({"out": {"scores": np.zeros((2, 4))}}, "float32.*float64"),
        ({"out": {"scores": np.zeros((2, 4), ">f4")}}, "'scores'.*native"),
        ({"out": {"scores": np.frombuffer(bytes(32), np.float32).reshape(2, 4)}}, "writable"),
        ({"out": {"scores": [[0.0] * 4] * 2}}, "'scores'.*writable"),
        ({"out": {"scores": X.ravel()[:8].reshape(2, 4)}}, "overlaps"),
        ({"stream": 0}, "CPU.*stream"),
        ({"stream": -1}, "cuda_stream"),
        ({"stream": "default"}, "cuda_stream"),
    ],
)
def test_a_bad_target_or_stream_leaves_the_model_usable(classifier, options, message):
    model = relite.Model(classifier)
    before = model.run({"x": X})
    with pytest.raises(relite.Error, match=message):
        model.run({"x": X}, **options)
    np.testing.assert_equal(model.run({"x": X}), before)


def test_a_read_only_dlpack_tensor_is_not_written(classifier, foreign):
    scores = foreign(np.frombuffer(bytes(32), np.float32).reshape(2, 4))
    with pytest.raises(relite.Error, match="output 'scores'"):
        relite.Model(classifier).run({"x": X}, out={"scores": scores})


def test_a_producer_that_returns_no_capsule_is_an_error(classifier):
    class Broken:
        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self, **_):
            return b"tensor"

    with pytest.raises(relite.Error, match=r"input 'x'.*capsule"):
        relite.Model(classifier).run({"x": Broken()})


def test_a_pending_negation_is_applied_to_an_input_and_refused_in_an_output(foreign, onnx_file):
    class Negated(foreign):
        def is_neg(self):
            return True

        def resolve_neg(self):
            return foreign(-self.tensor)

    model = relite.Model(onnx_file("(float[] x) => (float[] y) { y = Relu(x) }"))
    np.testing.assert_equal(model.run({"x": Negated(X)})["y"], np.maximum(-X, 0))
    with pytest.raises(relite.Error, match=r"output 'y'.*negated"):
        model.run({"x": X}, out={"y": Negated(X.copy())})


def test_an_unaligned_dlpack_tensor_is_copied(foreign):
    x = np.frombuffer(bytearray(b"\0" + X.tobytes()), np.float32, offset=1)[::-2]
    np.testing.assert_equal(relite.ops.run("Elemwise", foreign(x), x, mode="mul")[0], x * x)


def test_a_complex_dlpack_tensor_is_named(classifier, foreign):
    with pytest.raises(relite.Error, match=r"input 'x'.*real numbers"):
        relite.Model(classifier).run({"x": foreign(X.astype(np.complex64))})
