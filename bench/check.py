"""Compares Relite's outputs on every file of a model with ONNX Runtime's and MegEngine's."""

from __future__ import annotations

import dataclasses
import importlib.util
from collections.abc import Iterator, Sequence

from bench.errors import BenchError
from bench.tensors import load_tensors
from bench.zoo.cases import expectation
from bench.zoo.catalog import BATCH_SIZES, DECODER, Format, ZooModel


@dataclasses.dataclass(frozen=True)
class Check:
    """Relite's error on one file at one batch size: the worst over thread counts and references."""

    file: str
    batch: int
    error: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.error <= self.limit


def check_relite(models: Sequence[ZooModel], thread_counts: Sequence[int]) -> list[Check]:
    """Leaves out a decoder, whose tokens are compared when it is timed."""
    if importlib.util.find_spec("relite") is None:
        raise BenchError("cannot import relite; start the benchmark with ./dev bench")
    return [
        check
        for model in models
        if model.recipe.builder is not DECODER
        for file_format in model.recipe.formats
        for check in _check_file(model, file_format, thread_counts)
    ]


def _check_file(
    model: ZooModel, file_format: Format, thread_counts: Sequence[int]
) -> Iterator[Check]:
    import relite  # Not at the top: the peers can be timed without it.

    file = model.file(file_format)
    try:
        # Loaded once for all batch sizes, which also checks that shapes may change between runs.
        loaded = [relite.Model(str(file), device="cpu", threads=count) for count in thread_counts]
        for batch in BATCH_SIZES:
            results = [each.run(load_tensors(model.inputs(batch))) for each in loaded]
            references = [expectation(model, batch, each) for each in model.recipe.formats]
            error = max(reference.error(result) for reference in references for result in results)
            yield Check(file.name, batch, error, references[0].limit)
    except relite.Error as error:
        raise BenchError(f"Relite cannot run {file.name}: {error}") from error
