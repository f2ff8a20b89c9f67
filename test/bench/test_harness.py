"""The command line, and real worker processes on a toy model."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import bench.worker
from bench.__main__ import choose_suites, parse_options, results_file
from bench.contenders import ONNX_PEERS, RELITE_ONNX
from bench.errors import BenchError
from bench.tensors import save_tensors
from bench.timing import Case, time_case, time_starts
from bench.zoo.catalog import BATCH_SIZES, Format, ZooModel

CONTENDERS = [RELITE_ONNX, ONNX_PEERS[0]]
TOY = """
<ir_version: 8, opset_import: ["" : 17]>
toy (float[batch, 500000] x) => (float[batch, 500000] y) { y = Relu (x) }
"""


@pytest.fixture(autouse=True)
def peers_in_this_environment(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(bench.worker, "interpreter", lambda _: sys.executable)


def toy(folder: Path, offset: float = 0) -> ZooModel:
    model = ZooModel(folder, "toy")
    onnx.save(onnx.parser.parse_model(TOY), model.file(Format.ONNX))
    for batch in BATCH_SIZES:
        x = np.random.default_rng(batch).standard_normal((batch, 500_000), np.float32)
        save_tensors(model.inputs(batch), {"x": x})
        save_tensors(model.expected(batch, Format.ONNX), {"y": np.maximum(x, 0) + offset})
    return model


def test_each_contender_gets_a_sample_in_each_round(tmp_path: Path) -> None:
    timed = time_case(Case(toy(tmp_path), threads=1, batch=8), CONTENDERS, rounds=2)
    assert [(each.runtime, len(each.samples), each.error) for each in timed] == [
        ("relite", 2, 0),
        ("onnxruntime", 2, 0),
    ]


def test_wrong_outputs_stop_relite_and_mark_a_peer(tmp_path: Path) -> None:
    case = Case(toy(tmp_path, offset=1e-3), threads=1)
    with pytest.raises(BenchError, match="Relite, ONNX is off by"):
        time_case(case, CONTENDERS[:1], rounds=1)
    assert not time_case(case, CONTENDERS[1:], rounds=1)[0].accurate


def test_memory_counts_the_output_and_not_the_interpreter_or_the_input(tmp_path: Path) -> None:
    _, (memory,) = time_starts(Case(toy(tmp_path), threads=1, batch=8), CONTENDERS[:1], rounds=1)
    output_mb = 8 * 500_000 * 4 / 1e6
    assert 0.9 * output_mb < memory.median < 2 * output_mb


def test_the_model_filter_drops_suites_that_it_empties() -> None:
    suites = choose_suites(parse_options(["all", "--models", "distilgpt2", "--rounds", "2"]))
    assert [suite.tables[0] for suite in suites] == [
        "decode",
        "startup",
        "layouts",
        "operators",
        "overhead",
        "size",
    ]
    assert {suite.rounds for suite in suites} == {2}
    with pytest.raises(BenchError, match="none of the --models is in f32"):
        choose_suites(parse_options(["--models", "distilgpt2"]))


def test_only_a_full_run_is_kept_unasked(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RELITE_CACHE", str(tmp_path))
    assert results_file(parse_options(["held-out", "--networks", "a", "b", "c"]))
    assert not results_file(parse_options(["--threads", "1"]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("f16", "no suite is named f16"),
        ("--networks swin_t", "needs the held-out suite"),
        ("held-out --networks resnet18", "not held out"),
        ("all --publish", "runs no suites"),
    ],
)
def test_bad_arguments(arguments: str, message: str, capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(SystemExit):
        parse_options(arguments.split())
    assert message in capsys.readouterr().err
