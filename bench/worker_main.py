"""The process that holds one loaded model. `bench.worker` is the other end of its pipes.

It writes its outputs and replies with its version. Then each line on stdin asks for a turn of
that many seconds, and is answered with the latencies.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib
import json
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.tensors import load_tensors, save_tensors

_PR_SET_PDEATHSIG = 1
_MINIMUM_RUNS = 3
_WARM_UP_SHARE = 0.15


def time_calls(call: Callable[[], object], seconds: float, minimum_runs: int) -> list[float]:
    """The latency of each call, in milliseconds."""
    latencies: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(latencies) < minimum_runs or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        latencies.append((time.perf_counter() - start) * 1e3)
    return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime")
    parser.add_argument("file", type=Path)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("threads", type=int)
    arguments = parser.parse_args()

    # A stopped process would never notice that its parent was killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # Runtimes log to stdout, so the replies keep that pipe to themselves.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    runtime = importlib.import_module(f"bench.runtimes.{arguments.runtime}_runtime")
    session = runtime.load(arguments.file, load_tensors(arguments.inputs), arguments.threads)
    time_calls(session.infer, 0, _MINIMUM_RUNS)
    save_tensors(arguments.outputs, session.outputs())
    print(json.dumps(session.version), file=replies)

    for request in sys.stdin:
        seconds = float(request)
        # The previous turn belonged to another runtime, which evicted this one from the caches.
        time_calls(session.infer, seconds * _WARM_UP_SHARE, 1)
        print(json.dumps(time_calls(session.infer, seconds, _MINIMUM_RUNS)), file=replies)


if __name__ == "__main__":
    main()
