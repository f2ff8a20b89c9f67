"""Relite with default settings, through the call that its users make."""

from __future__ import annotations

import functools

import relite

from bench.runtimes import Bound, Job, Session
from bench.tensors import Tensors

VERSION = f"{relite.__version__} ({relite.isa()})"


def load(job: Job, inputs: Tensors) -> Session:
    model = relite.Model(job.file, device="cpu", threads=job.threads)

    def bind(inputs: Tensors) -> Bound:
        # Fresh pages for its output can cost more than one operator, and MegEngine Lite takes none.
        out = model.run(inputs) if job.single_operator else None
        infer = functools.partial(model.run, inputs, out=out)
        return Bound(infer, outputs=infer)

    return Session(model.run, bind)
