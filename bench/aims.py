"""The figures that Relite is meant to reach, and whether a set of results does."""

from __future__ import annotations

import dataclasses
import enum
import operator
import statistics
from collections.abc import Sequence

from bench import operators
from bench.contenders import ONNXRUNTIME
from bench.results import Results, Row
from bench.suites import DECODERS, FLOAT_MODELS, INT8_MODELS, STARTED_MODELS

_RELATIONS = {
    "at least": operator.ge,
    "above": operator.gt,
    "at most": operator.le,
    "under": operator.lt,
}


class Summary(enum.Enum):
    MEAN_RATIO = enum.auto()
    LOWEST_RATIO = enum.auto()
    HIGHEST_FIGURE = enum.auto()


class Status(enum.Enum):
    HOLDS = "holds"
    MISSED = "MISSED"
    INCOMPLETE = "incomplete"  # A model, a thread count or a peer was left out.


@dataclasses.dataclass(frozen=True)
class Aim:
    text: str
    table: str
    summary: Summary
    relation: str
    bound: float
    models: Sequence[str] = ()  # All that must have been measured.
    threads: Sequence[int] = ()  # Empty for all that were measured.
    peer: str | None = None  # None for the best one.
    minimum_models: int = 1
    unit: str = "x"


@dataclasses.dataclass(frozen=True)
class Verdict:
    aim: Aim
    value: float
    status: Status
    worst: str  # The model, unless the value is a mean.


_MEAN, _LOWEST, _HIGHEST = Summary
AIMS = (
    Aim("f32, mean on 1 thread", "f32", _MEAN, "at least", 1.3, FLOAT_MODELS, [1]),
    Aim("f32, mean on 2 threads", "f32", _MEAN, "at least", 1.25, FLOAT_MODELS, [2]),
    Aim("f32, each model", "f32", _LOWEST, "at least", 1.05, FLOAT_MODELS, [1, 2]),
    Aim("AVX2, mean", "avx2", _MEAN, "at least", 1.15, FLOAT_MODELS),
    Aim("Batch 8, mean", "batch8", _MEAN, "at least", 1.1, FLOAT_MODELS),
    Aim("int8, mean", "int8", _MEAN, "at least", 1, INT8_MODELS),
    Aim("Decoding", "decode", _MEAN, "at least", 1, DECODERS),
    Aim("Held-out networks, each", "held-out", _LOWEST, "at least", 1, minimum_models=3),
    Aim("Start, vs ONNX Runtime", "startup", _LOWEST, "above", 1, STARTED_MODELS, peer=ONNXRUNTIME),
    Aim("Peak memory, each model", "memory", _LOWEST, "above", 1, STARTED_MODELS),
    Aim("Blocked dumps, vs the plain one", "layouts", _LOWEST, "at least", 0.95),
    Aim("int8 .mge, vs MegEngine Lite", "mge-int8", _LOWEST, "at least", 1),
    Aim("Single operators, each", "operators", _LOWEST, "at least", 1, operators.NAMES),
    Aim("One-node run", "overhead", _HIGHEST, "under", 2, unit=" µs"),
    Aim("Stripped library", "size", _HIGHEST, "at most", 8, unit=" MB"),
)


def mean_ratio(rows: Sequence[Row], peer: str | None = None) -> float | None:
    ratios = [ratio for row in rows if (ratio := row.ratio(peer)) is not None]
    return statistics.geometric_mean(ratios) if ratios else None


def judge(aim: Aim, rows: Sequence[Row]) -> Verdict | None:
    """None if nothing was measured. A mean must hold at each thread count."""
    rows = [row for row in rows if not aim.threads or row.threads in aim.threads]
    thread_counts = aim.threads or {row.threads for row in rows}
    if aim.summary is Summary.MEAN_RATIO:
        groups = ([row for row in rows if row.threads == n] for n in thread_counts)
        candidates = [(mean_ratio(group, aim.peer), "") for group in groups]
    elif aim.summary is Summary.LOWEST_RATIO:
        candidates = [(row.ratio(aim.peer), row.model) for row in rows]
    else:
        candidates = [(row.relite, "") for row in rows]
    values = [(value, model) for value, model in candidates if value is not None]
    if not values:
        return None
    value, worst = max(values) if aim.summary is Summary.HIGHEST_FIGURE else min(values)

    measured = {(row.model, row.threads) for row in rows if not row.left_out}
    models = {*aim.models, *(row.model for row in rows)}
    if len(models) < aim.minimum_models or len(measured) < len(models) * len(thread_counts):
        return Verdict(aim, value, Status.INCOMPLETE, worst)
    holds = _RELATIONS[aim.relation](value, aim.bound)
    return Verdict(aim, value, Status.HOLDS if holds else Status.MISSED, worst)


def verdicts(results: Results) -> list[Verdict]:
    judged = (judge(a, results.tables[a.table].rows) for a in AIMS if a.table in results.tables)
    return [verdict for verdict in judged if verdict]
