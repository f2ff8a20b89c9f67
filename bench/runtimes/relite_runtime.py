"""Relite with default settings, through the call that its users make."""

from __future__ import annotations

from pathlib import Path

import relite

from bench.runtimes import Session
from bench.tensors import Tensors


def load(file: Path, inputs: Tensors, threads: int) -> Session:
    model = relite.Model(str(file), device="cpu", threads=threads)

    def infer() -> Tensors:
        return dict(model.run(inputs))

    return Session(f"{relite.__version__} ({relite.isa()})", infer, outputs=infer)
