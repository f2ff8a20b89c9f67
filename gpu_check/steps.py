"""Runs a step in a child process, within a time limit, and judges it."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

# Begins a line of JSON in a step's output.
FINDING_MARKER = "finding: "


@dataclasses.dataclass(frozen=True)
class Step:
    name: str
    command: Sequence[str]
    limit_seconds: float
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # Output that matches this means that the step cannot run here, through no fault of Relite's.
    skip_pattern: str | None = None


@dataclasses.dataclass
class Outcome:
    name: str
    seconds: float = 0
    failures: list[str] = dataclasses.field(default_factory=list)
    skipped: str | None = None
    findings: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    @property
    def status(self) -> str:
        return "FAILED" if self.failures else "skipped" if self.skipped else "passed"


def execute(step: Step, deadline: float, logs: Path) -> Outcome:
    """`deadline` is on the clock of time.monotonic. The output goes to a file in `logs`."""
    start = time.monotonic()
    limit = min(step.limit_seconds, deadline - start)
    if limit <= 0:
        return Outcome(step.name, failures=["no time was left to start it"])
    log = logs / (re.sub(r"\W+", "_", step.name) + ".log")
    try:
        status = _run(step, limit, log)
    except OSError as error:
        return Outcome(step.name, failures=[f"cannot start: {error}"])

    output = log.read_text(errors="replace")
    findings = [json.loads(x) for x in re.findall(FINDING_MARKER + r"(\{.*\})$", output, re.M)]
    outcome = Outcome(step.name, time.monotonic() - start, findings=findings)
    if step.skip_pattern and (refusal := re.search(step.skip_pattern, output)):
        outcome.skipped = refusal[0].strip("= ")
        return outcome
    outcome.failures = [f"{x['check']}: {x['failure']}" for x in outcome.findings if "failure" in x]
    failed_tests = dict.fromkeys(re.findall(r"^\[  FAILED  \] ([^\s,]+\.[^\s,]+)", output, re.M))
    outcome.failures += failed_tests
    # The results would be right, so nothing else shows that replay went untested.
    outcome.failures += re.findall(r"running without a CUDA Graph.*", output)[:1]
    if status is None:
        outcome.failures.append(f"stopped at the limit of {limit:.0f} s")
    elif status != 0 and not (status == 1 and failed_tests):
        ending = f"signal {-status}" if status < 0 else f"status {status}"
        last_line = output.strip().rpartition("\n")[2]
        outcome.failures.append(f"ended with {ending}: {last_line}")
    elif status == 0 and not (outcome.findings or re.search(r"\[  PASSED  \] [1-9]", output)):
        outcome.failures.append("it checked nothing")
    return outcome


def _run(step: Step, limit: float, log: Path) -> int | None:
    """The exit status, or None at the limit."""
    with log.open("w") as output:
        process = subprocess.Popen(
            step.command,
            env={**os.environ, **step.environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        return process.wait(limit)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.poll() is None:
            # The whole group, since compute-sanitizer runs its target as a child.
            os.killpg(process.pid, signal.SIGKILL)
            # A process that is stuck in the driver cannot die, and must not hold up the rest.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2)
