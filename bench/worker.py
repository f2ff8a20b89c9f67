"""Drives a `bench.worker_main` process, and keeps it stopped outside its turns."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bench.contenders import Contender
from bench.environments import child_variables, interpreter
from bench.errors import BenchError
from bench.machine import confined_to_cores
from bench.runtimes import Job
from bench.tensors import Tensors, load_tensors, save_tensors

# MegEngine Lite profiles its kernels before the first reply, and has been seen to hang.
REPLY_TIME_LIMIT_S = 300


class Worker:
    def __init__(self, label: str, process: subprocess.Popen[str], scratch: Path) -> None:
        self._label = label
        self._process = process
        self._scratch = scratch
        reply = self._await_reply_and_stop()
        self.version: str = reply["version"]
        self.figures: dict[str, float] = reply["figures"]
        self.outputs: Tensors = load_tensors(scratch / "outputs")

    def take_turn(self, seconds: float) -> list[float]:
        """Runs the model for about `seconds`, and returns each run's milliseconds."""
        assert self._process.stdin is not None
        self._process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # Reported below, with the log.
            os.write(self._process.stdin.fileno(), f"{seconds}\n".encode())
        latencies: list[float] = self._await_reply_and_stop()
        return latencies

    def _await_reply_and_stop(self) -> Any:
        assert self._process.stdout is not None
        if not select.select([self._process.stdout], [], [], REPLY_TIME_LIMIT_S)[0]:
            raise self._failure(f"gave no reply in {REPLY_TIME_LIMIT_S} s")
        reply = self._process.stdout.readline()
        if not reply:
            raise self._failure(f"ended with status {self._process.wait()}")
        # Idle thread pools spin, which would take cores from the next runtime.
        os.kill(self._process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return json.loads(reply)

    def _failure(self, what: str) -> BenchError:
        log = (self._scratch / "log").read_text(errors="replace")
        return BenchError(f"{self._label} {what}:\n{log}")


@contextlib.contextmanager
def start_worker(
    contender: Contender, job: Job, inputs: Tensors, variables: Mapping[str, str]
) -> Iterator[Worker]:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="relite-bench-")))
        log = stack.enter_context((scratch / "log").open("w"))
        python = interpreter(contender.environment)
        (scratch / "job.json").write_text(json.dumps(dataclasses.asdict(job)))
        save_tensors(scratch / "inputs", inputs)
        with confined_to_cores(job.threads):
            process = subprocess.Popen(
                [python, "-m", "bench.worker_main", scratch],
                # No idle pool for NumPy.
                env=child_variables({"OPENBLAS_NUM_THREADS": "1", **variables}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        yield Worker(f"{contender.label} on {Path(job.file).name}", process, scratch)
