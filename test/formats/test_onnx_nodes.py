"""The ONNX standard's node tests. They check the reference against values that others wrote."""

import functools
from pathlib import Path

import numpy as np
import onnx
import pytest
import relite

CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())

# Raise this as operators are added. It keeps a case from quietly turning into a refusal.
LEAST_SUPPORTED = 881

# By operator, the inputs that must be known at load time, which the cases feed at run time.
LOAD_TIME_INPUTS = {"Dropout": 2, "Squeeze": 1, "Unsqueeze": 1}


def load_time_names(graph):
    for node in graph.node:
        index = 1 if node.op_type.startswith("Reduce") else LOAD_TIME_INPUTS.get(node.op_type)
        if index is not None:
            yield from node.input[index : index + 1]


def read_tensor(case, kind, index):
    return onnx.load_tensor(case / "test_data_set_0" / f"{kind}_{index}.pb")


@functools.cache
def prepared(case):
    """The case's model, with its load-time inputs as initializers."""
    model = onnx.load(case / "model.onnx")
    # A case states the opset of its operator's newest version, so later ones mean the same.
    for opset in model.opset_import:
        if opset.domain == "":
            opset.version = max(opset.version, 7)
    constants = set(load_time_names(model.graph))
    for index, port in enumerate(model.graph.input):
        if port.name in constants:
            model.graph.initializer.append(read_tensor(case, "input", index))
            model.graph.initializer[-1].name = port.name
    return model


def load(case, reference):
    """None if the case is refused as unsupported. Any other error is a failure."""
    try:
        return relite.Model(prepared(case).SerializeToString(), threads=1, reference=reference)
    except relite.Error as error:
        if error.code != "unsupported":
            raise
        return None


def check(case, model):
    graph = prepared(case).graph
    constants = {tensor.name for tensor in graph.initializer}
    inputs = {
        port.name: onnx.numpy_helper.to_array(read_tensor(case, "input", index))
        for index, port in enumerate(graph.input)
        if port.name not in constants
    }
    outputs = model.run(inputs)
    for index, port in enumerate(graph.output):
        actual = outputs[port.name]
        expected = onnx.numpy_helper.to_array(read_tensor(case, "output", index))
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected, strict=True)
        else:
            # The tolerance of the standard's own runner.
            np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-7, strict=True)


@pytest.mark.parametrize("reference", [True, False], ids=["reference", "optimized"])
def test_cases_match_or_are_refused(reference):
    passed, failures = 0, []
    for case in CASES:
        try:
            if model := load(case, reference):
                check(case, model)
                passed += 1
        except (AssertionError, relite.Error) as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    assert not failures, "\n".join(failures)
    assert passed >= LEAST_SUPPORTED
