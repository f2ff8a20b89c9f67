import re
from pathlib import Path

import pytest
import relite


@pytest.mark.parametrize("command", [[], ["run"], ["inspect"], ["bench"], ["check"]])
def test_help_has_examples(cli, command):
    text = cli.succeeds(*command, "--help")
    assert re.search(rf"Examples:\n +relite {''.join(command)}", text)


def test_version(cli):
    assert cli.succeeds("--version") == f"relite {relite.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "command"),
        ("runn m", "runn"),
        ("run", "MODEL"),
        ("run m --bogus", "--bogus"),
        ("run m second", "second"),
        ("run m --threads many", "--threads"),
        ("run m --threads -1", "--threads"),
        ("run m --device tpu", "tpu"),
        ("run m --precision f8", "f8"),
        ("inspect m --shape 1,2", "--device"),
        ("run m --std 1,0,1", "--std"),
        ("run m --top 0", "--top"),
        ("bench m --runs 0", "--runs"),
        ("check m --tolerance nan", "--tolerance"),
    ],
)
def test_a_wrong_command_line_exits_with_2(cli, arguments, cause):
    assert cause in cli.fails(*arguments.split(), status=2)


def test_a_bad_model_exits_with_1(cli, bad_model):
    path, _, message = bad_model
    for command in ["run", "bench", "check"]:
        assert re.search(message, cli.fails(command, path))


def test_a_device_that_cannot_run_is_no_fallback(cli, classifier):
    assert "cuda" in cli.fails("bench", classifier, "--device", "cuda:99").lower()


def test_a_full_standard_output_is_a_failure(cli, classifier):
    with Path("/dev/full").open("w") as full:
        assert "standard output" in cli.fails("inspect", classifier, stdout=full)
