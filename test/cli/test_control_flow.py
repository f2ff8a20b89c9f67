"""The commands and the Python package, on a model whose steps and shapes depend on its data."""

import json
import re

import numpy as np
import pytest
import relite

X = np.array([1, -2, 0, 3], np.float32)


@pytest.fixture
def model(onnx_file):
    """Adds the positive elements of x to themselves `n` times, and negates them if n > 2."""
    return onnx_file(
        """(float[N] x, int64 n) => (float[M] y, float[K, M] history) {
            positive = Greater(x, zero)
            kept = Compress(x, positive)
            sum, history = Loop(n, , kept) <
                body = step (int64 i, bool go, float[] total) => (bool on, float[] next, float[] h)
                {
                    on = Identity(go)
                    next = Add(total, kept)
                    h = Sqrt(next)
                }
            >
            many = Greater(n, two)
            y = If(many) <
                then_branch = yes () => (float[] negated) { negated = Neg(sum) },
                else_branch = no () => (float[] same) { same = Identity(sum) }
            >
        }""",
        zero=np.array(0, np.float32),
        two=np.array(2),
    )


@pytest.fixture
def inputs(npy_file):
    return "-i", f"x={npy_file(X)}", "-i", f"n={npy_file(np.array(3))}"


def test_run(cli, model, inputs):
    text = cli.succeeds("run", model, *inputs, "--output", "out")
    assert "Output y float32[2]: -4, -12\n" in text
    assert np.load(cli.folder / "out/history.npy").shape == (3, 2)


def test_the_profile_has_one_row_for_a_repeated_step(cli, model, inputs):
    text = cli.succeeds("bench", model, *inputs, "--runs", 4, "--profile", "--trace", "trace.json")
    assert len(re.findall(r" next \(3 times\)$", text, re.MULTILINE)) == 1
    assert re.search(r" negated$", text, re.MULTILINE)
    events = json.loads((cli.folder / "trace.json").read_text())["traceEvents"]
    assert sum(event["args"].get("node") == "next" for event in events) == 4 * 3


def test_check(cli, model, inputs):
    assert cli.succeeds("check", model, *inputs).startswith("OK")


def test_python(model):
    model = relite.Model(model)
    assert [port.shape for port in model.outputs] == [(None,), (None, None)]
    cases = (X, 3, [-4, -12]), (-X, 1, [4]), (0 * X, 2, []), (X, 3, [-4, -12])
    results = [model.run({"x": x, "n": np.array(n)}) for x, n, _ in cases]
    for result, (_, n, y) in zip(results, cases, strict=True):
        assert result["y"].tolist() == y
        assert result["history"].shape == (n, len(y))

    inputs = {"x": X, "n": np.array(2)}
    assert model.run(inputs, ["kept"])["kept"].tolist() == [1, 3]
    assert model.cpu_nodes(inputs) == []
    out = {"y": np.zeros(2, np.float32)}
    model.run(inputs, out=out)
    assert out["y"].tolist() == [3, 9]
    with pytest.raises(relite.Error, match=r"\[2\]"):
        model.run(inputs, out={"y": np.zeros(3, np.float32)})


def test_a_device_gives_the_cpus_results(model, cuda):
    on_cpu, on_device = relite.Model(model), relite.Model(model, device="cuda")
    for n in [3, 3, 3, 1, 5, 0]:
        inputs = {"x": X * (n + 1), "n": np.array(n)}
        outputs = on_device.run(inputs)
        for name, expected in on_cpu.run(inputs).items():
            np.testing.assert_allclose(outputs[name], expected, rtol=1e-6, strict=True)
