"""A model's inputs at any batch size, and what its outputs must be."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.tensors import TOLERANCE, Tensors, load_tensors, relative_error
from bench.zoo.catalog import BATCH_SIZES, Format, ZooModel

# One flipped code makes all later roundings independent, and two outputs with independent noise
# of size e differ by sqrt(2) e. The distance from the float model bounds e, as it also holds the
# error of the weights, which all runtimes share.
NOISE_LIMIT = math.sqrt(2)


@dataclasses.dataclass(frozen=True)
class Expectation:
    outputs: Tensors
    unquantized: Tensors | None = None  # For a quantized model, the float model's outputs.

    @property
    def limit(self) -> float:
        return TOLERANCE if self.unquantized is None else NOISE_LIMIT

    def error(self, actual: Tensors) -> float:
        """Over the largest magnitude or, for a quantized model, over its quantization noise."""
        if all(np.issubdtype(y.dtype, np.integer) for y in self.outputs.values()):
            return math.inf if relative_error(actual, self.outputs) else 0.0
        error = relative_error(actual, self.outputs)
        if self.unquantized is None or math.isinf(error):
            return error
        return max(
            float(np.linalg.norm(actual[name] - y) / np.linalg.norm(self.unquantized[name] - y))
            for name, y in self.outputs.items()
        )


def samples(folder_of: Callable[[int], Path]) -> list[Tensors]:
    """The stored batches, split into batches of one."""
    return [
        {name: rows[i : i + 1] for name, rows in load_tensors(folder_of(batch)).items()}
        for batch in BATCH_SIZES
        for i in range(batch)
    ]


def load_batch(folder_of: Callable[[int], Path], batch: int) -> Tensors:
    """A batch size that is not stored repeats the stored samples."""
    if batch in BATCH_SIZES:
        return load_tensors(folder_of(batch))
    chosen = list(itertools.islice(itertools.cycle(samples(folder_of)), batch))
    return {name: np.concatenate([sample[name] for sample in chosen]) for name in chosen[0]}


def expectation(model: ZooModel, batch: int, file_format: Format = Format.ONNX) -> Expectation:
    outputs = load_batch(lambda size: model.expected(size, file_format), batch)
    return Expectation(outputs, load_batch(model.unquantized, batch) if model.float_model else None)
