"""Times the contenders on one model, in interleaved rounds."""

from __future__ import annotations

import contextlib
import dataclasses
import statistics
from collections.abc import Sequence

from bench.contenders import Contender
from bench.errors import BenchError
from bench.tensors import TOLERANCE, load_tensors, relative_error
from bench.worker import start_worker
from bench.zoo.catalog import Format, ZooModel

# Short, so that a spell of load on the host falls on every runtime alike.
TURN_SECONDS = 0.05


@dataclasses.dataclass(frozen=True)
class Case:
    model: ZooModel
    batch: int
    threads: int


@dataclasses.dataclass(frozen=True)
class Timing:
    label: str
    runtime: str
    version: str
    error: float
    round_ms: list[float]  # The median latency in each round.

    @property
    def ms(self) -> float:
        return statistics.median(self.round_ms)


def turn_order(contenders: int, rounds: int) -> list[int]:
    """Each round starts one contender later, so that none always goes first."""
    return [(first + i) % contenders for first in range(rounds) for i in range(contenders)]


def time_case(case: Case, contenders: Sequence[Contender], rounds: int) -> list[Timing]:
    model = case.model
    expected = load_tensors(model.expected(case.batch, Format.ONNX))
    with contextlib.ExitStack() as stack:
        workers, timings = [], []
        # One at a time, because a runtime may choose its kernels by timing them as it loads.
        for contender in contenders:
            file = model.file(contender.file_format)
            worker = stack.enter_context(
                start_worker(contender, file, model.inputs(case.batch), case.threads)
            )
            error = relative_error(worker.outputs, expected)
            if error > TOLERANCE:
                raise BenchError(f"{contender.label} is off by {error:.1e} on {file.name}")
            workers.append(worker)
            timings.append(Timing(contender.label, contender.runtime, worker.version, error, []))

        for i in turn_order(len(workers), rounds):
            timings[i].round_ms.append(statistics.median(workers[i].take_turn(TURN_SECONDS)))
    return timings
