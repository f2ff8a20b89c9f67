"""What changing shapes cost MiniLM, in time and in memory."""

from __future__ import annotations

import multiprocessing
import os
import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import relite

from bench.tensors import Tensors
from model_check.compare import Finding
from model_check.files import minilm_file
from model_check.minilm import FLOAT_MODEL, MAX_LENGTH, sentences

_MAX_COST = 1.3
_BANDS = (range(1, 9), range(9, 33), range(33, 129), range(129, MAX_LENGTH + 1))
_ROUNDS = 5
_LENGTHS_PER_BAND = 8  # In each round.
_WARM_RUNS = 3

_MAX_TOKENS = 360  # Over 2,000 shapes have no more than this.
_READINGS = 4
_MAX_GROWTH = 1.05  # From the first reading on; the allocator's free lists move a little.


def _seconds(model: relite.Model, inputs: Tensors) -> float:
    start = time.perf_counter()
    model.run(inputs)
    return time.perf_counter() - start


def check_unseen_cost(threads: int) -> Iterator[Finding]:
    """Times a length's first run and then warm ones at once, so that drift affects both alike."""
    chance = random.Random(0)
    samples = []
    for _ in range(_ROUNDS):
        model = relite.Model(minilm_file(FLOAT_MODEL), threads=threads)
        model.run(sentences(16, 16))  # Packs the weights, at a shape that is not timed.
        lengths = [n for band in _BANDS for n in chance.sample(band, _LENGTHS_PER_BAND)]
        chance.shuffle(lengths)
        # Made first: tokenizing in between would chill the caches for the unseen runs alone.
        for length, inputs in [(length, sentences(length)) for length in lengths]:
            unseen = _seconds(model, inputs)
            warm = statistics.median(_seconds(model, inputs) for _ in range(_WARM_RUNS))
            samples.append((length, unseen / warm, 1e3 * (unseen - warm), 1e3 * warm))

    for band in (*_BANDS, range(1, MAX_LENGTH + 1)):
        _, cost, extra, warm = np.median([row for row in samples if row[0] in band], axis=0)
        yield Finding(
            bool(cost <= _MAX_COST),
            f"lengths {band[0]} to {band[-1]}: {cost:.2f} times a warm run "
            f"({warm:.2f} ms {extra:+.2f} ms), limit {_MAX_COST}",
        )


def _resident_megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _watch_memory(threads: int) -> dict[int, float]:
    """Resident memory, by the number of distinct shapes run so far."""
    shapes = [
        (batch, length)
        for length in range(1, MAX_LENGTH + 1)
        for batch in range(1, _MAX_TOKENS // length + 1)
    ]
    random.Random(0).shuffle(shapes)
    marks = {len(shapes) * (index + 1) // _READINGS for index in range(_READINGS)}
    model = relite.Model(minilm_file(FLOAT_MODEL), threads=threads)
    readings = {}
    for count, (batch, length) in enumerate(shapes, 1):
        model.run({name: rows.repeat(batch, axis=0) for name, rows in sentences(length).items()})
        if count in marks:
            readings[count] = _resident_megabytes()
    return readings


def check_memory(threads: int) -> Iterator[Finding]:
    # In a new process, because memory that earlier checks have freed would hide growth.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        readings = child.submit(_watch_memory, threads).result()
    first, *later = readings.values()
    listed = ", ".join(f"{size:.0f} MB after {count}" for count, size in readings.items())
    yield Finding(
        max(later) <= _MAX_GROWTH * first,
        f"resident: {listed} shapes; limit {_MAX_GROWTH} times the first",
    )
