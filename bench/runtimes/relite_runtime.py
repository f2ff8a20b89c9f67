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
        infer = functools.partial(model.run, inputs)
        return Bound(infer, outputs=infer)

    return Session(model.run, bind)
