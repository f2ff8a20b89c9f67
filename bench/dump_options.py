"""Times MegEngine's blocked dumps against the plain one, and int8 against MegEngine Lite."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import itertools
import shutil
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.contenders import MEGENGINE, MEGENGINE_LITE, RELITE, RELITE_MGE, Contender
from bench.environments import REPOSITORY, Environment, cache_directory, run_module
from bench.errors import BenchError
from bench.results import Row, Series, Table
from bench.runtimes import Job
from bench.tensors import load_tensors
from bench.timing import TURN_SECONDS, turn_order
from bench.worker import start_worker
from bench.zoo.cases import Expectation

NETWORKS = ("resnet18", "mobilenet_v2")
PLAIN = "plain"
LAYOUTS = {"f32": ("nchw44", "nchw88"), "int8": ("nchw44", "nchw4", "nchw32")}


def ensure_dumps() -> Path:
    folder = cache_directory() / "zoo/dump-options"
    sources = (REPOSITORY / f"bench/zoo/{name}.py" for name in ("dumps", "megengine_networks"))
    recipe = b"".join(file.read_bytes() for file in sources) + f"{NETWORKS}{LAYOUTS}".encode()
    stamp = folder / hashlib.sha256(recipe).hexdigest()
    if not stamp.exists():
        print(f"Building the dumps in {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        run_module(Environment.MEGENGINE, "bench.zoo.dumps", folder)
        stamp.touch()
    return folder


def _time(
    model: str, entrants: Sequence[tuple[Contender, str]], threads: int, rounds: int
) -> list[Series]:
    """Each entrant is a runtime and the layout of its file."""
    folder = ensure_dumps()
    floats = load_tensors(folder / f"{model.replace('_int8', '_f32')}.expected")
    outputs = load_tensors(folder / f"{model}.expected")
    expected = Expectation(outputs, floats if model.endswith("_int8") else None)
    inputs, started = load_tensors(folder / "inputs"), []
    with contextlib.ExitStack() as stack:
        for contender, layout in entrants:
            file = folder / f"{model}.{layout}.mge"
            job = Job(contender.runtime, str(file), threads, "batch", 1)
            worker = stack.enter_context(start_worker(contender, job, inputs, {}))
            error = expected.error(worker.outputs)
            accurate = error <= expected.limit
            if contender.runtime == RELITE and not accurate:
                raise BenchError(f"Relite is off by {error:.2g} on {file.name}")
            label = f"Relite, {layout}" if contender.runtime == RELITE else contender.label
            series = Series(label, contender.runtime, [], worker.version, accurate=accurate)
            started.append(
                (worker, series if accurate else dataclasses.replace(series, error=error))
            )
        for i in turn_order(len(started), rounds):
            worker, series = started[i]
            series.samples.append(statistics.median(worker.take_turn(TURN_SECONDS)))
    return [series for _, series in started]


def measure(runtimes: Sequence[str], thread_counts: Sequence[int], rounds: int) -> list[Table]:
    """The table of layouts, in which the plain dump is the peer, and that of int8."""
    layouts = Table([], ["The peer is Relite itself on the plain dump. The slowest layout counts."])
    int8 = Table([])
    chosen = itertools.product(thread_counts, LAYOUTS, NETWORKS) if RELITE in runtimes else ()
    for threads, kind, network in chosen:
        model = f"{network}_{kind}"
        print(f"dumps: {model}, threads: {threads}", file=sys.stderr)
        entrants = [(RELITE_MGE, layout) for layout in (PLAIN, *LAYOUTS[kind])]
        has_peer = kind == "int8" and MEGENGINE in runtimes
        plain, *rest = _time(
            model, entrants + [(MEGENGINE_LITE, PLAIN)] * has_peer, threads, rounds
        )
        if has_peer:
            int8.rows.append(Row(model, threads, [plain, rest.pop()]))
        layouts.rows.append(Row(model, threads, [Series(plain.label, PLAIN, plain.samples), *rest]))
    return [layouts, int8]
