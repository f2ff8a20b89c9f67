"""--device cuda, through the emulated plug-in."""

import json
import re

import numpy as np
import pytest

CUDA = ("--device", "cuda")
SHAPE = ("--shape", "1,3,6,5")


def test_run_matches_onnxruntime(
    cli, cuda, classifier, npy_file, rng, tmp_path, assert_matches_onnxruntime
):
    x = rng.standard_normal((2, 3, 6, 5), np.float32)
    text = cli.succeeds("run", classifier, "-i", npy_file(x), "-o", "out", "--device", "cuda:1")
    assert "Ran on: cuda:1, f32\n" in text
    assert_matches_onnxruntime(np.load(tmp_path / "out" / "scores.npy"), classifier, {"x": x})


def test_check_compares_the_device_with_the_reference(cli, cuda, digits):
    text = cli.succeeds("check", digits / "digits.mge", *CUDA)
    assert int(re.search(r"OK: all (\d+) comparisons", text)[1]) > 3


def test_bench_profiles_each_step(cli, cuda, classifier):
    options = ["--runs", 2, "--profile", "--precision", "tf32"]
    text = cli.succeeds("bench", classifier, *SHAPE, *CUDA, *options)
    assert "Ran on: cuda, tf32\n" in text and re.search(r" Conv +\w+ +\[1, 8, 6, 5\]", text)
    assert "Naive" not in text


def test_inspect_says_that_every_node_runs_on_the_device(cli, cuda, classifier):
    for options, shape in [((), "[1, 3, 1, 1]"), (SHAPE, "[1, 3, 6, 5]")]:
        text = cli.succeeds("inspect", classifier, *CUDA, *options)
        assert text.endswith(f"Every node runs on cuda with x {shape}.\n")


def test_inspect_lists_cpu_nodes_with_their_reasons(cli, cuda, partly_on_cpu):
    (node,) = json.loads(cli.succeeds("inspect", partly_on_cpu, *CUDA, "--json"))["cpu_nodes"]
    assert (node["name"], node["operator"]) == ("wide", "Softmax") and node["reason"]
    text = cli.succeeds("inspect", partly_on_cpu, *CUDA)
    assert text.endswith(f"instead of cuda with x [1, 6]\n  wide  Softmax  {node['reason']}\n")


def test_inspect_asks_for_a_shape_where_1_is_too_small(cli, cuda, onnx_file):
    model = onnx_file(
        "(float[1, 1, H, W] x) => (float[1, 1, P, Q] y) { y = Conv(x, filter) }",
        filter=np.ones((1, 1, 3, 3), np.float32),
    )
    assert "--shape" in cli.fails("inspect", model, *CUDA)


def test_cpu_nodes_are_warned_of_once(cli, cuda, partly_on_cpu):
    result = cli.call("bench", partly_on_cpu, *CUDA, "--runs", 3)
    assert result.returncode == 0
    assert result.stderr.count("\n") == 1 and re.search("CPU.*wide", result.stderr)


@pytest.mark.parametrize("command", ["inspect", "bench", "check"])
def test_a_missing_plugin_is_an_error(cli, classifier, command):
    environment = {"RELITE_CUDA_PLUGIN": "./absent.so"}
    error = cli.fails(command, classifier, *SHAPE, *CUDA, environment=environment)
    assert re.search("plug-in.*absent.so", error)


@pytest.mark.parametrize(
    ("device", "variables", "cause"),
    [
        ("cuda:7", {}, "7"),
        ("cuda", {"DRIVER": "0"}, "driver"),
        ("cuda", {"DRIVER": "12040"}, r"driver.*12\.4"),
        ("cuda", {"DEVICES": "0"}, "no .*device"),
        ("cuda", {"MEMORY_LIMIT": "0"}, "memory"),
    ],
)
def test_a_device_that_cannot_run_names_the_cause(cli, cuda, classifier, device, variables, cause):
    environment = {f"RELITE_EMULATOR_{name}": value for name, value in variables.items()}
    error = cli.fails("bench", classifier, *SHAPE, "--device", device, environment=environment)
    assert re.search(cause, error)
