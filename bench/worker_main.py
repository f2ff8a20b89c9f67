"""The process that holds one loaded model. `bench.worker` is the other end of its pipes.

Its folder holds the job and the inputs. It writes its outputs there and sends a first reply. Then
each line on stdin asks for a turn of that many seconds, and is answered with the latencies.
"""

from __future__ import annotations

import ctypes
import importlib
import itertools
import json
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.decoding import decode
from bench.runtimes import Bound, Job, Session
from bench.tensors import Tensors, load_tensors, save_tensors

_PR_SET_PDEATHSIG = 1
_MINIMUM_RUNS = 2
_WARM_UP_SHARE = 0.15
# Cold caches and sleeping threads are lost in a run of this length.
_LONG_RUN_MS = 150


def time_calls(call: Callable[[], object], seconds: float, minimum_runs: int) -> list[float]:
    """The latency of each call, in milliseconds."""
    latencies: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(latencies) < minimum_runs or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        latencies.append((time.perf_counter() - start) * 1e3)
    return latencies


def megabytes(field: str) -> float:
    """A memory figure of this process."""
    lines = (line.split() for line in Path("/proc/self/status").read_text().splitlines())
    return next(int(words[1]) for words in lines if words[0] == f"{field}:") * 1024 / 1e6


def measure_start(start: Callable[[], Tensors]) -> tuple[Tensors, dict[str, float]]:
    Path("/proc/self/clear_refs").write_text("5")  # Lowers the recorded peak to the present size.
    before, began = megabytes("VmRSS"), time.perf_counter()
    outputs = start()
    milliseconds = (time.perf_counter() - began) * 1e3
    return outputs, {"start_ms": milliseconds, "added_mb": megabytes("VmHWM") - before}


def bind_decoder(session: Session, inputs: Tensors, new_tokens: int) -> Bound:
    cache = {name: x for name, x in inputs.items() if name != "prompt"}

    def infer() -> Tensors:
        steps = itertools.islice(decode(session.run, inputs["prompt"], cache), new_tokens)
        return {"tokens": np.array([token for token, _ in steps])}

    return Bound(infer, outputs=infer)


def main() -> None:
    folder = Path(sys.argv[1])
    job = Job(**json.loads((folder / "job.json").read_text()))
    inputs = load_tensors(folder / "inputs")

    # A stopped process would never notice that its parent was killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Runtimes log to stdout, so the replies keep that pipe to themselves.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if job.avx512_mask and ctypes.CDLL(job.avx512_mask).HideAvx512() != 0:
        sys.exit("cannot hide AVX-512")
    runtime = importlib.import_module(f"bench.runtimes.{job.runtime}_runtime")

    def reply_with(outputs: Tensors, figures: dict[str, float]) -> None:
        save_tensors(folder / "outputs", outputs)
        print(json.dumps({"version": runtime.VERSION, "figures": figures}), file=replies)

    if job.start_only:
        sessions = []  # Keeps the model, whose release is no part of the start.

        def start() -> Tensors:
            session: Session = runtime.load(job, inputs)
            sessions.append(session)
            if job.new_tokens:
                return bind_decoder(session, inputs, 1).outputs()
            return session.run(inputs)

        reply_with(*measure_start(start))
        sys.stdin.read()
        return

    session = runtime.load(job, inputs)
    bound = (
        bind_decoder(session, inputs, job.new_tokens) if job.new_tokens else session.bind(inputs)
    )
    is_long = min(time_calls(bound.infer, 0, _MINIMUM_RUNS)) > _LONG_RUN_MS
    reply_with(bound.outputs(), {})
    for request in sys.stdin:
        seconds = float(request)
        if not is_long:
            # The previous turn belonged to another runtime, which evicted this one from the caches.
            time_calls(bound.infer, seconds * _WARM_UP_SHARE, 1)
        latencies = time_calls(bound.infer, seconds, 1 if is_long else _MINIMUM_RUNS)
        print(json.dumps(latencies), file=replies)


if __name__ == "__main__":
    main()
