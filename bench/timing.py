"""Measures the contenders on one model, in interleaved rounds."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import statistics
from collections.abc import Iterator, Mapping, Sequence

from bench.contenders import MEGENGINE, RELITE, Contender
from bench.environments import cache_directory
from bench.errors import BenchError
from bench.machine import avx512_mask, cpu_name
from bench.results import Series
from bench.runtimes import Job
from bench.tensors import Tensors
from bench.worker import Worker, start_worker
from bench.zoo.cases import Expectation, expectation, load_batch
from bench.zoo.catalog import DECODER, ZooModel

# Short, so that a spell of load on the host falls on every runtime alike.
TURN_SECONDS = 0.05

# The runtimes' own settings: Relite's, oneDNN's in OpenVINO, and MKL's in MegEngine.
AVX2_VARIABLES = {
    "RELITE_ISA": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclasses.dataclass(frozen=True)
class Case:
    model: ZooModel
    threads: int
    batch: int = 1
    avx2: bool = False

    @property
    def new_tokens(self) -> int:
        if self.model.recipe.builder is not DECODER:
            return 0
        return len(expectation(self.model, self.batch).outputs["tokens"])


def turn_order(contenders: int, rounds: int) -> list[int]:
    """Each round starts one contender later, so that none always goes first."""
    return [(first + i) % contenders for first in range(rounds) for i in range(contenders)]


def time_case(case: Case, contenders: Sequence[Contender], rounds: int) -> list[Series]:
    """Milliseconds for a run, or for each decoded token."""
    steps = case.new_tokens or 1
    with contextlib.ExitStack() as stack:
        # One at a time, because a runtime may choose its kernels by timing them as it loads.
        started = [stack.enter_context(_start_checked(case, each)) for each in contenders]
        return take_turns(started, rounds, steps)


def take_turns(
    started: Sequence[tuple[Worker, Series]], rounds: int, steps: int = 1
) -> list[Series]:
    for i in turn_order(len(started), rounds):
        worker, series = started[i]
        series.samples.append(statistics.median(worker.take_turn(TURN_SECONDS)) / steps)
    return [series for _, series in started]


def time_starts(
    case: Case, contenders: Sequence[Contender], rounds: int
) -> tuple[list[Series], list[Series]]:
    """The milliseconds and the megabytes that a fresh process takes to load and run the model."""
    times: dict[int, Series] = {}
    memory: dict[int, Series] = {}
    for i in turn_order(len(contenders), rounds):
        case.model.file(contenders[i].file_format).read_bytes()  # Into the page cache.
        with _start_checked(case, contenders[i], start_only=True) as (worker, series):
            for table, figure in ((times, "start_ms"), (memory, "added_mb")):
                table.setdefault(i, dataclasses.replace(series, samples=[]))
                table[i].samples.append(worker.figures[figure])
    return list(times.values()), list(memory.values())


def _start_checked(
    case: Case, contender: Contender, start_only: bool = False
) -> contextlib.AbstractContextManager[tuple[Worker, Series]]:
    model = case.model
    inputs = load_batch(model.inputs, case.batch)
    mask = avx512_mask() if case.avx2 else None
    tunes = contender.runtime == MEGENGINE and not start_only
    job = Job(
        contender.runtime,
        str(model.file(contender.file_format)),
        case.threads,
        model.recipe.batch_axis,
        case.batch,
        case.new_tokens,
        start_only,
        tuning_cache=_tuning_cache(case) if tunes else None,
        avx512_mask=str(mask) if mask else None,
    )
    expected = expectation(model, case.batch)
    if start_only and job.new_tokens:
        expected = Expectation({"tokens": expected.outputs["tokens"][:1]})
    variables = AVX2_VARIABLES if case.avx2 else {}
    return start_checked(model.name, contender, job, inputs, expected, variables)


@contextlib.contextmanager
def start_checked(
    name: str,
    contender: Contender,
    job: Job,
    inputs: Tensors,
    expected: Expectation,
    variables: Mapping[str, str],
) -> Iterator[tuple[Worker, Series]]:
    """Wrong outputs from Relite are an error. A peer's are only noted, so that it still counts."""
    with start_worker(contender, job, inputs, variables) as worker:
        error = expected.error(worker.outputs)
        accurate = error <= expected.limit
        if contender.runtime == RELITE and not accurate:
            raise BenchError(
                f"{contender.label} is off by {error:.2g} on {name}; "
                f"the limit is {expected.limit:.2g}"
            )
        yield (
            worker,
            Series(contender.label, contender.runtime, [], worker.version, error, accurate),
        )


def _tuning_cache(case: Case) -> str:
    """Keeps MegEngine's choice of kernels, which takes it up to half a minute for each case."""
    folder = cache_directory() / "bench/megengine"
    folder.mkdir(parents=True, exist_ok=True)
    key = f"{cpu_name()} {case.threads} {case.batch} {case.avx2}"
    return str(folder / f"{case.model.name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}")
