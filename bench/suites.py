"""The suites: which models each one measures, with whom and how."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Iterator, Sequence

from bench import dump_options, library, operators
from bench.contenders import (
    CONTENDERS,
    MEGENGINE_LITE,
    ONNX_PEERS,
    RELITE,
    RELITE_MGE,
    RELITE_ONNX,
    RUNTIMES,
    Contender,
)
from bench.flops import count_flops
from bench.machine import avx512_mask, measure_peak
from bench.results import Row, Series, Table
from bench.tensors import load_tensors
from bench.timing import Case, time_case, time_starts
from bench.zoo.build import ensure_zoo
from bench.zoo.catalog import Format

FLOAT_MODELS = (
    "resnet18",
    "resnet50",
    "mobilenet_v2",
    "shufflenet_v2",
    "efficientnet_b0",
    "yolox_nano",
    "vit_s16",
    "minilm_l6",
)
INT8_MODELS = ("resnet50_int8", "mobilenet_v2_int8", "minilm_l6_int8")
DECODERS = ("distilgpt2",)
STARTED_MODELS = (*FLOAT_MODELS, *INT8_MODELS, *DECODERS)
HELD_OUT_MODELS = ("regnet_y_400mf", "convnext_tiny", "densenet121")

_ONNX_ONLY = (RELITE_ONNX, *ONNX_PEERS)
_ALL_PEERS = (*_ONNX_ONLY, MEGENGINE_LITE)


@dataclasses.dataclass(frozen=True)
class Suite:
    measure: Callable[[Suite], list[Table]]
    tables: tuple[str, ...]  # The names of what `measure` returns.
    models: Sequence[str] = ()
    contenders: Sequence[Contender] = _ONNX_ONLY
    runtimes: Sequence[str] = RUNTIMES
    threads: Sequence[int] = (1, 2)
    rounds: int = 15
    batch: int = 1
    avx2: bool = False


def _cases(suite: Suite) -> Iterator[tuple[Case, list[Contender], Row]]:
    """Each case, with those who can run it and its row without figures."""
    for model in ensure_zoo(suite.models):
        able = [each for each in suite.contenders if each.file_format in model.recipe.formats]
        chosen = [each for each in able if each.runtime in suite.runtimes]
        left_out = sorted({each.runtime for each in able} - set(suite.runtimes))
        for threads in suite.threads if chosen else ():
            print(f"{suite.tables[0]}: {model.name}, threads: {threads}", file=sys.stderr)
            case = Case(model, threads, suite.batch, suite.avx2)
            yield case, chosen, Row(model.name, threads, [], left_out)


def _latency(suite: Suite) -> list[Table]:
    rows = [
        dataclasses.replace(row, series=time_case(case, contenders, suite.rounds))
        for case, contenders, row in _cases(suite)
    ]
    return [Table(rows)]


def _latency_and_peak(suite: Suite) -> list[Table]:
    before = [measure_peak(threads) for threads in suite.threads]
    (table,) = _latency(suite)
    # The higher of two measurements, since a disturbance can only lower one.
    peaks = {
        threads: max(first, measure_peak(threads), key=lambda peak: peak.gflops)
        for threads, first in zip(suite.threads, before, strict=True)
    }
    flops = {
        model.name: count_flops(model.file(Format.ONNX), load_tensors(model.inputs(1)))
        for model in ensure_zoo(suite.models)
    }
    rows = [
        dataclasses.replace(row, peak_ms=flops[row.model] / peaks[row.threads].gflops / 1e6)
        for row in table.rows
    ]
    texts = [f"{peak.gflops:.0f} GFLOP/s on {n} ({peak.isa})" for n, peak in peaks.items()]
    return [Table(rows, [f"FMA peak by threads: {', '.join(texts)}."])]


def _latency_on_avx2(suite: Suite) -> list[Table]:
    (table,) = _latency(suite)
    note = (
        "AVX-512 was hidden from every runtime's CPUID."
        if avx512_mask()
        else "This system cannot hide AVX-512, so ONNX Runtime was not held. It still counts."
    )
    return [Table(table.rows, [note])]


def _startup(suite: Suite) -> list[Table]:
    tables = [Table([]), Table([])]
    for case, contenders, row in _cases(suite):
        for table, series in zip(tables, time_starts(case, contenders, suite.rounds), strict=True):
            table.rows.append(dataclasses.replace(row, series=series))
    return tables


def _operators(suite: Suite) -> list[Table]:
    chosen = [each for each in suite.contenders if each.runtime in suite.runtimes]
    left_out = sorted({each.runtime for each in suite.contenders} - set(suite.runtimes))
    rows = []
    for name in operators.NAMES if chosen else ():
        for threads in suite.threads:
            print(f"operators: {name}, threads: {threads}", file=sys.stderr)
            series = operators.time_operator(name, chosen, threads, suite.rounds)
            rows.append(Row(name, threads, series, left_out))
    return [Table(rows, ["Both runtimes write into the same outputs on every run."])]


def _dumps(suite: Suite) -> list[Table]:
    return dump_options.measure(suite.runtimes, suite.threads, suite.rounds)


def _overhead(suite: Suite) -> list[Table]:
    rows = [
        Row("One Relu node", n, [Series("Relite", RELITE, library.overhead_microseconds(n))])
        for n in suite.threads
    ]
    return [Table(rows)]


def _size(_: Suite) -> list[Table]:
    series = Series("Relite", RELITE, [library.stripped_megabytes()])
    return [Table([Row(library.LIBRARY, 1, [series])])]


SUITES = {
    "f32": Suite(_latency_and_peak, ("f32",), FLOAT_MODELS, CONTENDERS),
    "avx2": Suite(_latency_on_avx2, ("avx2",), FLOAT_MODELS, _ALL_PEERS, threads=[1], avx2=True),
    "batch8": Suite(_latency, ("batch8",), FLOAT_MODELS, threads=[1], rounds=7, batch=8),
    "int8": Suite(_latency, ("int8",), INT8_MODELS),
    "decode": Suite(_latency, ("decode",), DECODERS, rounds=7),
    "held-out": Suite(_latency, ("held-out",), HELD_OUT_MODELS),
    "startup": Suite(
        _startup, ("startup", "memory"), STARTED_MODELS, _ALL_PEERS, threads=[1], rounds=5
    ),
    "dumps": Suite(_dumps, ("layouts", "mge-int8")),
    "operators": Suite(_operators, ("operators",), (), (RELITE_MGE, MEGENGINE_LITE), rounds=3),
    "overhead": Suite(_overhead, ("overhead",)),
    "size": Suite(_size, ("size",), threads=[1]),
}
