"""One module per timed runtime. Each has `load(file, inputs, threads) -> Session`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from bench.tensors import Tensors


@dataclasses.dataclass(frozen=True)
class Session:
    """A loaded model with its inputs set."""

    version: str
    infer: Callable[[], object]  # The timed call.
    outputs: Callable[[], Tensors]  # Valid after `infer`.
