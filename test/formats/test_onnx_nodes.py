"""The ONNX standard's node tests, unmodified: values that others wrote."""

import functools
from pathlib import Path

import numpy as np
import onnx
import pytest
import relite

CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())

# The core cases use only the default domain, and tensors of these types as inputs and outputs.
CORE_TYPES = {
    getattr(onnx.TensorProto, name)
    for name in ["BOOL", "FLOAT16", "FLOAT", "DOUBLE"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}
CORE_CASES = 1516
LEAST_PASSED = 1490

# Those of the standard's own runner.
TOLERANCES = {"rtol": 1e-3, "atol": 1e-7}

PASSED, RANDOM, INEXACT = "passed", "random", "inexact"
RANDOM_OPERATORS = {"Bernoulli", "Multinomial"} | {
    f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")
}


def listed_exceptions():
    """The outcome of each core case that does not pass."""
    lines = Path(__file__).with_name("onnx_node_exceptions.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


@functools.cache
def graph_of(case):
    return onnx.load(case / "model.onnx").graph


def is_core(graph):
    types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
    return types <= CORE_TYPES and all(node.domain in ("", "ai.onnx") for node in graph.node)


def is_random(graph, inputs):
    def drops(node):
        ratio, training = [inputs.get(name) for name in [*node.input, "", ""][1:3]]
        return bool(training) and ratio != 0

    return any(
        node.op_type in RANDOM_OPERATORS or (node.op_type == "Dropout" and drops(node))
        for node in graph.node
    )


def read_arrays(data_set, kind, ports):
    return {
        port.name: onnx.numpy_helper.to_array(onnx.load_tensor(data_set / f"{kind}_{index}.pb"))
        for index, port in enumerate(ports)
    }


def exact_inverse_dft(x):
    result = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
    return np.stack([result.real, result.imag], axis=-1).astype(x.dtype)


def outcome_of(case, options):
    """PASSED, RANDOM, INEXACT or what is refused. Raises for a wrong value or another error."""
    try:
        model = relite.Model(case / "model.onnx", threads=1, **options)
    except relite.Error as error:
        if error.code != "unsupported":
            raise
        return str(error).split("has unsupported operators: ")[1]
    graph = graph_of(case)
    (data_set,) = case.glob("test_data_set_*")
    inputs = read_arrays(data_set, "input", graph.input)
    outputs = model.run(inputs)
    stored = read_arrays(data_set, "output", graph.output)
    outcome = RANDOM if is_random(graph, inputs) else PASSED
    if case.name.startswith("test_dft_inverse"):
        exact = exact_inverse_dft(inputs["x"])
        assert not np.allclose(exact, stored["y"], **TOLERANCES)
        np.testing.assert_allclose(exact, stored["y"], rtol=0, atol=1e-5)
        outcome, stored = INEXACT, {"y": exact}
    for name, expected in stored.items():
        actual = outputs[name]
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if outcome == RANDOM:
            continue
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected)
        else:
            actual, expected = actual.astype(np.float64), expected.astype(np.float64)
            np.testing.assert_allclose(actual, expected, **TOLERANCES)
    return outcome


@pytest.mark.parametrize("path", ["reference", "optimized", "cuda"])
def test_cases_match_or_are_refused(path, request):
    options = {"reference": path == "reference", "device": "cuda" if path == "cuda" else "cpu"}
    if path == "cuda":
        request.getfixturevalue("cuda")
    outcomes, failures = {}, []
    for case in CASES:
        try:
            outcomes[case] = outcome_of(case, options)
        except (AssertionError, relite.Error) as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")
    assert not failures, "\n".join(failures)

    core = {case.name: outcome for case, outcome in outcomes.items() if is_core(graph_of(case))}
    exceptions = {name: outcome for name, outcome in core.items() if outcome != PASSED}
    assert len(core) == CORE_CASES
    assert exceptions == listed_exceptions()
    assert len(core) - len(exceptions) >= LEAST_PASSED
