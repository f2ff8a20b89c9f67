import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import relite


@pytest.mark.parametrize("command", [[], ["run"], ["inspect"], ["bench"], ["check"], ["devices"]])
def test_help_has_examples(cli, command):
    text = cli.succeeds(*command, "--help")
    assert re.search(rf"Examples:\n +relite {''.join(command)}", text)
    assert cli.succeeds("help", *command) == text


def test_version(cli):
    assert cli.succeeds("--version") == cli.succeeds("-V") == f"relite {relite.__version__}\n"


@pytest.mark.parametrize(
    ("flag", "text"), [("--version", relite.__version__), ("--help", "Examples:")]
)
def test_load_and_run_describes_itself(dist, flag, text):
    assert text in subprocess.check_output([dist / "bin/load_and_run", flag], text=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "command"),
        ("runn m", "did you mean run?"),
        ("model.onnx", "run, inspect, bench, check, devices"),
        ("run m --lables x", "did you mean --labels?"),
        ("bench m --thread=2", "did you mean --threads?"),
        ("run m cat.png", "needs --input"),
        ("run m --resize 224x224", "224x224"),
        ("run m --resize 0", "--resize"),
        ("run m --filter nearest", "nearest"),
        ("run m --scale 0", "--scale"),
        ("run", "MODEL"),
        ("run m --bogus", "--bogus"),
        ("run m second", "second"),
        ("run m --threads many", "--threads"),
        ("run m --threads -1", "--threads"),
        ("run m --device tpu", "tpu"),
        ("run m --precision f8", "f8"),
        ("inspect m --shape 1,2", "--device"),
        ("run m --std 1,0,1", "--std"),
        ("run m --mean 0.5 0.5 0.5", "commas"),
        ("run m --labels x --top 0", "--top"),
        ("run m --top 3", "--labels"),
        ("bench m --runs 0", "--runs"),
        ("check m --tolerance nan", "--tolerance"),
    ],
)
def test_a_wrong_command_line_exits_with_2(cli, arguments, cause):
    assert cause in cli.fails(*arguments.split(), status=2)


@pytest.fixture
def encoder(onnx_file):
    return onnx_file(
        """(float[N, M] input_ids, float[N, M] attention_mask) => (float[N, M] logits) {
            hidden_state = Mul(input_ids, attention_mask)
            logits = Neg(hidden_state)
        }"""
    )


@pytest.mark.parametrize("flag", ["--input", "--shape"])
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("input_id", "input_ids"),
        ("inptu_ids", "input_ids"),
        ("INPUT-IDS", "input_ids"),
        ("attn_mask", "attention_mask"),
        ("mask", "attention_mask"),
        ("pixels", None),
        ("", None),
    ],
)
def test_suggests_the_input_that_was_meant(cli, encoder, flag, typed, meant):
    error = cli.fails("bench", encoder, flag, f"{typed}=1", status=2)
    assert re.findall('did you mean "(.*)"[?]', error) == ([meant] if meant else [])
    assert '"input_ids", "attention_mask"' in error


@pytest.mark.parametrize(
    ("typed", "meant"), [("logit", "logits"), ("hidden_states", "hidden_state")]
)
def test_suggests_the_output_that_was_meant(cli, encoder, npy_file, typed, meant):
    x = npy_file(np.ones((1, 1), np.float32))
    inputs = ["-i", f"input_ids={x}", "-i", f"attention_mask={x}"]
    assert f'did you mean "{meant}"?' in cli.fails(
        "run", encoder, *inputs, "--select", typed, status=2
    )


def test_names_every_missing_input_at_once(cli, encoder):
    assert re.search("input_ids.*attention_mask.*missing", cli.fails("run", encoder, status=2))


@pytest.mark.parametrize("shape", ["2,5", "[2, 5]", "(2, 5)"])
def test_takes_a_shape_as_it_is_printed(cli, identity, shape):
    assert "[2, 5]" in cli.succeeds("bench", identity("float[]"), "--shape", shape, "--runs", 1)


def test_a_bad_model_exits_with_1(cli, bad_model):
    path, _, message = bad_model
    for command in ["run", "bench", "check"]:
        assert re.search(message, cli.fails(command, path))


def test_a_device_that_cannot_run_is_no_fallback(cli, classifier):
    assert "cuda" in cli.fails("bench", classifier, "--device", "cuda:99").lower()


def test_a_full_standard_output_is_a_failure(cli, classifier):
    with Path("/dev/full").open("w") as full:
        assert "standard output" in cli.fails("inspect", classifier, stdout=full)
