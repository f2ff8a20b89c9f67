import json

import pytest

from bench.machine import Peak
from bench.report import format_timings
from bench.results import Results, Row
from bench.timing import Timing, turn_order

RELITE_TIMINGS = [
    Timing("Relite, ONNX", "relite", "1", 0, [1.0, 1.0, 1.0]),
    Timing("Relite, .mge", "relite", "1", 0, [2.0, 90.0, 2.0]),
]
PEER_TIMINGS = [
    Timing("OpenVINO", "openvino", "2", 0, [3.0, 3.0, 0.5]),
    Timing("MegEngine Lite", "megengine", "3", 0, [8.0, 8.0, 8.0]),
]


def results_of(timings: list[Timing]) -> Results:
    results = Results("a CPU", rows=[Row("net", 1, 2, flops=100_000_000, timings=timings)])
    for gflops in (150, 200, 120):
        results.record_peak(2, Peak("avx2", gflops))
    return results


def first_row_cells(results: Results) -> list[str]:
    return format_timings(results).splitlines()[2].replace("|", " ").split()


def test_ratios_use_medians_the_slower_format_and_the_highest_peak() -> None:
    cells = first_row_cells(results_of(RELITE_TIMINGS + PEER_TIMINGS))
    assert cells == ["net", "2", "1.00", "2.00", "3.00", "8.00", "1.50x", "4.00x", "25%"]


def test_ratios_are_left_out_when_a_side_was_not_timed() -> None:
    assert first_row_cells(results_of(PEER_TIMINGS))[-3:] == ["-", "-", "-"]
    assert first_row_cells(results_of(RELITE_TIMINGS))[-3:] == ["-", "-", "25%"]


def test_json_holds_rounds_and_ratios() -> None:
    document = json.loads(json.dumps(results_of(RELITE_TIMINGS + PEER_TIMINGS).to_json()))
    (row,) = document["rows"]
    assert row["speedup_over_fastest_peer"] == pytest.approx(1.5)
    assert row["timings"][1]["round_ms"] == [2.0, 90.0, 2.0]
    assert row["timings"][1]["ms"] == 2.0


def test_rounds_interleave_and_rotate() -> None:
    assert turn_order(contenders=3, rounds=4) == [0, 1, 2, 1, 2, 0, 2, 0, 1, 0, 1, 2]
