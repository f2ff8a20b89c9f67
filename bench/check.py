"""Compares Relite's outputs on every zoo file with MegEngine's and ONNX Runtime's."""

from __future__ import annotations

import dataclasses
import importlib.util
from collections.abc import Iterator, Sequence

from bench.errors import BenchError
from bench.tensors import TOLERANCE, load_tensors, relative_error
from bench.zoo.catalog import BATCH_SIZES, Format, ZooModel


@dataclasses.dataclass(frozen=True)
class Check:
    """Relite's errors on one file at one batch size: the worst over all thread counts."""

    file: str
    batch: int
    megengine_error: float
    onnxruntime_error: float

    @property
    def passed(self) -> bool:
        return max(self.megengine_error, self.onnxruntime_error) <= TOLERANCE


def check_relite(models: Sequence[ZooModel], thread_counts: Sequence[int]) -> list[Check]:
    if importlib.util.find_spec("relite") is None:
        raise BenchError("cannot import relite; start the benchmark with ./dev bench")
    return [
        check
        for model in models
        for file_format in Format
        for check in _check_file(model, file_format, thread_counts)
    ]


def _check_file(
    model: ZooModel, file_format: Format, thread_counts: Sequence[int]
) -> Iterator[Check]:
    import relite  # Not at the top: the peers can be timed without it.

    file = model.file(file_format)
    megengine_format = Format.MGE if file_format is Format.ONNX else file_format
    try:
        # Loaded once for all batch sizes, which also checks that shapes may change between runs.
        loaded = [relite.Model(str(file), device="cpu", threads=count) for count in thread_counts]
        for batch in BATCH_SIZES:
            results = [each.run(load_tensors(model.inputs(batch))) for each in loaded]
            megengine = load_tensors(model.expected(batch, megengine_format))
            onnxruntime = load_tensors(model.expected(batch, Format.ONNX))
            yield Check(
                file.name,
                batch,
                megengine_error=max(relative_error(result, megengine) for result in results),
                onnxruntime_error=max(relative_error(result, onnxruntime) for result in results),
            )
    except relite.Error as error:
        raise BenchError(f"Relite cannot run {file.name}: {error}") from error
