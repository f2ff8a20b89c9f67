"""With --json, the standard output is one JSON object."""

import json

import numpy as np
import pytest
import relite


def parsed(text):
    assert text.isascii()
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("declared", "x", "values"),
    [
        (
            "float",
            np.float32([0.1, np.nan, np.inf, -np.inf]),
            [float(np.float32(0.1)), "NaN", "Infinity", "-Infinity"],
        ),
        ("int64", np.int64([[-(2**63), 2**53 + 1]]), [-(2**63), 2**53 + 1]),
        ("uint64", np.array(2**64 - 1), [2**64 - 1]),
        ("bool", np.bool_([[1], [0]]), [True, False]),
        ("float", np.float32([]), []),
    ],
)
def test_run_gives_exact_values(cli, identity, npy_file, declared, x, values):
    report = parsed(cli.succeeds("run", identity(f"{declared}[]"), "-i", npy_file(x), "--json"))
    expected = {"name": "y", "dtype": x.dtype.name, "shape": list(x.shape), "values": values}
    assert repr(report["outputs"]) == repr([expected])


def test_run_gives_predictions_and_files(cli, digits):
    arguments = [
        digits / "digits.mge",
        "-i",
        digits / "sample.png",
        "--labels",
        digits / "labels.txt",
    ]
    report = parsed(cli.succeeds("run", *arguments, "--top", 2, "-o", "é", "-t", 1, "--json"))
    (output,) = report["outputs"]
    scores = np.load(cli.folder / output["file"])[0]
    ((best, second),) = output["predictions"]
    assert best == {"class": 7, "label": "seven", "score": scores[7], "probability": scores[7]}
    assert second["class"] == scores.argsort()[-2] and "values" not in output
    assert report["first_run_ms"] > 0
    assert report["ran_on"] == {
        "device": "cpu",
        "precision": "f32",
        "isa": relite.isa(),
        "threads": 1,
    }


def test_bench(cli, classifier):
    bench = ["bench", classifier, "--shape", "1,3,8,8", "--runs", 7, "--json"]
    assert "steps" not in parsed(cli.succeeds(*bench, "--trace", "trace.json"))
    report = parsed(cli.succeeds(*bench, "--profile"))
    assert report["inputs"] == [{"name": "x", "dtype": "float32", "shape": [1, 3, 8, 8]}]
    assert report["runs"] == 7 and report["load_ms"] > 0 and report["first_run_ms"] > 0
    latency = report["latency_ms"]
    assert sorted(latency, key=latency.get) == ["min", "p50", "p90", "p99", "max"]
    for rows in (report["steps"], report["algorithms"]):
        assert sum(row["share"] for row in rows) == pytest.approx(1)
        assert sum(row["count"] for row in rows) == len(report["steps"])
    (conv,) = (step for step in report["steps"] if step["operator"] == "Conv")
    assert conv["shape"] == [1, 8, 8, 8] and conv["algorithm"] and not conv["naive"]
    assert conv["gflops"] * conv["ms"] * 1e6 == pytest.approx(2 * 8 * 8 * 8 * 27)


def test_check_reports_either_way(cli, ill_conditioned):
    passed = parsed(cli.succeeds("check", ill_conditioned, "--tolerance", 10, "--json"))
    assert passed["ok"] and passed["comparisons"] >= 3 and 0 < passed["worst"]["error"] <= 10

    done = cli.call("check", ill_conditioned, "--json")
    failed = parsed(done.stdout)
    assert done.returncode == 1 and "first to differ" in done.stderr and not failed["ok"]
    first = failed["worst"]
    assert (first["node"], first["operator"]) == ("lowered", "BatchNorm")
    assert first["actual"] != first["expected"] and first["error"] > failed["tolerance"]


@pytest.mark.parametrize("command", ["run", "inspect", "bench", "check"])
def test_an_error_leaves_the_standard_output_empty(cli, command):
    done = cli.call(command, "absent.onnx", "--json")
    assert (done.returncode, done.stdout) == (1, "") and "absent.onnx" in done.stderr
