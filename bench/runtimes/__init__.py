"""One module per timed runtime. Each has `VERSION` and `load(job, inputs) -> Session`.

Importing a module loads the runtime's libraries, so that `load` does only the model's work.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from bench.tensors import Tensors


@dataclasses.dataclass(frozen=True)
class Job:
    """What a worker process is to do. It travels as JSON."""

    runtime: str
    file: str
    threads: int
    batch_axis: str
    batch: int
    new_tokens: int = 0  # If not 0, a run decodes this many tokens.
    start_only: bool = False  # Only the load and the first run count.
    tuning_cache: str | None = None  # For a runtime that chooses kernels by timing them.
    single_operator: bool = False  # Outputs are reused, and no kernels are profiled.
    avx512_mask: str | None = None  # The library that hides AVX-512, if it is to be hidden.


@dataclasses.dataclass(frozen=True)
class Bound:
    """A model with its inputs set."""

    infer: Callable[[], object]  # The timed call.
    outputs: Callable[[], Tensors]  # Valid after `infer`.


@dataclasses.dataclass(frozen=True)
class Session:
    run: Callable[[Tensors], Tensors]  # Its outputs stay valid through the next run.
    bind: Callable[[Tensors], Bound]  # The fastest way to repeat one run.
