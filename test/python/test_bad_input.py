import pickle
import re

import numpy as np
import pytest
import relite

X = np.linspace(-1, 1, 48, dtype=np.float32).reshape(1, 3, 4, 4)


def test_a_bad_file_gives_one_clear_error(bad_model, classifier, assert_matches_onnxruntime):
    path, code, message = bad_model
    for source in [path, path.read_bytes()] if path.is_file() else [path]:
        with pytest.raises(relite.Error) as raised:
            relite.Model(source)
        assert re.fullmatch(code, raised.value.code)
        assert re.search(message, str(raised.value).replace(str(path), ""))
        assert "\n" not in str(raised.value)
    scores = relite.Model(classifier).run({"x": X})["scores"]
    assert_matches_onnxruntime(scores, classifier, {"x": X})


BAD_RUNS = {
    "wrong_name": ({"image": X}, None, "image.*x"),
    "extra_name": ({"x": X, "mask": X}, None, "mask"),
    "name_with_nul": ({"x\0y": X}, None, "expected a name"),
    "number_as_name": ({0: X}, None, "expected a name"),
    "missing": ({}, None, "input .x."),
    "no_dict": (X, None, r"dict with the keys \['x'\]"),
    "float64": ({"x": X.astype(np.float64)}, None, "(?=.*float32)(?=.*float64)"),
    "int32": ({"x": X.astype(np.int32)}, None, "(?=.*float32)(?=.*int32)"),
    "swapped_arguments": (["scores"], {"x": X}, "inputs come first"),
    "complex": ({"x": X.astype(np.complex64)}, None, "'x'.*complex64"),
    "none": ({"x": None}, None, "'x'.*object"),
    "ragged": ({"x": [[1], [1, 2]]}, None, "'x'"),
    "wrong_rank": ({"x": X[0]}, None, "x.*3, ?4, ?4"),
    "wrong_extent": ({"x": X[:, :2]}, None, "x.*1, ?2, ?4, ?4"),
    "unknown_output": ({"x": X}, ["scores", "logits"], "logits"),
    "string_as_outputs": ({"x": X}, "scores", "list of names"),
}


@pytest.mark.parametrize("case", BAD_RUNS)
def test_a_bad_run_leaves_the_model_usable(classifier, case):
    inputs, outputs, message = BAD_RUNS[case]
    model = relite.Model(classifier)
    before = model.run({"x": X})
    with pytest.raises(relite.Error, match=message) as raised:
        model.run(inputs, outputs)
    assert raised.value.code == "invalid_argument"
    np.testing.assert_equal(model.run({"x": X}), before)


def test_a_rank_above_the_limit_is_unsupported(classifier):
    with pytest.raises(relite.Error, match="rank") as raised:
        relite.Model(classifier).run({"x": np.zeros((1,) * 20, np.float32)})
    assert raised.value.code == "unsupported"


def test_a_shape_that_an_operator_rejects_leaves_the_model_usable(digits):
    model = relite.Model(digits / "digits.mge")
    (spec,) = model.inputs
    inputs = {spec.name: np.ones(spec.shape, spec.dtype)}
    before = model.run(inputs)
    with pytest.raises(relite.Error, match=r"1, ?5, ?9, ?9") as raised:
        model.run({spec.name: np.ones((1, 5, 9, 9), spec.dtype)})
    assert raised.value.code == "invalid_argument"
    np.testing.assert_equal(model.run(inputs), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "tpu"}, "tpu"),
        ({"precision": "f8"}, "f8.*tf32"),
        ({"precision": ["f16"]}, "precision"),
        ({"tuning_cache": 3}, "path"),
        ({"threads": -1}, "thread"),
        ({"threads": 2**32 + 1}, "thread"),
        ({"threads": 1.5}, "thread"),
    ],
)
def test_bad_options(classifier, options, message):
    with pytest.raises(relite.Error, match=message):
        relite.Model(classifier, **options)


@pytest.mark.parametrize("load", [relite.Model, relite.inspect])
def test_bad_paths(classifier, load):
    for path in [None, 3, f"{classifier}\0.txt"]:
        with pytest.raises(relite.Error, match="path"):
            load(path)


def test_an_error_crosses_processes_with_its_code():
    error = pickle.loads(pickle.dumps(relite.Error("no file", "io_error")))
    assert (type(error), str(error), error.code) == (relite.Error, "no file", "io_error")
