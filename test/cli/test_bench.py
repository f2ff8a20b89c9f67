import json
import re

import numpy as np
import pytest

SHAPE = ["--shape", "x=2,3,32,32"]
CONV_FLOPS = 2 * (2 * 8 * 32 * 32) * (3 * 3 * 3)


def rows_after(title, text):
    """The cells of a table's rows, without its heading."""
    table = re.search(rf"^{title}.*\n((?:  .*\n)+)", text, re.MULTILINE)[1]
    return [re.split(" {2,}", line.strip()) for line in table.splitlines()[1:]]


def test_prints_ordered_percentiles(cli, classifier):
    text = cli.succeeds("bench", classifier, *SHAPE, "--runs", 17)
    assert "Input x float32[2, 3, 32, 32]\n" in text
    latencies = list(map(float, rows_after("Latency of 17 warm runs", text)[0]))
    assert len(latencies) == 5 and latencies == sorted(latencies) and latencies[0] > 0


def test_only_the_batch_extent_has_a_default(cli, identity, classifier, npy_file):
    assert "int64[1, 5]" in cli.succeeds("bench", identity("int64[N, 5]"), "--seconds", 0.01)
    assert "--shape" in cli.fails("bench", classifier, status=2)
    assert "1x3" in cli.fails("bench", classifier, "--shape", "1x3", status=2)
    x = npy_file(np.ones((1, 3, 5, 6), np.float32))
    assert "[1, 3, 5, 6]" in cli.succeeds("bench", classifier, "-i", x, "--runs", 1)


def test_the_profile_adds_up(cli, classifier):
    text = cli.succeeds("bench", classifier, *SHAPE, "--runs", 9, "--profile")
    steps, (*algorithms, total) = rows_after("Steps", text), rows_after("Algorithms", text)
    for table in (steps, algorithms):
        assert sum(float(row[2].rstrip("%")) for row in table) == pytest.approx(100, abs=0.5)
        assert sum(float(row[1]) for row in table) == pytest.approx(float(total[1]), abs=1e-3)
    assert int(total[0]) == len(steps)

    (conv,) = (row for row in steps if row[4] == "Conv")
    assert conv[6] == "[2, 8, 32, 32]"
    assert float(conv[3]) == pytest.approx(CONV_FLOPS / float(conv[1]) / 1e6, rel=0.05, abs=0.05)


def test_the_profile_marks_naive_steps(cli, onnx_file):
    model = onnx_file("(double[4, 4] x) => (double[4, 4] y) { y = MatMul(x, x) }")
    text = cli.succeeds("bench", model, "--runs", 1, "--profile")
    assert [row[5] for row in rows_after("Steps", text) if row[4] == "MatMul"] == ["naive *"]
    assert "* Naive" in text


def test_the_trace_nests_steps_in_runs(cli, classifier):
    cli.succeeds("bench", classifier, *SHAPE, "--runs", 3, "--trace", "trace.json")
    events = json.loads((cli.folder / "trace.json").read_text())["traceEvents"]
    runs = [event for event in events if event["name"] == "run"]
    convs = [event for event in events if event["name"] == "Conv"]
    assert len(runs) == 3 and {event["ph"] for event in events} == {"X"}
    for run, conv in zip(runs, convs, strict=True):
        assert run["ts"] <= conv["ts"] < conv["ts"] + conv["dur"] <= run["ts"] + run["dur"]
        assert conv["args"]["flops"] == CONV_FLOPS
