import dataclasses

import pytest

from bench.aims import Status, verdicts
from bench.results import Results, Row, Series, Table
from bench.suites import FLOAT_MODELS, INT8_MODELS, STARTED_MODELS

HOLDS, MISSED, INCOMPLETE = Status


def row(model: str, threads: int, **peers: float) -> Row:
    series = [Series(name, name, [value]) for name, value in {"relite": 1.0, **peers}.items()]
    return Row(model, threads, series)


def statuses(table: str, rows: list[Row]) -> list[Status]:
    return [verdict.status for verdict in verdicts(Results("", {table: Table(rows)}))]


def float_rows(ratio: float) -> list[Row]:
    return [row(model, threads, openvino=ratio) for threads in (1, 2) for model in FLOAT_MODELS]


def test_each_thread_count_has_its_own_mean() -> None:
    assert statuses("f32", float_rows(1.27)) == [MISSED, HOLDS, HOLDS]


def test_one_slow_model_misses_the_floor_and_is_named() -> None:
    rows = [*float_rows(2)[:-1], row(FLOAT_MODELS[-1], 2, openvino=2, onnxruntime=1.04)]
    assert statuses("f32", rows) == [HOLDS, HOLDS, MISSED]
    assert verdicts(Results("", {"f32": Table(rows)}))[-1].worst == FLOAT_MODELS[-1]


def test_a_missing_model_thread_count_or_peer_decides_nothing() -> None:
    first, *others = float_rows(2)
    assert statuses("f32", others) == [INCOMPLETE, HOLDS, INCOMPLETE]
    assert statuses("f32", float_rows(2)[: len(FLOAT_MODELS)]) == [HOLDS, INCOMPLETE]
    without_peer = dataclasses.replace(first, left_out=["onnxruntime"])
    assert statuses("f32", [without_peer, *others]) == [INCOMPLETE, HOLDS, INCOMPLETE]


def test_a_mean_must_hold_at_every_thread_count() -> None:
    rows = [row(model, n, openvino=r) for n, r in ((1, 3), (2, 0.9)) for model in INT8_MODELS]
    assert statuses("int8", rows) == [MISSED]


@pytest.mark.parametrize(
    ("ratios", "status"), [([1, 2], INCOMPLETE), ([1, 2, 2], HOLDS), ([0.99, 2, 2], MISSED)]
)
def test_three_held_out_networks_must_each_hold(ratios: list[float], status: Status) -> None:
    rows = [row(f"net{i}", 1, openvino=ratio) for i, ratio in enumerate(ratios)]
    assert statuses("held-out", rows) == [status]


def test_the_start_is_against_onnx_runtime_and_memory_against_all() -> None:
    rows = [row(model, 1, onnxruntime=2, megengine=0.9) for model in STARTED_MODELS]
    assert statuses("startup", rows) == [HOLDS]
    assert statuses("memory", rows) == [MISSED]


def test_the_overhead_is_that_of_the_worst_thread_count() -> None:
    rows = [Row("node", n, [Series("Relite", "relite", [time])]) for n, time in ((1, 1), (2, 2))]
    assert statuses("overhead", rows[:1]) == [HOLDS]
    assert statuses("overhead", rows) == [MISSED]
